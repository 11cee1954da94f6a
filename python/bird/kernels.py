"""Statistics over all pairs of rows, on the C++ engine.

Each takes 2-D arrays of finite numbers, a point a row, and uses Euclidean distance on them as they are. The kernel is
exp(-|a - b|^2 / (2 bandwidth^2)). Memory is linear in the input, and results are the same at any thread count.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from bird import _core, seeds
from bird.encoded import Array

MEDIAN_ROWS = 1000


class PrecisionRecall(NamedTuple):
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0


def median_bandwidth(x: ArrayLike) -> float:
    """The median distance between unequal rows, or 1 if all are equal. A fixed draw stands for over 1,000 rows."""
    return _core.median_distance(_subsample(_rows(x, "x"), MEDIAN_ROWS, 0, "median")) or 1.0


def kernel_means(x: ArrayLike, y: ArrayLike | None = None, bandwidths: ArrayLike | None = None) -> Array:
    """The mean kernel between x and y for each bandwidth; without y, between different rows of x (the U-estimator)."""
    x = _rows(x, "x", at_least=2 if y is None else 1)
    return _core.kernel_means(x, None if y is None else _rows(y, "y", like=x), _bandwidths(bandwidths, x))


def row_kernel_means(x: ArrayLike, y: ArrayLike, bandwidths: ArrayLike | None = None) -> Array:
    """The mean kernel between each row of x and all of y, with a column for each bandwidth."""
    x = _rows(x, "x")
    return _core.row_kernel_means(x, _rows(y, "y", like=x), _bandwidths(bandwidths, x)).reshape(len(x), -1)


@overload
def mmd2(x: ArrayLike, y: ArrayLike, bandwidth: float | None = None) -> float: ...
@overload
def mmd2(x: ArrayLike, y: ArrayLike, bandwidth: Sequence[float] | Array) -> Array: ...
def mmd2(x: ArrayLike, y: ArrayLike, bandwidth: ArrayLike | None = None) -> float | Array:
    """The unbiased estimate of the squared maximum mean discrepancy, which can fall below zero.

    Several bandwidths share one pass and give an array. None takes the median distance in x and y together.
    """
    x = _rows(x, "x", at_least=2)
    y = _rows(y, "y", at_least=2, like=x)
    widths = _bandwidths(bandwidth, x, y)
    within = _core.kernel_means(x, None, widths) + _core.kernel_means(y, None, widths)
    estimates = within - 2 * _core.kernel_means(x, y, widths)
    return estimates if np.asarray(bandwidth).ndim else float(estimates[0])


def energy_score(
    x: ArrayLike,
    samples: ArrayLike,
    *,
    max_rows: int | None = None,
    max_samples: int | None = None,
    random_state: int = 0,
) -> Array:
    """For each row of x, mean |s - x| - mean |s - s'| / 2, over all l^2 pairs of samples. Lower is better.

    `max_samples` scores against a seeded draw of the samples. `max_rows` scores a seeded draw of the rows, and leaves
    NaN for the others, so that scores stay aligned with x.
    """
    x = _rows(x, "x")
    samples = _subsample(_rows(samples, "samples", like=x), max_samples, random_state, "max_samples")
    if max_rows is None:
        return _core.energy_scores(x, samples, 0)[0]
    chosen = _draw(len(x), max_rows, random_state, "max_rows")
    scores = np.full(len(x), np.nan)
    scores[chosen] = _core.energy_scores(x[chosen], samples, 0)[0]
    return scores


def energy_and_neighbour(x: ArrayLike, samples: ArrayLike, k: int = 5) -> tuple[Array, Array]:
    """Each row's energy score and its distance to the k-th nearest sample, from one pass."""
    x = _rows(x, "x")
    return _core.energy_scores(x, _rows(samples, "samples", at_least=_count(k, "k"), like=x), k)


def nearest(x: ArrayLike, y: ArrayLike | None = None, k: int = 1) -> Array:
    """The rising distances from each row of x to its k nearest rows of y, or other rows of x, as k columns.

    A duplicate is at exactly zero.
    """
    k = _count(k, "k")
    x = _rows(x, "x", at_least=k + 1 if y is None else 1)
    return _core.nearest(x, None if y is None else _rows(y, "y", at_least=k, like=x), k).reshape(len(x), k)


def precision_recall(real: ArrayLike, synthetic: ArrayLike, *, k: int = 4, scale: float = 1.2) -> PrecisionRecall:
    """Park and Kim's probabilistic precision and recall.

    A set S supports a point z with probability 1 - prod min(1, |z - s| / R), where R is `scale` times the mean
    distance within S to the k-th neighbour. Precision is the real rows' mean support for the synthetic ones.
    """
    real = _rows(real, "real", at_least=_count(k, "k") + 1)
    synthetic = _rows(synthetic, "synthetic", at_least=k + 1, like=real)

    def support(points: Array, others: Array) -> float:
        radius = scale * _core.nearest(points, None, k)[k - 1 :: k].mean()
        return float(_core.support_probabilities(others, points, radius).mean())

    return PrecisionRecall(support(real, synthetic), support(synthetic, real))


def simplex_qp(K: ArrayLike, f: ArrayLike) -> Array:
    """The weights w >= 0, summing to 1, that minimise w'Kw - 2f'w.

    Exact if K is positive semi-definite, singular or not. Otherwise a local minimum, no worse than any vertex.
    """
    return _core.simplex_qp(_rows(K, "K"), _numbers(f, "f"))


def mixture_weights(x: ArrayLike, samples: Sequence[ArrayLike], bandwidth: ArrayLike | None = None) -> Array:
    """The weights on the simplex under which a mixture of the sets in `samples` has the least `mmd2` to x.

    With several bandwidths, the kernel is their mean. None takes the median distance in x.
    """
    return _core.simplex_qp(*mixture_terms(x, samples, bandwidth))


def mixture_terms(
    x: ArrayLike, samples: Sequence[ArrayLike], bandwidth: ArrayLike | None = None
) -> tuple[Array, Array]:
    """K and f for `simplex_qp`: the mean kernels between the sets in `samples`, and between each of them and x."""
    x = _rows(x, "x")
    sets = [_rows(rows, f"samples[{i}]", at_least=2, like=x) for i, rows in enumerate(samples)]
    if not sets:
        raise ValueError("samples is empty; pass one array of rows for each component")
    widths = _bandwidths(bandwidth, x)
    gram = np.diag([_core.kernel_means(rows, None, widths).mean() for rows in sets])
    for i, j in combinations(range(len(sets)), 2):
        gram[i, j] = gram[j, i] = _core.kernel_means(sets[i], sets[j], widths).mean()
    return gram, np.array([_core.kernel_means(x, rows, widths).mean() for rows in sets])


def _numbers(values: ArrayLike, name: str) -> Array:
    try:
        numbers = np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if not np.isfinite(numbers).all():
        kind = "NaN" if np.isnan(numbers).any() else "infinite"
        raise ValueError(f"{name} holds {kind} values; drop or fill them first")
    return numbers


def _rows(values: ArrayLike, name: str, *, at_least: int = 1, like: Array | None = None) -> Array:
    rows = _numbers(values, name)
    if rows.size == 0:
        raise ValueError(f"{name} is empty, with shape {rows.shape}; pass at least one row and column")
    if rows.ndim != 2:
        raise ValueError(f"{name} must be 2-D, with a point in each row, but has shape {rows.shape}")
    if len(rows) < at_least:
        raise ValueError(f"{name} needs at least {at_least} rows, but has {len(rows)}")
    if like is not None and rows.shape[1] != like.shape[1]:
        raise ValueError(f"{name} has {rows.shape[1]} columns, but the rows it is compared with have {like.shape[1]}")
    return rows


def _bandwidths(bandwidths: ArrayLike | None, *sets: Array) -> Array:
    if bandwidths is None:
        return np.array([median_bandwidth(np.vstack(sets))])
    widths = _numbers(bandwidths, "bandwidth")
    if widths.ndim > 1 or widths.size == 0 or min(widths.flat) <= 0:
        raise ValueError(f"bandwidth must be a positive number or a list of them, but is {widths.tolist()}")
    return widths


def _count(value: int, name: str) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise ValueError(f"{name} must be a positive integer, but is {value!r}")
    return value


def _draw(n_rows: int, limit: int | None, seed: int, name: str) -> Array | slice:
    if limit is None or n_rows <= _count(limit, name):
        return slice(None)
    return seeds.stream(seed, name).choice(n_rows, limit, replace=False)


def _subsample(rows: Array, limit: int | None, seed: int, name: str) -> Array:
    return rows[_draw(len(rows), limit, seed, name)]
