import re
import shutil
import subprocess
import sys
import tracemalloc
import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
import rasterio
from builders import plot_layers, preferring, smooth, write_raster
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spatialsdr as sdr
from spatialsdr.screening import HOLP, IterativeNLS

pytestmark = pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
CORNER = np.array([612_000, 7_345_000])
BOUNDS = (*CORNER, *(CORNER + np.array([1000, 500])))
XY = preferring(plot_layers(), lambda v: v.a + v.c, count=120) + CORNER
COVER = np.digitize(smooth(2), [-0.5, 0.5])
CLASSES = ["grass", "oak", "pine"]
MAPS = ["predictors", "intensity", "suitability", "extrapolation"]
ESTIMATORS = {
    name: getattr(sdr, name)()
    for name in ("SIR", "SAVE", "DR", "NNIR", "TSE", "WPSVM", "KernelWPSVM", "IndexModel")
} | {"Pipeline": make_pipeline(StandardScaler(), HOLP(4), IterativeNLS(3), sdr.WPSVM())}

PROJECT = f"""
import sys, pathlib, numpy, spatialsdr as sdr
folder = pathlib.Path(sys.argv[1])
names = {{"cover": dict(zip([30, 10, 20], {CLASSES}))}}
layers = sdr.read_covariates(folder / "later", categorical=names)
for file in folder.glob("*.sdr"):
    model = sdr.load_model(file)
    maps = [getattr(model, kind)(layers).to_arrays() for kind in {MAPS}]
    numpy.savez(file.with_suffix(".npz"), **{{k: v for each in maps for k, v in each.items()}})
"""


def write_layers(folder, rise, codes):
    folder.mkdir(exist_ok=True)
    write_raster(folder / "a.tif", (1500 + 30 * (smooth(0) + rise)).astype("float32"), BOUNDS)
    write_raster(folder / "b.tif", smooth(1).astype("float32"), BOUNDS)
    write_raster(folder / "cover.tif", np.array(codes, "uint8")[COVER], BOUNDS)
    return sdr.read_covariates(
        folder, categorical={"cover": dict(zip(codes, CLASSES, strict=True))}
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("project")


@pytest.fixture(scope="module")
def fits(folder):
    scene = sdr.SpatialScene(XY, write_layers(folder / "now", 0, [1, 2, 3]))
    fits = {name: scene.fit(estimator) for name, estimator in ESTIMATORS.items()}
    for name, fit in fits.items():
        fit.save(folder / f"{name}.sdr")
    return fits


def test_a_new_process_maps_recoded_layers_without_the_training_files(fits, folder):
    later = write_layers(folder / "same-codes", 1, [1, 2, 3])
    write_layers(folder / "later", 1, [30, 10, 20])
    shutil.rmtree(folder / "now")
    subprocess.run([sys.executable, "-c", PROJECT, folder], check=True)
    for name, fit in fits.items():
        with np.load(folder / f"{name}.npz") as found:
            for kind in MAPS:
                for band, expected in getattr(fit, kind)(later).to_arrays().items():
                    assert np.isfinite(expected).all()
                    margin = 1e-9 * expected.std()
                    np.testing.assert_allclose(found[band], expected, 0, margin, err_msg=name)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_file_holds_no_coordinates_and_no_row_for_each_event(name, fits, folder):
    with zipfile.ZipFile(folder / f"{name}.sdr") as archive:
        text, *others = map(archive.read, archive.namelist())
    arrays = [np.load(BytesIO(content)).astype(float) for content in others]
    numbers = np.concatenate([array.ravel() for array in arrays])
    assert not np.isclose(numbers[:, None], XY.ravel(), rtol=0, atol=0.5).any()
    assert not any(re.search(rb"[^\d.]%d" % value, text) for value in XY.ravel())
    assert not {len(XY), len(fits[name].sample)} & {n for array in arrays for n in array.shape}


def test_saved_notes_locate_no_event(tmp_path):
    values = smooth(0)
    values[24, 50] = 500
    points = pd.DataFrame([(612_505, 7_345_255), *XY], columns=["x", "y"])
    points.assign(old_easting="612,505").to_csv(tmp_path / "points.csv", index=False)
    layers = sdr.Covariates.from_arrays({"a": values, "b": smooth(1)}, BOUNDS)
    model = sdr.SpatialScene(tmp_path / "points.csv", layers).fit(sdr.SIR()).model
    path = model.save(tmp_path / "model.sdr")
    for place in ("612505", "612,505"):
        assert place in " ".join(model.notes)
        assert place.encode() not in path.read_bytes()
    assert len(sdr.load_model(path).notes) == len(model.notes)


def test_a_loaded_model_maps_more_cells_in_the_same_memory(fits, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("spatialsdr.spatial.layers.covariates._CELLS_IN_MEMORY", 0)
    monkeypatch.setattr("spatialsdr.spatial.domain._OVERVIEW_CELLS", 10_000)
    model, peaks = sdr.load_model(folder / "SIR.sdr"), []
    for times in (11, 33):
        for name, values in {
            "a": 1500 + 30 * smooth(0),
            "b": smooth(1),
            "cover": COVER + 1,
        }.items():
            fine = values.astype("float32").repeat(times, axis=0).repeat(21, axis=1)
            write_raster(tmp_path / f"{name}.tif", fine, BOUNDS, tiled=True)
        tracemalloc.start()
        layers = sdr.read_covariates(tmp_path, categorical={"cover": dict(enumerate(CLASSES, 1))})
        path = model.to_geotiff(tmp_path / f"out/{times}.tif", layers)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
    with rasterio.open(path) as raster:
        expected = fits["SIR"].predictors().to_arrays()["SP1"]
        np.testing.assert_allclose(raster.read(1)[::times, ::21], expected, atol=1e-5)


@pytest.mark.parametrize("name", ["WPSVM", "KernelWPSVM"])
@pytest.mark.parametrize("classes", [CLASSES, ["grass", "2", 3.0]])
def test_a_table_gets_the_values_of_the_maps(name, classes, fits):
    fit = fits[name]
    layers = {key: values.ravel() for key, values in fit.scene.covariates.to_arrays().items()}
    table = pd.DataFrame(layers).assign(cover=np.array(classes, object)[COVER.ravel()], id="p")
    table.loc[0, "b"], table.loc[1, "cover"] = np.nan, " "
    found = fit.model.predict(table.iloc[::-1, ::-1]).sort_index()
    maps = (
        fit.predictors().to_arrays() | fit.intensity().to_arrays() | fit.suitability().to_arrays()
    )
    assert list(found) == list(maps)
    assert found[:2].isna().all(axis=None)
    for band, values in maps.items():
        np.testing.assert_allclose(found[band][2:], values.ravel()[2:], rtol=1e-9, atol=1e-12)


def test_classes_against_numbers_are_refused(fits):
    fit = fits["SIR"]
    arrays = fit.scene.covariates.to_arrays()
    with pytest.raises(ValueError, match="'cover' was fitted as the classes"):
        fit.model.predict(pd.DataFrame({name: cells[0] for name, cells in arrays.items()}))
    with pytest.raises(ValueError, match="'b' was fitted as amounts"):
        classes = {"b": {}, "cover": dict(enumerate(CLASSES, 1))}
        fit.predictors(sdr.Covariates.from_arrays(arrays, BOUNDS, categorical=classes))


def test_a_table_with_a_wrong_column_is_refused(fits):
    table = pd.DataFrame({"a": [1500, "high"], "b": 0, "cover": "oak"})
    with pytest.raises(ValueError, match="'a' must hold numbers; got 'high'"):
        fits["SIR"].model.predict(table)
    with pytest.raises(ValueError, match="none or several for 'b'"):
        fits["SIR"].model.predict(table.drop(columns="b"))


def draw(count, seed, log_weight=lambda rows: 0 * rows["rain"]):
    generator = np.random.default_rng(seed)
    rows = pd.DataFrame(generator.normal(size=(20 * count, 2)), columns=["rain", "road"])
    rows["soil"] = generator.choice(["clay", "sand"], len(rows))
    weights = np.exp(log_weight(rows))
    return rows.iloc[generator.choice(len(rows), count, p=weights / weights.sum())]


def habitat(rows):
    return 0.8 * rows["rain"] + (rows["soil"] == "sand")


def test_tables_give_the_true_relative_intensity_and_threshold():
    events, background = draw(1000, 0, habitat), draw(3000, 1)
    model = sdr.fit_tables(events.assign(species="oak"), background)
    found, truth = model.predict(background)["intensity"], np.exp(habitat(background))
    assert found.mean() == pytest.approx(1)
    assert np.median(np.abs(np.log(found / truth * truth.mean()))) < 0.15
    omitted = model.predict(draw(5000, 2, habitat))["suitability"] < model.threshold(0.2)
    assert omitted.mean() == pytest.approx(0.2, abs=0.03)
    linear = sdr.fit_tables(events, background, sdr.SIR())
    omitted = linear.predict(events)["suitability"] < linear.threshold(0.2)
    assert omitted.mean() == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize("labels", [(4, 9), ("4", "sand")])
def test_coded_classes_give_what_text_gives(labels):
    tables = draw(200, 0, habitat), draw(500, 1)
    codes = dict(zip(["clay", "sand"], labels, strict=True))
    coded = [table.assign(soil=table["soil"].map(codes)) for table in tables]
    clay = (tables[1]["soil"] == "clay").to_numpy()
    pd.testing.assert_frame_equal(
        sdr.fit_tables(*coded, sdr.SIR(), categorical="soil").predict(coded[1][clay]),
        sdr.fit_tables(*tables, sdr.SIR()).predict(tables[1][clay]),
    )


def test_incomplete_rows_are_dropped_and_the_note_is_saved(tmp_path):
    events, background = draw(200, 0, habitat).reset_index(drop=True), draw(500, 1)
    holed = events.copy()
    holed.loc[0, "rain"], holed.loc[1, "soil"], holed.loc[2, "road"] = np.nan, None, np.inf
    with pytest.warns(sdr.DataWarning, match="Dropped 3 of 200 rows of events"):
        model = sdr.load_model(sdr.fit_tables(holed, background, sdr.DR()).save(tmp_path / "m"))
    assert "Dropped 3 of 200" in model.notes[0]
    whole = sdr.fit_tables(events[3:], background, sdr.DR())
    pd.testing.assert_frame_equal(model.loadings, whole.loadings)


def test_a_target_group_cancels_the_bias_that_it_shares():
    events = draw(1000, 0, lambda rows: habitat(rows) + rows["road"])
    background, group = draw(2000, 1), draw(3000, 2, lambda rows: rows["road"])
    biased = sdr.fit_tables(events, background, sdr.SIR()).basis["SP1"]
    fair = sdr.fit_tables(events, background, sdr.SIR(), target_group=group).basis["SP1"]
    assert biased["road"] / biased["rain"] == pytest.approx(1 / 0.8, abs=0.25)
    assert fair["road"] / fair["rain"] == pytest.approx(0, abs=0.15)
