from functools import partial
from operator import neg

import joblib
import numpy as np
import pandas as pd
import pytest
from builders import plot_layers, preferring, uniform_points
from distributed import Client, LocalCluster
from statsmodels.stats.multitest import multipletests
from threadpoolctl import threadpool_info, threadpool_limits

import spatialsdr as sdr
from spatialsdr._parallel import run_each


@pytest.fixture(scope="module")
def forest():
    layers = plot_layers()
    patterns = {
        "ash": preferring(layers, lambda v: v.a, 700),
        "elm": preferring(layers, lambda v: -v.a, 300),
        "oak": preferring(layers, lambda v: v.b, 300),
        "NA": uniform_points(100),
        "clump": uniform_points(60, bounds=(10, 10, 60, 60)),
        "rare": uniform_points(7),
        None: uniform_points(55, 1),
    }
    tables = [pd.DataFrame(xy, columns=["x", "y"]).assign(sp=sp) for sp, xy in patterns.items()]
    return sdr.SpatialScene(pd.concat(tables, ignore_index=True), layers)


@pytest.fixture(scope="module")
def community(forest):
    return sdr.fit_each(forest, "sp", sdr.WPSVM(1))


def test_each_row_is_what_the_species_gets_alone(forest, community):
    for name in ("ash", "elm"):
        scene, row = forest.subset("sp == @name"), community.table.loc[name]
        expected = scene.fit(sdr.WPSVM(1)).loadings["SP1"]
        np.testing.assert_allclose(community.loadings().loc[name], expected)
        np.testing.assert_allclose(community.fits[name].loadings["SP1"], expected)
        assert row["n_events"] == scene.n_events
        assert row["auc"] == pytest.approx(sdr.evaluate(scene, {"": sdr.WPSVM(1)})["auc"].iloc[0])
        assert row["pvalue"] == sdr.shift_test(scene).pvalue
    np.testing.assert_allclose(
        community.table["qvalue"], multipletests(community.table["pvalue"], method="fdr_bh")[1]
    )


def test_every_event_is_accounted_for_and_failures_stop_nothing(forest, community):
    assert community.table.index.tolist() == ["NA", "ash", "clump", "elm", "oak"]
    assert community.table["n_events"].sum() + community.skipped.sum() == forest.n_events
    [(name, reason)] = community.table["reason"].dropna().items()
    assert name == "clump" and "Try cell_size" in reason
    assert community.table["auc"].isna().sum() == 1
    broken = sdr.fit_each(forest, "sp", sdr.WPSVM(cost=-1))
    assert not broken.fits and broken.table["reason"].str.match("fit.*: cost must").all()


def test_distances(community):
    assert community.distances.loc["ash", "elm"] < 0.25
    assert community.distances.loc["ash", "oak"] == community.distances.loc["oak", "ash"] > 0.9


def test_the_numbers_do_not_depend_on_n_jobs(forest, community):
    pd.testing.assert_frame_equal(
        sdr.fit_each(forest, "sp", sdr.WPSVM(1), n_jobs=2).table, community.table
    )
    one, two = (sdr.bootstrap(community.fits["oak"], n_resamples=10, n_jobs=n) for n in (1, 2))
    np.testing.assert_array_equal(one.replicates, two.replicates)


def test_tasks_get_one_blas_thread():
    def threads(_):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        assert run_each(threads, [0, 1], n_jobs=1, label="") == [{1}, {1}]
        assert threads(None) == {2}


def test_a_dask_cluster_gives_the_same_numbers(forest, community):
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        table = sdr.fit_each(forest, "sp", sdr.WPSVM(1), n_jobs=-1).table
        assert run_each(Heavy(), range(40), n_jobs=-1, label="") == list(range(0, -40, -1))
        assert Heavy.sent <= 2
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    pd.testing.assert_frame_equal(table, community.table)


class Heavy:
    """Counts how often this process sends it."""

    sent = 0

    def __call__(self, item):
        return -item

    def __reduce__(self):
        Heavy.sent += 1
        return partial, (neg,)


def test_gradients_after_a_given_layer_are_what_it_leaves_of_the_others():
    height, own = sdr.simulate.gaussian_fields(2, scale=0.04).to_arrays().values()
    square = (0, 0, 1, 1)
    layers = sdr.Covariates.from_arrays({"height": height, "pH": 6 + height + own}, square)
    tables = []
    for number, taste in enumerate((-1, 1, 0.7)):
        habitat = sdr.Covariates.from_arrays({"it": np.exp(height + taste * own)}, square)
        xy = sdr.simulate.poisson(300, habitat, random_state=number)
        tables.append(pd.DataFrame(xy, columns=["x", "y"]).assign(sp=number))
    scene = sdr.SpatialScene(pd.concat(tables, ignore_index=True), layers)
    result = sdr.fit_each(scene, "sp", sdr.SIR(), given="height", n_shifts=99)
    [gradient] = result.gradients.to_arrays().values()
    assert (gradient.mean(), gradient.std()) == pytest.approx((0, 1), abs=0.03)
    assert np.corrcoef(gradient.ravel(), own.ravel())[0, 1] > 0.95
    assert result.niches["gradient 1"][0] < -0.5 < 0.5 < result.niches["gradient 1"][1]


def forest_of(log_intensities, count=250):
    layers = plot_layers("abcd")
    tables = [
        pd.DataFrame(preferring(layers, own, count, at), columns=["x", "y"]).assign(sp=f"s{at:02}")
        for at, own in enumerate(log_intensities)
    ]
    return sdr.SpatialScene(pd.concat(tables, ignore_index=True), layers)


@pytest.fixture(scope="module")
def two_gradients():
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    scene = forest_of([lambda v, t=t: np.cos(t) * v.a + 0.6 * np.sin(t) * v.b for t in turns])
    return scene, sdr.fit_each(scene, "sp", n_shifts=999)


def test_the_number_of_gradients_is_found(two_gradients):
    one, none = (
        sdr.fit_each(
            forest_of([lambda v, s=s, k=k: k * s * v.a for s in [1, -1] * 6]), "sp", n_shifts=499
        )
        for k in (0.7, 0)
    )
    assert (two_gradients[1].n_gradients, one.n_gradients, none.n_gradients) == (2, 1, 0)
    assert none.gradients is None and "None stands out" in none.summary()
    assert one.summary().startswith("What are the gradients? Gradient 1 goes with high a (r = ")
    assert (one.niche_lower.iloc[::2] > 0).all(axis=None) and (one.niche_upper.iloc[1::2] < 0).all(
        axis=None
    )
    with pytest.raises(ValueError, match="none passed"):
        none.habitats(3)


def test_each_species_effects_are_those_that_it_gets_alone(two_gradients):
    scene, result = two_gradients
    alone = sdr.effects(scene.subset("sp == 's03'")).table
    pd.testing.assert_frame_equal(result.effects.loc["s03"][alone.columns], alone)
    assert (result.effects["qvalue"] >= result.effects["pvalue"]).all()
    labels = sdr.plot.community_effects(result).axes[0].get_yticklabels()
    order = result.niches["gradient 1"].sort_values(ascending=False).index
    assert [label.get_text() for label in labels] == list(order)


def test_habitats_part_the_gradients_in_order(two_gradients):
    result = two_gradients[1]
    xy = result.gradients.grid.centres()
    values, classes = result.gradients.at(xy), result.habitats(4).at(xy)["habitat"]
    means = values.groupby(classes, observed=True).mean()
    assert list(means.index) == [f"habitat {n}" for n in (1, 2, 3, 4)]
    assert means["gradient 1"].is_monotonic_increasing
    assert (values - means.loc[classes].to_numpy()).var().sum() < 0.45 * values.var().sum()
