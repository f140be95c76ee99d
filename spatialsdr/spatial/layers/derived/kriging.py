"""Kriging of one measurement from scattered places, with its leave-one-out error."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.interpolate import RectBivariateSpline
from scipy.linalg import solve_triangular
from scipy.spatial import KDTree
from scipy.stats import skew
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, Matern, WhiteKernel

from ...._parallel import Remembering
from ...._types import Array
from ...geometry.crs import positions
from ...geometry.grid import Grid, Span
from ..source import ComputedSource

# The cost is cubic in the places of one system, so more than this are split into patches.
_ONE_SYSTEM = 1000
_PATCH, _AROUND_PATCH, _AROUND_PLACE = 200, 400, 24
_FOR_COVARIANCE = 400
_AT_ONCE = 2000
_LEAST_STRIDE, _MOST_NODES = 3, 1_000_000
# In length scales: where a Matérn correlation of smoothness 3/2 falls to 0.05.
_RANGE = 2.74


class Kriging:
    """A Gaussian process with a Matérn covariance and a nugget, fitted by maximum likelihood.

    Values at the same place are averaged. `log` is None to take logarithms of skewed amounts.
    `observed` and `held_out` hold each place's value, and its estimate from the other places.
    """

    def __init__(self, places: Array, values: Array, log: bool | None = None) -> None:
        self._limits = values.min(), values.max()
        # Zeros are put at half the smallest amount that was measured.
        self._shift = values[values > 0].min(initial=np.inf) / 2 if values.min() == 0 else 0.0
        self.is_log = self._is_skewed(values) if log is None else log
        values = np.log(values + self._shift) if self.is_log else values
        # Sorted, so that the order of the rows changes nothing.
        order = np.argsort(values)
        self.places, which = np.unique(places[order], axis=0, return_inverse=True)
        # NumPy 2.0.0 gives it a second dimension.
        which = which.ravel()
        means = np.bincount(which, values[order]) / np.bincount(which)
        self._mean, self._deviation = means.mean(), means.std() or 1.0
        scores = (means - self._mean) / self._deviation
        self._tree = KDTree(self.places)
        kernel = _covariance(self.places, scores, self._tree)
        self._kernel, self.range = kernel.k1, _RANGE * float(kernel.k1.k2.length_scale)
        #: Over this distance the estimates are as smooth as a cubic.
        self.smooth = min(self.range / 25, np.median(self._tree.query(self.places, [2])[0]) / 2)
        self._patch_of, self._patches = np.zeros(len(means), np.intp), []
        errors = np.empty(len(means))
        for number, (own, used) in enumerate(self._neighbourhoods()):
            process = GaussianProcessRegressor(kernel, optimizer=None)
            process.fit(self.places[used], scores[used])
            precisions = (solve_triangular(process.L_, np.eye(len(used)), lower=True) ** 2).sum(0)
            errors[own] = (process.alpha_ / precisions)[np.searchsorted(used, own)]
            self._patch_of[own] = number
            self._patches.append((self.places[used], process.alpha_))
        self.observed, self.held_out = self.amounts(scores), self.amounts(scores - errors)
        self.explained = 1 - float(np.mean(errors**2))

    def scores(self, places: Array) -> Array:
        """The standardised estimates at any places; NaN at those off the globe."""
        scores, known = np.full(len(places), np.nan), np.flatnonzero(~np.isnan(places[:, 0]))
        patch = self._patch_of[self._tree.query(places[known])[1]]
        order = np.argsort(patch, kind="stable")
        groups = np.split(known[order], np.searchsorted(patch[order], range(1, len(self._patches))))
        for (used, weights), rows in zip(self._patches, groups, strict=True):
            for start in range(0, len(rows), _AT_ONCE):
                part = rows[start : start + _AT_ONCE]
                scores[part] = self._kernel(places[part], used) @ weights
        return scores

    def beyond_range(self, places: Array) -> Array:
        """Which places are so far from every sample that their estimate is about the mean."""
        return np.asarray(self._tree.query(places)[0] > self.range)

    def _is_skewed(self, values: Array) -> bool:
        if values.min() < 0 or (raw := skew(values)) <= 1:
            return False
        return bool(abs(skew(np.log(values + self._shift))) < 0.9 * raw)

    def amounts(self, scores: Array) -> Array:
        values = self._mean + self._deviation * scores
        return np.clip(np.exp(values) - self._shift if self.is_log else values, *self._limits)

    def _neighbourhoods(self) -> Iterator[tuple[Array, Array]]:
        """The places of each patch, and the sorted places that its estimates use."""
        every = np.arange(len(self.places))
        if len(every) <= _ONE_SYSTEM:
            yield every, every
            return
        for own in _halves(self.places, every, _PATCH):
            around = self._tree.query(self.places[own].mean(axis=0), _AROUND_PATCH)[1]
            yield own, np.union1d(around, self._tree.query(self.places[own], _AROUND_PLACE)[1])


class KrigedSource(ComputedSource, Remembering):
    """A band for each kriging, estimated at the cells' centres.

    Where the cells are much finer than its bends, a spline through a few of them gives the rest.
    """

    def __init__(self, krigings: Sequence[Kriging], grid: Grid) -> None:
        self._krigings, self.grid, self._crs = krigings, grid, grid.crs
        self.depth = 8 + len(krigings)

    def compute(self, bands: Sequence[int], span: Span) -> Array:
        rows, columns = (np.arange(own.start, own.stop) for own in span)
        return np.stack([self._at(band, rows, columns, is_block=True) for band in bands])

    def pick(self, bands: Sequence[int], rows: Array, columns: Array) -> Array:
        return np.stack([self._at(band, rows, columns, is_block=False) for band in bands])

    def _at(self, band: int, rows: Array, columns: Array, *, is_block: bool) -> Array:
        kriging = self._krigings[band]
        if (spline := self.once(band, lambda: self._spline(kriging))) is not None:
            return kriging.amounts(spline(rows, columns, grid=is_block).ravel())
        return kriging.amounts(kriging.scores(self._places(rows, columns, is_block=is_block)))

    def _places(self, rows: Array, columns: Array, *, is_block: bool = True) -> Array:
        if is_block:
            rows, columns = (own.ravel() for own in np.meshgrid(rows, columns, indexing="ij"))
        return positions(self.grid.place(rows + 0.5, columns + 0.5), self._crs)

    def _spline(self, kriging: Kriging) -> RectBivariateSpline | None:
        middle = [np.array([0, 1]) + count // 2 for count in self.grid.shape]
        stride = kriging.smooth / np.linalg.norm(np.ptp(self._places(*middle), axis=0)) * 2**0.5
        if (
            not stride >= _LEAST_STRIDE
            or min(self.grid.shape) < 4 * _LEAST_STRIDE
            or self.grid.size > _MOST_NODES * stride**2
        ):
            return None
        nodes = [
            np.linspace(0, count - 1, max(int(count / stride) + 2, 4)) for count in self.grid.shape
        ]
        scores = kriging.scores(self._places(*nodes)).reshape(len(nodes[0]), -1)
        return None if np.isnan(scores).any() else RectBivariateSpline(*nodes, scores)


def _halves(places: Array, rows: Array, most: int) -> list[Array]:
    """The rows in compact groups, by halving the longer side."""
    if len(rows) <= most:
        return [rows]
    along = places[rows, np.ptp(places[rows], axis=0).argmax()]
    halves = np.array_split(rows[np.argsort(along, kind="stable")], 2)
    return [group for half in halves for group in _halves(places, half, most)]


def _covariance(places: Array, scores: Array, tree: KDTree) -> Kernel:
    if len(places) > _FOR_COVARIANCE:
        # Small clumps, spread widely, show both the nugget and the range.
        seeds = np.random.default_rng(0).choice(len(places), _FOR_COVARIANCE // 4, replace=False)
        rows = np.unique(tree.query(places[seeds], 4)[1])
        places, scores = places[rows], scores[rows]
    # With a range under the spacing of the samples, noise would pass for spots around them.
    shortest = np.median(tree.query(places, [2])[0]) / 2
    longest = 2 * np.linalg.norm(np.ptp(places, axis=0))
    matern = Matern(shortest, (shortest, longest), nu=1.5)
    kernel = ConstantKernel(0.7, (1e-3, 100)) * matern + WhiteKernel(0.3, (1e-4, 10))
    # The likelihood may have several peaks, so the climb starts from the best of a few ranges.
    trial = GaussianProcessRegressor(kernel, optimizer=None).fit(places, scores)
    starts = [np.log([0.7, length, 0.3]) for length in np.geomspace(shortest, longest, 8)[1:-1]]
    kernel = kernel.clone_with_theta(max(starts, key=trial.log_marginal_likelihood))
    # It warns of a parameter at its bound, such as no nugget, which is a valid answer.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return GaussianProcessRegressor(kernel).fit(places, scores).kernel_
