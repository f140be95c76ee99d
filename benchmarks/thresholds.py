"""The share of new events that a threshold at 10% leaves out: python -m benchmarks.thresholds"""

import numpy as np

import spatialsdr as sdr

PLOT = (0, 0, 1000, 500)


def omission(estimator: object, count: int, seed: int) -> float:
    generator = np.random.default_rng(seed)
    layers = sdr.simulate.gaussian_fields(
        5, PLOT, scale=60, kind="gaussian", random_state=generator
    )
    places = generator.uniform(PLOT[:2], PLOT[2:], (300_000, 2))
    weights = np.exp(layers.at(places).eval("X1 - 0.5 * X2 ** 2").to_numpy())
    events = generator.choice(places, count + 3000, replace=False, p=weights / weights.sum())
    events = generator.permutation(events)
    return sdr.SpatialScene(events[:count], layers).fit(estimator).score(events[count:])["omission"]


if __name__ == "__main__":
    for estimator in (sdr.WPSVM(), sdr.KernelWPSVM()):
        for count in (100, 1000):
            shares = np.array([omission(estimator, count, seed) for seed in range(20)])
            within = ((shares >= 0.07) & (shares <= 0.13)).sum()
            print(
                f"{estimator!r}, {count} events: mean {shares.mean():.1%}, {shares.min():.1%} to "
                f"{shares.max():.1%}; {within} of {len(shares)} within 7 to 13%"
            )
