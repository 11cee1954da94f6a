"""Greedy least squares: the few columns of a matrix that nearly fix another. NaN is a gap."""

from __future__ import annotations

import numpy as np

from bird.encoded import Array
from bird.table.rules.finding.survey import HUGE, MIN_SUPPORT

_MAX_PICKS = 7  # A few more than the terms of a formula, since an early pick can turn out needless.
_MIN_GAIN = 0.1  # The largest term of a sum explains more than this share of what is left.
_MAX_LEFT = 0.003  # The share of the variance that rounding may leave unexplained.


def centred(matrix: Array) -> Array:
    """Each column less its mean, with 0 for a gap."""
    gaps = np.isnan(matrix)
    filled = np.where(gaps, 0, matrix)
    return np.where(gaps, 0, filled - filled.sum(axis=0) / np.maximum(len(matrix) - gaps.sum(axis=0), 1))


def sparse_fit(matrix: Array, own: int) -> tuple[list[int], Array, Array] | None:
    """The few columns that nearly fix column `own`, their weights, and how far each weight may be off."""
    if len(matrix) < MIN_SUPPORT:
        return None
    picks, cells = _pick(matrix, own)
    if picks:
        weights, errors = least_squares(cells[:, picks], cells[:, own])
        picks = [pick for pick, weight, error in zip(picks, weights, errors, strict=True) if abs(weight) > 1.5 * error]
    return (picks, *least_squares(cells[:, picks], cells[:, own])) if picks else None


def _pick(matrix: Array, own: int) -> tuple[list[int], Array]:
    """Take the column that explains most of what is left, again and again. No picks mean that too much is left.

    With the picks come the centred rows in which they are all filled.
    """
    gaps, cells = np.isnan(matrix), centred(matrix)
    usable = len(matrix) - gaps.sum(axis=0) >= MIN_SUPPORT
    usable[own] = False
    picks: list[int] = []
    rest = cells  # What the picks do not explain of each column.
    total = rest[:, own] @ rest[:, own]
    sizes = np.einsum("ij,ij->j", rest, rest)
    while len(picks) < _MAX_PICKS and (left := rest[:, own] @ rest[:, own]) > 1e-22 * total:
        norms = np.einsum("ij,ij->j", rest, rest) if picks else sizes
        gains = np.where(usable & (norms > 1e-20 * sizes), (rest[:, own] @ rest) ** 2 / np.maximum(norms, 1e-300), 0)
        pick = int(gains.argmax())
        if gains[pick] < _MIN_GAIN * left:
            break
        picks.append(pick)
        filled = ~gaps[:, pick]
        if filled.sum() < MIN_SUPPORT:
            return [], cells
        if filled.all():
            rest = rest - np.outer(rest[:, pick], rest[:, pick] @ rest / norms[pick])
        else:
            cells, gaps = cells[filled], gaps[filled]
            basis = np.linalg.qr(np.column_stack([np.ones(len(cells)), cells[:, picks]]))[0]
            rest = cells - basis @ (basis.T @ cells)
    return (picks if rest[:, own] @ rest[:, own] <= _MAX_LEFT * total else []), cells


def least_squares(terms: Array, target: Array) -> tuple[Array, Array]:
    """The weights of the terms, and how far each may be off."""
    terms, target = terms - terms.mean(axis=0), target - target.mean()
    sizes = np.maximum(np.linalg.norm(terms, axis=0), 1 / HUGE)
    inverse = np.linalg.pinv(terms / sizes) / sizes[:, None]
    weights = inverse @ target
    noise = max((target - terms @ weights).std(), 1e-13 * target.std())
    return weights, 4 * noise * np.linalg.norm(inverse, axis=1)
