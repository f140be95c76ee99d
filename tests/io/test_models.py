import pickle
import tracemalloc
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from saved.make import predictions, sites
from sklearn import feature_selection as selection
from sklearn import preprocessing as scaling
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline

import spatialsdr as sdr
from spatialsdr import screening
from spatialsdr.io.models.archive import sealed

pytestmark = pytest.mark.filterwarnings("error", "ignore::spatialsdr.DataWarning")
FROZEN = sorted((Path(__file__).parents[1] / "saved").glob("format-*/*.sdr"))
EVENTS, BACKGROUND = sites(300, 3).query("rain > 1600"), sites(200, 4)
BEYOND = sites(30, 5).eval("rain = 3 * rain - 3000")


def fitted(estimator):
    return sdr.fit_tables(EVENTS, BACKGROUND, estimator)


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def path(tmp_path):
    return fitted(sdr.SIR()).save(tmp_path / "model.sdr")


@pytest.mark.parametrize("file", FROZEN, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_files_of_every_format_still_predict(file):
    expected = pd.read_csv(file.with_name("expected.csv"), index_col=[0, 1]).loc[file.stem]
    found = predictions(sdr.load_model(file), pd.read_csv(file.with_name("table.csv")))
    expected = expected.dropna(axis=1, how="all")
    np.testing.assert_allclose(found[expected.columns], expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", ["KernelWPSVM", "scaled"])
def test_a_copy_of_a_format_1_file_predicts_alike_and_is_called_unsafe(name, tmp_path):
    old = sdr.load_model(next(f for f in FROZEN if f.match(f"format-1/{name}.sdr")))
    table = sites(30, 6)
    for number in range(2):
        with pytest.warns(sdr.DataWarning, match="reveals its sites"):
            new = sdr.load_model(old.save(tmp_path / str(number)))
        pd.testing.assert_frame_equal(new.predict(table), old.predict(table))
        old = new


STEPS = [
    scaling.StandardScaler(with_mean=False),
    scaling.StandardScaler(with_std=False),
    scaling.RobustScaler(unit_variance=True),
    scaling.RobustScaler(with_centering=False, with_scaling=False),
    scaling.MinMaxScaler((-2, 3)),
    scaling.MinMaxScaler((-2, 3), clip=True),
    scaling.MaxAbsScaler(),
    selection.VarianceThreshold(1),
    selection.SelectKBest(lambda X, y: X.std(axis=0), k=2),
    selection.SelectFdr(),
    screening.Combined(2, screens=[screening.SIS(), screening.RRCS()]),
]
PRINTED = {"cost": 1, "weights": "uniform", "class_weight": None, "shrinkage": 0}
ESTIMATORS = [
    *(make_pipeline(step, sdr.SIR()) for step in STEPS),
    sdr.WPSVM(normalize=False, whiten=False, **PRINTED),
    sdr.KernelWPSVM(kernel="gaussian", n_landmarks=20, relevance=False, **PRINTED),
    make_pipeline(PCA(2), sdr.SIR()),
    make_pipeline(
        scaling.MinMaxScaler(clip=True), screening.SIS(3), sdr.KernelWPSVM(n_landmarks=20)
    ),
    sdr.WPSVM(np.int64(1), weights=np.array([0.4, 0.5])),
    sdr.KernelWPSVM(n_landmarks=20, random_state=np.random.default_rng(1)),
    make_pipeline(
        "passthrough",
        Pipeline([("scale", scaling.StandardScaler()), ("idle", None), ("sis", screening.SIS(3))]),
        make_pipeline(scaling.MaxAbsScaler(), sdr.DR()),
    ).set_output(transform="pandas"),
]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_options_and_pipelines_survive_saving(estimator, tmp_path):
    fit = sdr.SpatialScene.from_tables(EVENTS, BACKGROUND).fit(estimator)
    model, sample = fit.model, fit.sample
    np.testing.assert_allclose(fit.scores, fit.estimator.transform(sample.X), atol=1e-9)
    if fit.is_linear:
        far = 3 * sample.X - 2 * sample.X.mean()
        own = fit._fit.learned.predictors(far.to_numpy())
        np.testing.assert_allclose(own, fit.estimator.transform(far), atol=1e-9)
    loaded = sdr.load_model(model.save(tmp_path / "first"))
    pd.testing.assert_frame_equal(
        loaded.predict(BEYOND), model.predict(BEYOND), rtol=1e-9, atol=1e-9
    )
    pd.testing.assert_frame_equal(loaded.loadings, model.loadings)
    np.testing.assert_equal(loaded.eigenvalues, model.eigenvalues)
    assert loaded.save(tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()
    assert b"sklearn" not in (tmp_path / "first").read_bytes()


def test_other_steps_and_the_exact_kernel_are_refused_and_leave_the_old_file(path):
    before = path.read_bytes()
    for step in (scaling.PolynomialFeatures(), scaling.FunctionTransformer(np.log1p)):
        with pytest.raises(TypeError, match="This one has another step"):
            fitted(make_pipeline(step, sdr.SIR())).save(path, overwrite=True)
    with pytest.raises(ValueError, match="give their sites away"):
        fitted(sdr.printed_kernel_wpsvm()).save(path, overwrite=True)
    with pytest.raises(FileExistsError):
        fitted(sdr.DR()).save(path)
    assert path.read_bytes() == before


def test_a_cut_or_altered_file_is_refused(path):
    data, members = path.read_bytes(), members_of(path)
    places = [*range(0, len(data), 97), len(data) - 1]
    cut = [data[:place] for place in places]
    flipped = [data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :] for place in places]
    for damaged in (*cut, *flipped, data + b"\n", pickle.dumps({})):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"model\.sdr cannot be read as a spatialsdr model"):
            sdr.load_model(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(b"rain", b"snow"))
    with pytest.raises(ValueError, match="altered"):
        sdr.load_model(path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 2', '"version": 99', "version 99.*newer spatialsdr"),
        ("spatialsdr model", "keras model", "does not name the format"),
        ('"smooth link"', '"pathlib.Path"', "no part of a model"),
        ('"eigenvalues"', '"__class__"', "__class__"),
        ('"notes"', '"predict"', "predict"),
    ],
)
def test_a_right_checksum_does_not_excuse_wrong_content(path, old, new, cause):
    members = members_of(path)
    members["model.json"] = members["model.json"].replace(old.encode(), new.encode())
    path.write_bytes(sealed(members))
    with pytest.raises(ValueError, match=cause):
        sdr.load_model(path)


@pytest.mark.parametrize(
    ("kind", "shape", "cause"),
    [
        ("<f8", (10**6, 10**6), "at most 256 MiB"),
        ("<f8", (10**7,), "size"),
        ("|O", (1,), "numbers"),
    ],
)
def test_an_array_is_checked_before_it_is_made(path, kind, shape, cause):
    header = BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": kind, "fortran_order": False, "shape": shape}
    )
    path.write_bytes(sealed(members_of(path) | {"arrays/0.npy": header.getvalue()}))
    assert peak_while_refused(path, cause) < 2**21


def test_sizes_are_checked_before_unpacking_and_before_writing(path, monkeypatch):
    model = sdr.load_model(path)
    monkeypatch.setattr("spatialsdr.io.models.archive._MOST_BYTES", 2**20)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("arrays/zeros.npy", bytes(2**23))
    assert peak_while_refused(path, "unpacked file may take at most 1 MiB") < 2**21
    monkeypatch.setattr("spatialsdr.io.models.archive._MOST_BYTES", 2**10)
    with pytest.raises(ValueError, match="the file may take at most"):
        model.save(path, overwrite=True)


def peak_while_refused(path, cause):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=cause):
            sdr.load_model(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
