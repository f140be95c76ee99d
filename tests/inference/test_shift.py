import numpy as np
import pandas as pd
import pytest
import shapely
from builders import PLOT, plot_layers, preferring, smooth, uniform_points
from scipy.optimize import minimize
from scipy.special import expit

import spatialsdr as sdr
from spatialsdr import simulate
from spatialsdr.inference.shifts import Shifts
from spatialsdr.reduction.field.prior import FieldPrior
from spatialsdr.reduction.field.regression import FieldRegression, Tally

TRIANGLE = shapely.Polygon([(0, 0), (1, 0), (0.3, 1)])


def test_the_field_has_exponential_correlation_and_its_variance_is_found():
    truth = simulate.gaussian_fields(1, scale=4 / 128, shape=(128, 128)).to_arrays()["X1"]
    counts = np.random.default_rng(0).poisson(3 * np.exp(0.7 * truth))
    prior = FieldPrior.estimate(
        counts - counts.mean(), np.full(counts.shape, counts.mean()), reaches=(4,)
    )
    covariance = prior.covariance(64 * 128 + 64 + np.array([0, 4, 8]))[0]
    assert covariance == pytest.approx(0.49 * np.exp([0, -1, -2]), abs=0.07)


def test_the_mode_and_its_curvature_equal_those_of_dense_algebra():
    generator, cells = np.random.default_rng(0), np.arange(96) // 2
    X, dummies = np.array([np.ones(96), generator.normal(size=96)]), np.full(96, 20.0)
    events = generator.poisson(3 * np.exp(0.5 * X[1] + generator.normal(size=48)[cells]))
    fit = FieldRegression.fit(Tally(events, events + dummies, X, cells, (6, 8)))
    design, precision = np.hstack([X.T, np.eye(48)[cells]]), np.diag([1e-4, 0.25, *[0] * 48])
    precision[2:, 2:] = np.linalg.inv(FieldPrior(fit.root**2).covariance(np.arange(48)))

    def loss(values):
        odds = design @ values
        misfit = (events + dummies) @ np.logaddexp(0, odds) - events @ odds
        return misfit + values @ precision @ values / 2

    mode = minimize(loss, np.zeros(50)).x
    np.testing.assert_allclose(np.r_[fit.slopes, fit.field.ravel()], mode, atol=0.01)
    chance = expit(design @ mode)
    curvature = design.T * (events + dummies) * chance * (1 - chance) @ design + precision
    assert fit.sensitivity()[0][1, 1] == pytest.approx(np.linalg.inv(curvature)[1, 1], rel=0.01)


def test_shifted_sums_equal_moving_the_points():
    layers = simulate.gaussian_fields(1, shape=(64, 64))
    xy = simulate.thomas(300)
    shifts = Shifts.of(sdr.SpatialScene(xy, layers)._survey, 19)
    lattice, [torus] = shifts.lattice, shifts.tori
    counts = lattice.by_cell(lattice.cells_at(xy), None)
    [sums] = shifts.sums(counts, shifts.spectra(lattice.places.values)).T
    moves = np.unravel_index(shifts.places[0], torus.shape)
    for row, column, total in zip(*moves, sums, strict=True):
        moved = xy + np.array([column, -row]) / 64
        is_mirrored = [torus.reflects_across, not torus.reflects_across]
        moved = np.where(is_mirrored, 1 - np.abs(1 - moved % 2), moved % 1)
        assert total == pytest.approx(layers.at(moved)["X1"].sum(), abs=0.01)


@pytest.mark.parametrize("window", [(0, 0, 1, 1), TRIANGLE], ids=["square", "triangle"])
def test_clumps_alone_give_even_pvalues(window):
    def pvalue(seed):
        layers = simulate.gaussian_fields(3, shape=(32, 32), random_state=seed)
        xy = simulate.thomas(300, window=window, random_state=seed + 1000)
        return sdr.shift_test(sdr.SpatialScene(xy, layers, window=window), n_shifts=199).pvalue

    pvalues = np.array([pvalue(seed) for seed in range(100)])
    assert (pvalues <= 0.05).mean() <= 0.1
    assert pvalues.mean() == pytest.approx(0.5, abs=0.1)


def test_one_huge_clump_does_not_drown_a_preference():
    xy = preferring(plot_layers(), lambda v: 0.8 * v.a, 400)
    clump = np.random.default_rng(0).normal([500, 250], 8, (1500, 2))
    result = sdr.shift_test(sdr.SpatialScene(np.vstack([xy, clump]), plot_layers()))
    assert result.pvalue <= 0.01 and result.table["mean"].idxmax() == "a"


def test_a_symmetric_response_is_seen_and_named():
    result = sdr.shift_test(simulate.model("II", side=2).scene)
    assert result.pvalue <= 0.005
    assert result.table["spread"].idxmax() == result.table["pvalue"].idxmin() == "X1"


def test_the_gorillas_follow_their_habitat(gorillas):
    assert sdr.shift_test(gorillas).pvalue <= 0.05


def test_counts_units_and_skew_change_nothing():
    xy = preferring(plot_layers(), lambda v: 0.3 * v.a, 150)
    counted = pd.DataFrame(xy, columns=["x", "y"]).assign(n=np.arange(150) % 3 + 1)
    skewed = {name: 5 + np.exp(2 * smooth(seed)) for seed, name in enumerate("abc")}
    one = sdr.SpatialScene(counted, sdr.Covariates.from_arrays(skewed, PLOT), count="n")
    other = sdr.SpatialScene(np.repeat(xy, counted["n"], axis=0), plot_layers())
    tables = (sdr.shift_test(scene).table.select_dtypes(float) for scene in (one, other))
    np.testing.assert_allclose(*tables, atol=0.02)


@pytest.mark.parametrize("option", ["bias", "target_group"])
def test_uneven_effort_is_no_habitat(option):
    layers = plot_layers()
    xy = preferring(layers, lambda v: v.a, 500)
    effort = {
        "bias": sdr.Covariates.from_arrays({"effort": np.exp(smooth(0))}, PLOT),
        "target_group": preferring(layers, lambda v: v.a, 3000, seed=1),
    }[option]
    assert sdr.shift_test(sdr.SpatialScene(xy, layers)).pvalue < 0.01
    scene = sdr.SpatialScene(xy, layers, **{option: effort})
    assert sdr.shift_test(scene).pvalue > 0.05
    ratios = sdr.effects(scene).table.loc["a", ["overall", "ratio"]].tolist()
    assert ratios == pytest.approx([1, 1], abs=0.15)


def test_even_events_on_the_globe_do_not_follow_latitude():
    layers = sdr.Covariates.from_arrays(
        {"a": smooth(0) + np.arange(50)[:, None]}, (0, 0, 90, 85), 4326
    )
    scene = sdr.SpatialScene(
        simulate.poisson(3000, sdr.derive.transform(layers, np.ones_like)), layers
    )
    row = sdr.effects(scene).table.loc["a"]
    assert row["overall"] == pytest.approx(1, abs=0.06) and row["lower"] < 1 < row["upper"]


def test_a_layer_that_only_follows_the_driver_fails_once_that_is_given():
    arrays = {"a": smooth(0), "proxy": smooth(0) + smooth(5), "b": smooth(1)}
    xy = preferring(plot_layers(), lambda v: v.a + 0.5 * v.b, 1000)
    scene = sdr.SpatialScene(xy, sdr.Covariates.from_arrays(arrays, PLOT))
    assert sdr.shift_test(scene, "proxy").pvalue < 0.01
    assert sdr.shift_test(scene, "proxy", given="a").pvalue > 0.05
    rest = sdr.shift_test(scene, given="a")
    assert rest.table.index.tolist() == ["proxy", "b"] and rest.table["pvalue"]["b"] < 0.01
    with pytest.raises(ValueError, match="'a' as both"):
        sdr.shift_test(scene, ["a", "b"], given="a")
    with pytest.raises(ValueError, match="nothing to test"):
        sdr.shift_test(scene, given=list(arrays))


def grouped(patterns, layers):
    tables = [pd.DataFrame(xy, columns=["x", "y"]).assign(sp=sp) for sp, xy in enumerate(patterns)]
    return sdr.SpatialScene(pd.concat(tables), layers)


def test_species_that_share_a_gradient_are_found_together():
    layers, slopes = plot_layers("abcdefgh"), np.r_[np.tile([0.35, -0.35], 8), np.zeros(4)]
    patterns = [preferring(layers, lambda v, s=s: s * v.c, 70, at) for at, s in enumerate(slopes)]
    result = sdr.fit_each(grouped(patterns, layers), "sp", sdr.WPSVM(1), n_shifts=999)
    passed = result.table[["pvalue_alone", "pvalue"]] <= 0.05
    assert passed["pvalue"][:16].sum() >= passed["pvalue_alone"][:16].sum() + 3
    assert passed["pvalue"][16:].sum() <= 1 and result.pvalue <= 0.002
    first = result.gradients.to_arrays()["gradient 1"]
    assert np.corrcoef(first.ravel(), smooth(2).ravel())[0, 1] > 0.85
    assert np.corrcoef(result.niches["gradient 1"], slopes)[0, 1] > 0.9
    assert len(sdr.plot.gradients(result).axes[-1].collections[0].get_offsets()) == 20


def test_species_that_clump_together_by_chance_are_no_community():
    def pvalue(seed):
        shared = simulate.thomas(900, window=PLOT, spread=25, cluster_size=40, random_state=seed)
        scene = grouped([shared[start::10] for start in range(10)], plot_layers())
        return sdr.fit_each(scene, "sp", sdr.SIR(), min_events=10, n_shifts=199).pvalue

    assert sum(pvalue(seed) <= 0.05 for seed in range(6)) <= 1


def test_effects_of_even_events_equal_a_poisson_regression():
    import statsmodels.api as sm

    cover = np.where(smooth(3, sigma=1) > 0.5, "heath", "wood")
    layers = sdr.Covariates.from_arrays({"m": 40 * smooth(0, sigma=1), "cover": cover}, PLOT)
    xy = preferring(layers, lambda v: v.m / 100 - 0.7 * (v.cover == "heath"), 3000)
    counts = np.histogram2d(500 - xy[:, 1], xy[:, 0], (50, 100), [(0, 500), (0, 1000)])[0]
    X = np.column_stack([np.ones(5000), smooth(0, sigma=1).ravel(), cover.ravel() == "heath"])
    plain = sm.GLM(counts.ravel(), X, sm.families.Poisson()).fit()
    result = sdr.effects(sdr.SpatialScene(xy, layers))
    expected = np.exp(np.column_stack([plain.params, plain.conf_int()])[1:])
    np.testing.assert_allclose(result.table[["ratio", "lower", "upper"]][:2], expected, rtol=0.025)
    assert result.table["deviation"]["m"] == pytest.approx(40, rel=1e-3)
    labels = [label.get_text() for label in sdr.plot.effects(result).get_yticklabels()]
    assert labels == ["m, + 40", "cover=heath", "cover=wood"]
    alone = sm.GLM(counts.ravel(), X[:, :2], sm.families.Poisson()).fit()
    overall = result.table.loc["m", ["overall", "overall_lower", "overall_upper"]].astype(float)
    assert np.log(overall.iloc[0]) == pytest.approx(alone.params[1], abs=0.01)
    assert overall.iloc[1] < np.exp(alone.conf_int()[1, 0]) + 0.01 < overall.iloc[2]
    on_heath = counts[cover == "heath"].sum() / 3000
    assert result.table["overall"]["cover=heath"] == pytest.approx(on_heath / X[:, 2].mean())


def test_effects_are_not_blurred_on_layers_finer_than_the_lattice():
    noise = np.random.default_rng(0).normal(size=(1000, 2000))
    layers = sdr.Covariates.from_arrays({"a": noise}, PLOT)
    scene = sdr.SpatialScene(preferring(layers, lambda v: 0.5 * v.a, 2000), layers)
    assert np.log(sdr.effects(scene).table["ratio"]["a"]) == pytest.approx(0.5, abs=0.06)


def test_intervals_cover_under_clumping():
    layers = simulate.gaussian_fields(3, correlation=0.5)
    intensity = sdr.derive.transform(layers.select("X1"), lambda z: np.exp(0.5 * z))
    truth, covered = np.exp([0.5 * layers.to_arrays()["X1"].std(), 0, 0]), []
    for seed in range(30):
        xy = simulate.thomas(800, intensity, cluster_size=60, spread=0.025, random_state=seed)
        table = sdr.effects(sdr.SpatialScene(xy, layers)).table
        covered.append((table["lower"] < truth) & (truth < table["upper"]))
    assert 0.88 < np.mean(covered) < 1


def test_groups_differ_only_where_their_preferences_do():
    layers = plot_layers()
    patterns = [preferring(layers, lambda v, s=s: s * v.a + v.b / 2, 600, s + 1) for s in (0, 1)]
    result = sdr.compare_groups(grouped(patterns, layers), "sp")
    assert result.pvalue < 0.001 and (result.table["pvalue"] < 0.01).tolist() == [
        True,
        False,
        False,
    ]
    assert np.log(result.table["ratio"]["a"]) == pytest.approx(-1, abs=0.2)
    halves = [patterns[1][::2], patterns[1][1::2]]
    assert sdr.compare_groups(grouped(halves, layers), "sp").pvalue > 0.05
    with pytest.raises(ValueError, match="2 to 30 groups"):
        sdr.compare_groups(grouped([uniform_points(50)], layers), "sp")


def test_a_small_pattern_with_no_trend_but_a_dip_is_mostly_found():
    scenes = (sdr.simulate.model("II", random_state=seed).scene for seed in range(20))
    assert sum(sdr.shift_test(scene, n_shifts=499).pvalue <= 0.05 for scene in scenes) >= 16
