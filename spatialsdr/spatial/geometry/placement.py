"""The turn, shift and scale that carry a plot's own metres onto a map."""

from dataclasses import dataclass

import numpy as np
from pyproj import CRS

from ..._messages import extent, tell
from ..._types import Array
from .crs import bounds_of, crs_name, reproject, wrap_longitudes
from .grid import Grid
from .ground import ground_steps, lonlat_crs

# As shares of the plot's size. Tapes and a GPS under trees do better; a mix-up does worse.
_MOST_STRETCH, _MOST_MISFIT = 0.1, 0.05
# In degrees: a UTM zone is often used a little way into the next.
_BEYOND_AREA = 3


@dataclass(frozen=True)
class Placement:
    """Map coordinates are plot metres @ `matrix` + `shift`. `misfits` are in metres, by post."""

    matrix: Array
    shift: Array
    crs: CRS
    bearing: float
    scale: float
    misfits: Array

    @classmethod
    def of(cls, plot: Array, posts: Array, crs: CRS, *, mirrored: bool = False) -> "Placement":
        """The least-squares fit on the ground, where the plot keeps its shape in any projection."""
        if crs.is_geographic:
            posts = wrap_longitudes(posts, bounds_of(posts[[posts[:, 0].argmax()]]))
        centre, step = posts.mean(axis=0), 1e-3 if crs.is_geographic else 100.0
        to_ground = ground_steps(centre[None], step * np.eye(2), crs)[..., 0] / step
        if not np.isfinite(to_ground).all():
            raise ValueError(
                f"The posts ({extent(bounds_of(posts))}) have no place in {crs_name(crs)}. "
                "Check the CRS, and that x or longitude comes first."
            )
        # As complex numbers, a turn with a change of scale is one factor.
        ground, own = (posts - centre) @ to_ground @ [1, 1j], (plot - plot.mean(axis=0)) @ [1, 1j]
        own = own.conj() if mirrored else own
        factor, misfits = _fitted(own, ground)
        _require_same_shape(own, ground, mirrored)
        _tell_if_far_from_home(centre, crs)
        up = factor * (-1j if mirrored else 1j)
        matrix = np.array([[factor.real, factor.imag], [up.real, up.imag]])
        matrix = matrix @ np.linalg.inv(to_ground)
        # An upright plot must stay upright despite rounding: some programs refuse a turned raster.
        matrix[np.abs(matrix) < 1e-7 * np.abs(matrix).max()] = 0
        bearing = float(np.degrees(np.arctan2(up.real, up.imag)))
        return cls(matrix, centre - plot.mean(axis=0) @ matrix, crs, bearing, abs(factor), misfits)

    def __call__(self, xy: Array) -> Array:
        return np.asarray(xy @ self.matrix + self.shift)

    def grid(self, grid: Grid) -> Grid:
        """The same cells on the map."""
        transform = self.matrix.T @ np.reshape(grid.transform, (2, 3))
        transform[:, 2] += self.shift
        return Grid(tuple(transform.ravel().tolist()), grid.shape, self.crs)

    @property
    def note(self) -> str:
        misfit = "Two posts always fit, so the misfit is unknown."
        if len(self.misfits) > 2:
            misfit = (
                f"The misfit at the posts is {np.sqrt(np.mean(self.misfits**2)):.2f} m (RMS), "
                f"and at most {self.misfits.max():.2f} m."
            )
        return (
            f"The plot was placed in {crs_name(self.crs)} by {len(self.misfits)} posts: its y axis "
            f"points {round(self.bearing, 1) % 360:.1f}° from true north, and its metre is "
            f"{self.scale:.4f} m. {misfit}"
        )


def _fitted(own: Array, ground: Array) -> tuple[complex, Array]:
    factor = np.vdot(own, ground) / np.vdot(own, own)
    return complex(factor), np.abs(ground - factor * own)


def _tell_if_far_from_home(centre: Array, crs: CRS) -> None:
    if crs.area_of_use is None:
        return
    west, south, east, north = crs.area_of_use.bounds
    [[lon, lat]] = reproject(centre[None], crs, lonlat_crs(crs))
    width = east - west + 360 * (east < west) + 2 * _BEYOND_AREA
    is_level = south - _BEYOND_AREA <= lat <= north + _BEYOND_AREA
    if (lon - west + _BEYOND_AREA) % 360 > width or not is_level:
        tell(
            f"The plot is at longitude {lon:.2f}, latitude {lat:.2f}, outside the area for which "
            f"{crs_name(crs)} is meant. Check the CRS, and that x or longitude comes first."
        )


def _require_same_shape(own: Array, ground: Array, mirrored: bool) -> None:
    size, stretch = 2 * np.abs(own).max(), np.linalg.norm(ground) / np.linalg.norm(own)
    if abs(stretch - 1) > _MOST_STRETCH:
        raise ValueError(
            f"The posts must be as far apart on the map as on the plot, to {_MOST_STRETCH:.0%}; "
            f"they are {stretch:.3g} times as far. Check the CRS, that x or longitude comes first, "
            "and that the plot is in metres."
        )
    misfit, flipped = (_fitted(points, ground)[1].max() for points in (own, own.conj()))
    if misfit <= _MOST_MISFIT * size:
        return
    if flipped <= _MOST_MISFIT * size:
        raise ValueError(
            "The posts are a mirror image of the plot. Check their order, and that x or longitude "
            f"comes first. If the plot's axes are the cause, pass mirrored={not mirrored}."
        )
    raise ValueError(
        f"The posts must fit the plot's shape within {_MOST_MISFIT * size:.3g} m; the misfit is "
        f"{misfit:.3g} m. Check that each post is paired with its own plot coordinates."
    )
