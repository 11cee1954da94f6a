"""A monotone map for each sampled number, which gives it the training rows' distribution and keeps its ranks."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import ndtr, ndtri

from bird.encoded import Array

KNOTS = 32
# Each knot is a mean over this many rows or more, so that it gives none of them away.
ROWS_PER_KNOT = 10
NOISE_MARGIN = 3


def identity(n_numbers: int) -> Array:
    """For each number, the sampled value at each knot and the shift to add there."""
    return np.zeros((n_numbers, 2, KNOTS))


def fit_calibration(sampled: Array, real: Array, effective_size: float) -> Array:
    """Match means between quantiles. Both matrices have NaN for unused numbers."""
    knots = identity(real.shape[1])
    for column, ours, theirs in zip(knots, np.sort(sampled.T), np.sort(real.T), strict=True):
        ours, theirs = ours[~np.isnan(ours)], theirs[~np.isnan(theirs)]
        size = min(len(ours), len(theirs), effective_size * len(theirs) / len(real))
        if size >= 4 * ROWS_PER_KNOT:
            reach = -ndtri(ROWS_PER_KNOT / size)
            edges = ndtr(np.linspace(-reach, reach, min(KNOTS - 1, int(np.sqrt(size) / 3))))
            source, target = _means_between(ours, edges), _means_between(theirs, edges)
            shift = _beyond_noise(target - source, ndtr(np.linspace(-reach, reach, len(source))), len(ours))
            shift = np.maximum.accumulate(source + shift) - source
            column[:] = np.stack([source, shift])[:, np.minimum(np.arange(KNOTS), len(edges))]
    return knots


def calibrated(numbers: Array, knots: Array) -> Array:
    return np.stack([x + np.interp(x, *column) for x, column in zip(numbers.T, knots, strict=True)], axis=1)


def _beyond_noise(shifts: Array, shares: Array, n: int) -> Array:
    """Shrink what the sampling error of a normal quantile explains: chance shifts blur ties between columns."""
    variances = shares * (1 - shares) * math.tau * np.exp(ndtri(shares) ** 2) / n
    return shifts * max(0, 1 - NOISE_MARGIN / max(np.mean(shifts**2 / variances), 1))


def _means_between(ordered: Array, edges: Array) -> Array:
    starts = np.append(0, np.rint(edges * len(ordered)).astype(int))
    return np.add.reduceat(ordered, starts, dtype=float) / np.diff(starts, append=len(ordered))
