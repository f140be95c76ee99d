"""Moving a pattern against the layers, which keeps the clumps and patches but breaks any tie."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft
from scipy.stats import rankdata

from .._messages import require_count
from .._types import Array
from ..modelling.survey import Survey
from .lattice import Lattice, Plot

N_SHIFTS, FEWEST_SHIFTS, _MOST_SHIFTS = 4999, 19, 100_000
# A shift should leave the first share of the window on the domain, and must leave the second.
_GOOD_OVERLAP, _LEAST_OVERLAP = 0.5, 0.25
_JUDGED_LAYERS = 16
#: Shifts join unlike edges, and so vary this much less than patterns in place do.
EDGES = 1.05

# For each plot, the Fourier transforms of some maps on its torus.
Spectra = list[Array]


def require_shift_count(n_shifts: int) -> int:
    return require_count("n_shifts", n_shifts, least=FEWEST_SHIFTS, most=_MOST_SHIFTS)


@dataclass(frozen=True)
class Torus:
    """A plot beside its mirror image.

    Wrapping alone joins unlike edges, so shifted patterns vary too little and a test rejects too
    often; reflecting alone errs the other way. So the axis that crosses more of the layers' patches
    wraps, and the other reflects.
    """

    plot: Plot
    reflects_across: bool

    @classmethod
    def of(cls, plot: Plot, values: Array) -> "Torus":
        ranks = np.zeros((len(some := values[:: len(values) // _JUDGED_LAYERS + 1]), len(values.T)))
        ranks[:, plot.cells] = rankdata(some[:, plot.cells], axis=1)
        maps, valid = plot.mapped(ranks), plot.valid
        patches = [
            (np.diff(own, axis=1) ** 2 * (known[1:] & known[:-1])).sum() * len(known) ** 2
            for own, known in ((maps, valid), (maps.swapaxes(1, 2), valid.T))
        ]
        return cls(plot, bool(patches[1] < patches[0]))

    @property
    def shape(self) -> tuple[int, int]:
        height, width = self.plot.grid.shape
        return (height, 2 * width) if self.reflects_across else (2 * height, width)

    def layers(self, maps: Array) -> Array:
        """The spectra of (maps, n) values of the lattice."""
        own = self.plot.mapped(maps)
        axis = -1 if self.reflects_across else -2
        return np.asarray(fft.rfft2(np.concatenate([own, np.flip(own, axis)], axis)))

    def pattern(self, weights: Array) -> Array:
        return np.asarray(fft.rfft2(self.plot.mapped(weights), self.shape).conj())

    def sums(self, weights: Array, spectra: Array, places: Array) -> Array:
        """Σ weights[cell] · map[cell + shift], as (shifts, maps), for flat places on the torus."""
        moved = self.pattern(weights)
        return np.array([fft.irfft2(moved * one, self.shape).ravel()[places] for one in spectra]).T

    @cached_property
    def wave_weights(self) -> Array:
        """Scales a product of a pattern's and a layer's spectra, by Parseval's identity.

        Its squares then sum to the variance over shifts that leave everything on the domain.
        """
        height, width = self.shape
        copies = np.where(2 * np.arange(width // 2 + 1) % width == 0, 1, 2)
        return (np.sqrt(copies / self.plot.valid.mean()) / (height * width)).astype(np.float32)


class Shifts:
    """No shift first, then random ones. Each plot moves on its own torus.

    What cannot move is given a random sign instead: a plot's level, and one trend across the whole.
    """

    @classmethod
    def of(cls, survey: Survey, n_shifts: int = N_SHIFTS, seed: int = 0) -> "Shifts":
        key = "shifts", require_shift_count(n_shifts), seed
        return survey.window.once(key, lambda: cls(Lattice.of(survey), n_shifts, seed))

    def __init__(self, lattice: Lattice, n_shifts: int, seed: int) -> None:
        self.lattice, self.tori = (
            lattice,
            [Torus.of(it, lattice.places.values) for it in lattice.plots],
        )
        generator, ones = np.random.default_rng(seed), np.ones(len(lattice))
        self._domain, allowed = self.spectra(ones[None]), []
        for torus, domain in zip(self.tori, self._domain, strict=True):
            every = np.arange(1, np.prod(torus.shape))
            overlap = (torus.sums(ones, domain, every)[:, 0] / torus.plot.valid.sum()).round(4)
            least = np.clip(np.quantile(overlap, 0.8), _LEAST_OVERLAP, _GOOD_OVERLAP)
            allowed.append(generator.permutation(every[overlap >= least]))
        if (count := max(map(len, allowed))) < FEWEST_SHIFTS:
            raise ValueError(
                f"This window allows only {count} shifts, and a test needs {FEWEST_SHIFTS}. "
                "It is too narrow, or its parts too scattered."
            )
        if len(allowed) > 1:
            allowed = [generator.choice(np.append(own, 0), n_shifts) for own in allowed]
        self.places = [np.append(0, own[:n_shifts]) for own in allowed]
        self.signs = generator.choice([-1.0, 1.0], (len(self.places[0]), max(len(allowed), 2)))
        # Levels that sum to zero vary less than free ones.
        self.signs *= np.sqrt(len(allowed) / (len(allowed) - 1)) if len(allowed) > 1 else 1
        self.signs[0] = 1

    def spectra(self, maps: Array) -> Spectra:
        return [torus.layers(maps) for torus in self.tori]

    def sums(self, weights: Array, spectra: Spectra) -> Array:
        """Of the weights times each map, as (shifts, maps)."""
        parts = zip(self.tori, spectra, self.places, strict=True)
        return np.sum([torus.sums(weights, own, places) for torus, own, places in parts], axis=0)

    def share_inside(self, weights: Array) -> Array:
        """How much of the weight each shift leaves on the domain."""
        if all(plot.valid.all() for plot in self.lattice.plots):
            return np.ones(len(self.signs))
        return self.sums(weights / (weights.sum() or 1), self._domain)[:, 0]

    def kept(self, inside: Array) -> Array:
        """The shifts that leave enough on the domain, or else the best fifth."""
        enough = np.sort(inside)[-max(len(inside) // 5, FEWEST_SHIFTS + 1)]
        return (inside >= min(_GOOD_OVERLAP, enough)) | (np.arange(len(inside)) == 0)


class BroadMaps:
    """Maps to be summed under weights that are broad enough to have a level or a trend."""

    def __init__(self, shifts: Shifts, maps: Array) -> None:
        self.shifts, patterns = shifts, shifts.lattice.fixed
        centred = maps - maps.mean(axis=1, keepdims=True)
        self._fixed = centred @ patterns
        #: Of what can be shifted against.
        self.spectra = shifts.spectra(centred - self._fixed @ patterns.T)

    def sums(self, weights: Array, fixed_weight: float = 1.0) -> Array:
        """(shifts, maps), for weights that sum to zero."""
        shifts, patterns = self.shifts, self.shifts.lattice.fixed
        fixed = weights @ patterns
        rest = weights - patterns @ fixed
        moved = shifts.sums(rest, self.spectra)
        moved /= np.sqrt(shifts.share_inside(rest**2).clip(0.05))[:, None]
        return moved + fixed_weight * self.fixed_sums(fixed)

    def fixed_sums(self, sizes: Array) -> Array:
        """The part of `sums` from the sizes of the fixed patterns: for all maps, or for each."""
        return self.shifts.signs[:, : self._fixed.shape[1]] @ (sizes * self._fixed).T
