"""How much each row belongs to each generator, judged from the generators' samples alone."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from bird import kernels
from bird.encoded import Array
from bird.mixture.quiet import quietly

NEIGHBOUR = 5


def calibrated(points: Array, samples: list[Array]) -> Array:
    """Similarities from energy scores.

    An energy score is a loss, and the obvious ways to turn it into a similarity destroy the clusters. So a point is
    described by its energy score and the log distance to its fifth-nearest sample under each generator, and a
    logistic regression learns from fresh samples, in equal numbers, which generator such a point came from.
    """
    references, fresh = zip(*(np.split(made, [2 * len(made) // 3]) for made in samples), strict=True)
    everything = np.vstack([*fresh, points])
    scores = [kernels.energy_and_neighbour(everything, reference, NEIGHBOUR) for reference in references]
    features = np.column_stack([part for energy, distance in scores for part in (energy, np.log(distance + 1e-3))])
    labels = np.repeat(np.arange(len(fresh)), [len(made) for made in fresh])
    with quietly():
        features = StandardScaler().fit(features[: len(labels)]).transform(features)
        model = LogisticRegression(C=10, max_iter=60).fit(features[: len(labels)], labels)
        return model.predict_proba(features[len(labels) :])


def inverse_energy(points: Array, samples: list[Array]) -> Array:
    """The plainest reading of the paper: one over the energy score."""
    return 1 / np.maximum(np.column_stack([kernels.energy_score(points, made) for made in samples]), 1e-9)


def mean_kernel(points: Array, samples: list[Array]) -> Array:
    """Banijamali's similarities: the mean Gaussian kernel between a point and a generator's samples."""
    bandwidth = kernels.median_bandwidth(points)
    return np.hstack([kernels.row_kernel_means(points, made, [bandwidth]) for made in samples])


SIMILARITIES: dict[str, Callable[[Array, list[Array]], Array]] = {
    "calibrated": calibrated,
    "inverse": inverse_energy,
    "kernel": mean_kernel,
}


def memberships(similarities: Array, weights: Array) -> Array:
    joint = (similarities + 1e-12) * weights
    return joint / joint.sum(axis=1, keepdims=True)
