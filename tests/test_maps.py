from io import StringIO

import numpy as np
import pytest
from builders import PLOT, plot_layers, preferring, smooth, uniform_points
from matplotlib.figure import Figure
from pyproj import Transformer

import spatialsdr as sdr
from spatialsdr.plot.style import label_points


@pytest.mark.parametrize("count", [3, 44, 60])
def test_each_class_has_its_own_colour_and_its_name_beside_it(count):
    names = [f"_class {number:02}" for number in range(count)]
    ax = sdr.plot.layer(sdr.Covariates.from_arrays({"cover": [names] * 2}, PLOT))
    legend, [image] = ax.get_legend(), ax.images
    assert [text.get_text() for text in legend.get_texts()] == names
    keys = [patch.get_facecolor() for patch in legend.get_patches()]
    np.testing.assert_allclose(image.to_rgba(image.get_array())[0], keys)
    assert len(set(keys)) == count


def test_past_the_palettes_end_the_rarest_classes_share_a_key():
    codes = np.repeat(np.arange(65), [1] * 5 + [2] * 60)
    ax = sdr.plot.layer(sdr.Covariates.from_arrays({"soil": [codes]}, PLOT, categorical="soil"))
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == [*map(str, range(5, 65)), "5 rarer classes"]


def test_the_aleutians_stay_in_one_piece_across_the_date_line():
    bounds, albers = (-1_950_000, 400_000, -1_450_000, 650_000), 3338
    layers = sdr.Covariates.from_arrays({"a": smooth(0)}, bounds, albers)
    xy = preferring(layers, lambda v: v.a, 100)
    longitudes = Transformer.from_crs(albers, 4326, always_xy=True).transform(*xy.T)[0]
    assert np.ptp(longitudes) > 350
    chart = sdr.SpatialScene(sdr.read_points(xy, crs=albers), layers).fit(sdr.SIR()).explore()
    (_, west), (_, east) = chart.get_bounds()
    assert east - west < 10
    assert ((longitudes - west) % 360 <= east - west).all()


def test_two_maps_share_a_scale():
    now, later = (sdr.Covariates.from_arrays({"t": [ends] * 2}, PLOT) for ends in ([1, 4], [3, 9]))
    assert sdr.plot.layer(now, limits=[now, later]).images[0].get_clim() == (1, 9)
    [image] = sdr.plot.layer(later, limits=(0, 5), label="Heat (°C)").images
    assert (image.get_clim(), image.colorbar.extend) == ((0, 5), "max")
    assert image.colorbar.ax.get_ylabel() == "Heat (°C)"


@pytest.mark.parametrize(("crs", "hectares"), [(32617, 50), (2227, 50 * 0.3048**2)])
def test_intensity_is_shown_per_hectare_whatever_the_maps_unit(crs, hectares):
    bounds = np.add(PLOT, [5e5, 1e6] * 2 if crs == 32617 else [6.2e6, 2e6] * 2)
    layers = sdr.Covariates.from_arrays({"a": smooth(0)}, bounds, crs)
    scene = sdr.SpatialScene(sdr.read_points(preferring(layers, lambda v: v.a), crs=crs), layers)
    [image] = sdr.plot.layer(scene.fit(sdr.SIR()).intensity(), per="ha").images
    assert image.get_array().mean() * hectares == pytest.approx(400, rel=1e-3)
    assert image.colorbar.ax.get_ylabel() == "events per ha"


@pytest.mark.parametrize(
    "options", [{"limits": (2, 1)}, {"limits": 3}, {"per": "ha"}, {"per": "acre"}, {"events": True}]
)
def test_bad_map_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        sdr.plot.layer(plot_layers(), **options)


@pytest.mark.parametrize("is_global", [False, True])
def test_a_static_map_is_whole_across_the_date_line(is_global):
    region = smooth(0, (30, 40))
    world = np.full((30, 360), np.nan)
    world[:, -20:], world[:, :20] = region[:, :20], region[:, 20:]
    values, bounds = (world, (-180, -40, 180, -10)) if is_global else (region, (160, -40, 200, -10))
    xy = uniform_points(50, 0, (160, -40, 200, -10))
    records = sdr.read_points(np.c_[(xy[:, 0] + 180) % 360 - 180, xy[:, 1]], crs=4326)
    ax = sdr.plot.layer(sdr.Covariates.from_arrays({"a": values}, bounds, 4326), events=records)
    np.testing.assert_allclose(ax.images[0].get_array(), region)
    np.testing.assert_allclose(ax.collections[0].get_offsets(), xy)
    for width in (6, 2.2):
        ax.figure.set_size_inches(width, 3)
        ax.figure.draw_without_rendering()
        labels = [t for t in ax.get_xticklabels() if 160 <= t.get_position()[0] <= 200]
        boxes = [label.get_window_extent() for label in labels]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)
        assert "180°" in [label.get_text() for label in labels]
    assert [ax.xaxis.get_major_formatter()(x) for x in (170, 190)] == ["170°E", "170°W"]


def test_labels_keep_apart_at_the_size_that_is_saved():
    figure = Figure(figsize=(10, 10))
    ax = figure.add_subplot()
    label_points(ax, np.array([[0.1, 0.5], [0.2, 0.5], [0.1, 0.8]]), ["first", "second", "third"])
    for side, shown in ((10, 3), (2, 2)):
        figure.set_size_inches(side, side)
        figure.savefig(page := StringIO(), format="svg")
        assert sum(name in page.getvalue() for name in ("first", "second", "third")) == shown


def test_the_unexplained_map_is_whole_across_the_date_line():
    world = np.full((30, 360), np.nan)
    world[:, -20:], world[:, :20] = np.hsplit(smooth(0, (30, 40)), 2)
    xy = uniform_points(200, 0, (160, -40, 200, -10))
    records = sdr.read_points(np.c_[(xy[:, 0] + 180) % 360 - 180, xy[:, 1]], crs=4326)
    layers = sdr.Covariates.from_arrays({"a": world}, (-180, -40, 180, -10), 4326)
    ax = sdr.plot.unexplained(sdr.diagnose(sdr.SpatialScene(records, layers).fit(sdr.SIR())))
    assert ax.get_xlim() == pytest.approx((160, 200), abs=1)


def test_a_turned_plot_is_drawn_on_its_own_cells_with_coordinates_and_true_north():
    posts = {(0, 0): (260_000, 6_600_000), (1000, 0): (260_800, 6_600_600)}
    with pytest.warns(sdr.DataWarning):
        layers = sdr.georeference(plot_layers("a"), posts, "EPSG:32633")
    ax = sdr.plot.layer(layers, coordinates=True, north=True)
    [image] = ax.images
    np.testing.assert_allclose(image.get_array(), smooth(0))
    corner = (image.get_transform() - ax.transData).transform([100, 50])
    np.testing.assert_allclose(corner, posts[1000, 0], atol=0.01)
    assert ax.get_xlabel() == "easting (m)"
    across, up = ax.texts[-1].xyann
    # At 59.5° N and 4.2° west of the central meridian, by the usual formula for the convergence.
    assert np.degrees(np.arctan2(across, up)) == pytest.approx(
        4.24 * np.sin(np.radians(59.5)), abs=0.1
    )
    with pytest.raises(ValueError, match="needs a CRS"):
        sdr.plot.layer(plot_layers("a"), north=True)
