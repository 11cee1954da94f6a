"""A Gaussian mixture with a Dirichlet-process prior, by variational inference (Blei and Jordan, 2006).

The priors are those of scikit-learn's `BayesianGaussianMixture`. That class restarts from its old parameters,
which go stale as the encoder moves, and warns of every short run. This one restarts from responsibilities.
"""

from __future__ import annotations

import numpy as np
from scipy.special import digamma, softmax

from bird.encoded import Array

RIDGE = 1e-6


def fit_mixture(points: Array, responsibilities: Array, rounds: int) -> tuple[Array, Array, Array, Array]:
    """The components' shares, means and Cholesky factors, and the new responsibilities (components x points)."""
    (n, d), k = points.shape, len(responsibilities)
    centre = points.mean(axis=0)
    x = np.ascontiguousarray((points - centre).T)
    prior = x @ x.T / max(n - 1, 1) + RIDGE * np.eye(d)
    for _ in range(rounds):
        counts = responsibilities.sum(axis=1)
        taken, passed = 1 + counts, 1 / k + counts.sum() - np.cumsum(counts)
        means = responsibilities @ x.T / taken[:, None]
        scatter = (responsibilities[:, None] * x) @ x.T - taken[:, None, None] * means[:, :, None] * means[:, None]
        freedom = d + counts
        factors = np.linalg.cholesky((prior + scatter) / freedom[:, None, None])
        left = digamma(passed) - digamma(taken + passed)
        offsets = (
            digamma(taken) - digamma(taken + passed) + np.cumsum(left) - left
            + digamma((freedom[:, None] - np.arange(d)) / 2).sum(axis=1) / 2
            - np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1)
            - d / 2 * (np.log(freedom) + 1 / taken)
        )  # fmt: skip
        distances = np.square(np.linalg.inv(factors) @ (x - means[:, :, None])).sum(axis=1)
        responsibilities = softmax(offsets[:, None] - distances / 2, axis=0)
    sticks = taken / (taken + passed)
    shares = sticks * np.append(1, np.cumprod(1 - sticks)[:-1])
    return shares / shares.sum(), means + centre, factors, responsibilities


def first_responsibilities(points: Array, k: int, rng: np.random.Generator) -> Array:
    """Each point goes to the nearest of `k` random ones."""
    distances = np.square(points - points[rng.integers(len(points), size=k), None]).sum(axis=2)
    return np.eye(k)[:, distances.argmin(axis=0)]
