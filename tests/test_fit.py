import numpy as np
import pytest
import rasterio
import shapely
import sklearn
from builders import PLOT, first_map, plot_layers, preferring, smooth
from scipy.linalg import subspace_angles
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler

import spatialsdr as sdr

pytestmark = pytest.mark.filterwarnings("ignore:Too rare")
ESTIMATORS = [sdr.WPSVM(), sdr.KernelWPSVM(), sdr.SIR(), sdr.SAVE(), sdr.DR(), sdr.IndexModel()]
ARRAYS = {"a": smooth(0), "b": smooth(1), "c": smooth(2, (25, 50), 2)}
COVER = np.digitize(smooth(3), [-0.5, 0.5])
POINTS = preferring(plot_layers(), lambda v: v.a - 0.5 * v.b**2)
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)


def scene_of(arrays, points=POINTS, **options):
    return sdr.SpatialScene(points, sdr.Covariates.from_arrays(arrays, PLOT, **options))


@each_estimator
@pytest.mark.parametrize("thin", [False, True])
def test_maps_ignore_row_order_layer_order_and_units(estimator, thin):
    def maps(arrays, points):
        scene = scene_of(arrays, points, categorical="cover")
        fit = scene.fit(estimator, scene.sample(thin=True) if thin else None)
        return np.array(list(fit.predictors().to_arrays().values()))

    arrays = ARRAYS | {"cover": COVER}
    changed = dict(reversed((arrays | {"a": 1000 * arrays["a"] + 273}).items()))
    shuffled = np.random.default_rng(0).permutation(POINTS)
    np.testing.assert_allclose(maps(changed, shuffled), maps(arrays, POINTS), atol=1e-5)


@each_estimator
def test_geotiff_equals_transform_at_cell_centres(gorillas, estimator, tmp_path):
    fit = gorillas.fit(estimator)
    sample = gorillas.sample(method="pixels")
    with rasterio.open(fit.to_geotiff(tmp_path / "maps.tif")) as raster:
        assert raster.descriptions == tuple(fit.names)
        assert raster.crs.to_epsg() == 32632
        assert raster.profile["tiled"] and raster.compression and np.isnan(raster.nodata)
        assert set(raster.dtypes) == {"float32"}
        assert np.isfinite(raster.read(1)).sum() == (sample.y == 0).sum()
        written = np.array(list(raster.sample(sample.coordinates[647::50])))
    np.testing.assert_allclose(written, fit.estimator.transform(sample.X[647::50]), atol=1e-5)


def test_maps_larger_than_a_block_have_no_seams(tmp_path):
    arrays = {
        name: np.random.default_rng(i).normal(size=(300, 4400)) for i, name in enumerate("ab")
    }
    window = shapely.box(*PLOT) - shapely.box(0, 0, 500, 250)
    layers = sdr.Covariates.from_arrays(arrays, PLOT)
    fit = sdr.SpatialScene(POINTS[POINTS[:, 0] > 500], layers, window=window).fit(sdr.WPSVM(1))
    expected = (np.dstack(list(arrays.values())) - fit.estimator.mean_) @ fit.basis[
        "SP1"
    ].to_numpy()
    expected[150:, :2200] = np.nan
    with rasterio.open(fit.to_geotiff(tmp_path / "maps.tif")) as raster:
        np.testing.assert_allclose(raster.read(1), expected, atol=1e-5)


def test_files_are_replaced_only_when_asked_and_never_by_half(tmp_path, monkeypatch):
    fit, path = scene_of(ARRAYS).fit(sdr.DR()), tmp_path / "maps.tif"
    path.write_text("mine")
    with pytest.raises(FileExistsError, match="overwrite"):
        fit.to_geotiff(path)
    with monkeypatch.context() as patch:
        patch.setattr(type(fit.estimator.predictors_), "features", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            fit.to_geotiff(path, overwrite=True)
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["mine"]
    assert fit.to_geotiff(path, overwrite=True).read_bytes().startswith(b"II")


def test_basis_is_in_the_layers_units_and_loadings_are_not():
    plain = scene_of(ARRAYS).fit(sdr.WPSVM())
    scaled = scene_of(ARRAYS | {"a": 1000 * ARRAYS["a"]}).fit(sdr.WPSVM())
    np.testing.assert_allclose(scaled.basis.mul([1000, 1, 1], axis=0), plain.basis, atol=1e-6)
    np.testing.assert_allclose(scaled.loadings, plain.loadings, atol=1e-6)
    assert plain.loadings["SP1"].idxmax() == "a"
    assert len(plain.eigenvalues) == 3


def test_moment_estimators_get_every_pixel_and_the_original_stays_unfitted():
    estimator = sdr.DR()
    assert (scene_of(ARRAYS).fit(estimator).sample.y == 0).sum() == 5000
    assert not hasattr(estimator, "components_")


def test_kernel_fits_say_how_linear_they_are():
    fit = scene_of(ARRAYS).fit(sdr.KernelWPSVM())
    dummies = fit.sample.y == 0
    summary = fit.sample.X[dummies] / fit.sample.X[dummies].std() @ fit.loadings["SP1"]
    assert fit.linear_share["SP1"] == pytest.approx(
        np.corrcoef(summary, fit.scores[dummies, 0])[0, 1] ** 2
    )
    with pytest.raises(AttributeError, match="nonlinear"):
        _ = fit.basis


def test_pipelines():
    scene = scene_of(ARRAYS)
    scaled = scene.fit(make_pipeline(StandardScaler(), sdr.DR()))
    np.testing.assert_allclose(scaled.basis, scene.fit(sdr.DR()).basis, atol=1e-8)
    selected = scene.fit(make_pipeline(SelectKBest(k=1), sdr.WPSVM()))
    assert (selected.basis["SP1"] != 0).tolist() == [True, False, False]
    assert not scene.fit(make_pipeline(SplineTransformer(), sdr.SIR())).is_linear


@each_estimator
def test_constant_and_collinear_layers_are_named(estimator):
    high, low = ((300 + 3 * ARRAYS["a"]).astype("float32"), (280 + ARRAYS["b"]).astype("float32"))
    arrays = {
        "bio5": high,
        "bio6": low,
        "bio7": high - low,
        "flat": np.full((5, 5), 0.1),
        "c": ARRAYS["c"],
    }
    with pytest.warns(sdr.DataWarning) as caught:
        fit = scene_of(arrays).fit(estimator)
    assert "left out: 'flat'" in str(caught[0].message)
    assert str(caught[1].message).startswith("'bio5', 'bio6', 'bio7' are exact")
    assert fit.loadings.abs().max(axis=None) < 3
    assert (fit.loadings.loc["flat"].abs() < 1e-12).all()
    if fit.is_linear:
        rest = scene_of({name: arrays[name] for name in ("bio5", "bio6", "c")}).fit(estimator)
        if estimator.needs.dummies == "census":
            np.testing.assert_allclose(first_map(fit), first_map(rest), atol=1e-3)
        else:
            # Shrinkage works on loadings, so it feels how the same information is coded.
            assert subspace_angles(fit.scores[:, :1], rest.scores)[0] < 0.05


@each_estimator
def test_one_covariate(estimator):
    fit = scene_of({"a": ARRAYS["a"]}).fit(estimator)
    assert np.corrcoef(first_map(fit).ravel(), ARRAYS["a"].ravel())[0, 1] > 0.8


@each_estimator
def test_a_rare_class_breaks_neither_fold_nor_map(estimator):
    cover = COVER.copy()
    cover[49, 0], cover[0, 99] = 7, 8
    names = {"cover": {0: "forest", 7: "bog"}}
    scene = scene_of(ARRAYS | {"cover": cover}, np.vstack([POINTS, [5, 5]]), categorical=names)
    fit = scene.fit(estimator)
    assert fit.loadings.index[3:].tolist() == [f"cover={c}" for c in ("forest", 1, 2, "bog", 8)]
    assert np.isfinite(first_map(fit)).all()
    assert np.isfinite(sdr.evaluate(scene, {"it": estimator})["auc"]).all()


def test_classes_are_fixed_from_the_window():
    layers = sdr.Covariates.from_arrays({"cover": [["oak", "ash", "elm", "yew"]]}, PLOT)
    scene = sdr.SpatialScene([[10, 10]], layers, window=(0, 0, 700, 500))
    assert scene.sample().X.columns.tolist() == ["cover=ash", "cover=elm", "cover=oak"]


def test_class_codes_taken_for_numbers_are_pointed_out():
    with pytest.warns(sdr.DataWarning, match="'cover'.*categorical="):
        scene_of(ARRAYS | {"cover": 100 * COVER + 11}).fit(sdr.SIR())


def test_pipelines_get_coordinates_whether_or_not_metadata_is_routed():
    pipeline = make_pipeline(StandardScaler(), sdr.NNIR())
    with sklearn.config_context(enable_metadata_routing=True):
        routed = scene_of(ARRAYS).fit(pipeline)
    np.testing.assert_allclose(routed.basis, scene_of(ARRAYS).fit(sdr.NNIR()).basis, atol=1e-8)
