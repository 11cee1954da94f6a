"""The mixture's weights, from the simplex QP that minimises its MMD to the real rows."""

from __future__ import annotations

import numpy as np

from bird import kernels
from bird.encoded import Array
from bird.mixture.reward import BANDWIDTH_FACTORS

MIX_UCB_FIRST = 5
MIX_UCB_ROUNDS = 500


def qp_weights(real: Array, samples: list[Array], prior: Array) -> Array:
    """The weights of least MMD, drawn towards `prior` as far as the real rows are too few to say otherwise.

    A wide kernel hardly sees a small cluster. The pull is that of a Dirichlet prior worth as many rows as there are,
    relative to each weight, so a small cluster keeps its share.
    """
    gram, to_real = kernels.mixture_terms(real, samples, kernels.median_bandwidth(real) * BANDWIDTH_FACTORS)
    pull = (1 / len(real) + 1 / min(map(len, samples))) / np.maximum(prior, 1e-6)
    return kernels.simplex_qp(gram + np.diag(pull), to_real + pull * prior)


def mix_ucb_weights(real: Array, samples: list[Array], rng: np.random.Generator) -> Array:
    """Mix-UCB (Rezaei et al., 2024): the shares in which an optimistic QP draws from fixed generators."""
    bandwidth = [kernels.median_bandwidth(real)]
    to_real = [
        kernels.row_kernel_means(made[: MIX_UCB_FIRST + MIX_UCB_ROUNDS], real, bandwidth)[:, 0] for made in samples
    ]
    counts, sums = np.zeros(len(samples), int), np.zeros((len(samples), len(samples)))

    def draw(arm: int) -> None:
        new = samples[arm][counts[arm], None]
        counts[arm] += 1
        for other in np.flatnonzero(counts):
            total = counts[other] * kernels.kernel_means(new, samples[other][: counts[other]], bandwidth)[0]
            sums[arm, other] += total
            sums[other, arm] += total - (other == arm)

    for arm in list(range(len(samples))) * MIX_UCB_FIRST:
        draw(arm)
    for _ in range(min(MIX_UCB_ROUNDS, min(map(len, samples)) - MIX_UCB_FIRST)):
        bonus = 0.6 * np.sqrt(np.log(counts.sum()) / counts) + 0.4 / counts
        linear = np.array([means[:n].mean() for means, n in zip(to_real, counts, strict=True)]) + bonus / 2
        draw(rng.choice(len(samples), p=kernels.simplex_qp(sums / np.outer(counts, counts), linear)))
    return counts / counts.sum()
