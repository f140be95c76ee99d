import numpy as np
import pytest
from builders import PLOT, preferring, smooth
from pyproj import Transformer

import spatialsdr as sdr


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
