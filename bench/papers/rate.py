"""Corollary 3.5: fitted on imperfect clusters, a mixture's MMD to the truth still falls as n^(-1/2).

All parts are Gaussian, so the MMD is exact and no sampling noise hides it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from bench.papers.layout import markdown, panels, picture
from bench.papers.study import Study
from bench.papers.toys import redrawn

from bird import kernels
from bird.encoded import Array
from bird.seeds import stream

CENTRES = np.array([[0.0, 0], [4, 0], [0, 4]])
SHARES = np.array([0.5, 0.3, 0.2])
BANDWIDTH = 2.0
SIZES = 100 * 4 ** np.arange(5)
N_REPEATS = 20
WRONG_SHARES: dict[str, Callable[[int], float]] = {"none": lambda n: 0, "1/√n": lambda n: n**-0.5, "10%": lambda n: 0.1}


def rate(study: Study) -> Iterator[str]:
    figure, lines = panels(["Labels redrawn"]), []
    for name, share in WRONG_SHARES.items():
        errors = [np.mean([_error(n, share(n), stream(k, n)) for k in range(N_REPEATS)]) for n in SIZES]
        figure.axes[0].loglog(SIZES, errors, "o-", label=name)
        slope = np.polyfit(np.log(SIZES), np.log(errors), 1)[0]
        lines.append([name, *(f"{error:.4f}" for error in errors), f"{slope:.2f}"])
    figure.axes[0].set(xlabel="rows", ylabel="MMD")
    figure.axes[0].legend(fontsize=8)
    header = ["Labels redrawn", *(f"n = {n:,}" for n in SIZES), "Slope"]
    yield f"### MMD to the true mixture (Corollary 3.5)\n\n{markdown(header, lines)}"
    yield picture(study, "rate", "MMD against the number of rows", figure)


def _error(n: int, wrong_share: float, rng: np.random.Generator) -> float:
    truth = rng.choice(len(SHARES), n, p=SHARES)
    values, labels = rng.normal(CENTRES[truth]), redrawn(truth, wrong_share, rng)
    fitted = [(values[labels == k].mean(axis=0), np.cov(values[labels == k].T)) for k in range(len(SHARES))]
    parts = fitted + [(centre, np.eye(2)) for centre in CENTRES]
    gram = np.array([[_mean_kernel(a - b, s + t) for b, t in parts] for a, s in parts])
    to_rows = [_mean_kernel(values - centre, covariance).mean() for centre, covariance in fitted]
    difference = np.append(kernels.simplex_qp(gram[: len(fitted), : len(fitted)], to_rows), -SHARES)
    return float(np.sqrt(difference @ gram @ difference))


def _mean_kernel(means: Array, covariance: Array) -> Array:
    """The kernel's mean over Gaussian differences with these means and one covariance."""
    spread = np.eye(2) + covariance / BANDWIDTH**2
    return np.exp(-np.sum(means @ np.linalg.inv(spread) * means, axis=-1) / (2 * BANDWIDTH**2)) / np.sqrt(
        np.linalg.det(spread)
    )
