"""Put a category's levels in an order in which neighbours behave alike, so that a range of levels means something."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_matrix

from bird.encoded import Array

SORTED_AT_ONCE = 16


def order_levels(codes: Array, n_levels: int, context: Array) -> Array:
    """The codes by rank. `context` describes each row by the other columns, centred."""
    if n_levels <= 2 or context.shape[1] == 0:
        return np.arange(n_levels)
    rows = csr_matrix((np.ones(len(codes), np.float32), (codes, np.arange(len(codes)))), (n_levels, len(codes)))
    centres = (rows @ context) / (np.bincount(codes, minlength=n_levels)[:, None] + 2)
    return _bisect(np.arange(n_levels), centres)


def _bisect(levels: Array, centres: Array) -> Array:
    """Sort along the first principal direction, then sort each half along its own."""
    spread = centres[levels] - centres[levels].mean(axis=0)
    position = spread @ spread[np.abs(spread).sum(axis=1).argmax()]
    for _ in range(8):
        position = spread @ (spread.T @ position)
        position /= np.abs(position).max() + 1e-30
    levels = levels[np.argsort(position, kind="stable")]
    if len(levels) <= SORTED_AT_ONCE:
        return levels
    return np.concatenate([_bisect(half, centres) for half in np.split(levels, [len(levels) // 2])])
