"""From a critic's odds to chances of keeping rows that leave each column's shares in place."""

from __future__ import annotations

import numpy as np

from bird.budget import Budget
from bird.encoded import Array
from bird.generators import Rows
from bird.seeds import stream
from bird.space import Space

MAX_ROWS = 100_000
N_GROUPS = 32
ROWS_PER_GROUP = 60
N_SWEEPS = 4
COLUMNS_PER_LEVELLING = 8


def rake(
    space: Space, rows: Rows, fakes: Array, log_odds: Array, least_acceptance: float, budget: Budget, seed: int
) -> tuple[Array, float]:
    """Log odds to add for each column and bin, so that the binned `fakes` that are kept have the rows' marginals.

    They include a level at which enough rows are kept. Returns them with the share that is.
    """
    some = rows.at_most(MAX_ROWS, stream(seed, "raked"))
    real = space.bins(some.values)
    groups = [_groups(real[:, j], space.n_levels[j] > 0, space.min_count) for j in range(len(space))]
    members = [group[column] for group, column in zip(groups, fakes.T, strict=True)]
    shares = some.weights / some.weights.sum()
    wanted = [np.bincount(group[column], shares) for group, column in zip(groups, real.T, strict=True)]
    odds, offsets = np.exp(np.clip(log_odds, -20, 20), dtype=float), np.zeros((len(space), 256))

    def level() -> None:
        ceiling = _ceiling(odds, least_acceptance)
        odds[:] /= ceiling
        offsets[0] -= np.log(ceiling)

    for j in N_SWEEPS * list(range(len(space))):
        if j % COLUMNS_PER_LEVELLING == 0:
            level()
        kept = np.minimum(odds, 1)
        have = np.bincount(members[j], kept, len(wanted[j])) / kept.sum()
        factors = np.clip((wanted[j] + 5 / len(fakes)) / (have + 5 / len(fakes)), 0.5, 2)
        odds *= factors[members[j]]
        offsets[j] += np.log(factors)[groups[j]]
    if np.minimum(odds, 1).mean() < least_acceptance:
        level()
    budget.spend(6e-9 * N_SWEEPS * fakes.size)
    return offsets.astype(np.float32), float(np.minimum(odds, 1).mean())


def _groups(bins: Array, is_category: bool, min_count: int) -> Array:
    """Joins neighbouring bins into groups with enough real rows to say what share they should have."""
    counts = np.bincount(bins, minlength=256)
    is_discrete = is_category or np.count_nonzero(counts) <= N_GROUPS
    least = max(min_count, 5 if is_discrete else max(ROWS_PER_GROUP, len(bins) / N_GROUPS))
    groups, group, filled, left = np.zeros(256, np.intp), 0, 0, len(bins)
    for k, count in enumerate(counts.tolist()):
        if (filled >= least or (filled and k == 1)) and count and left >= least:
            group, filled = group + 1, 0
        groups[k], filled, left = group, filled + count, left - count
    return groups


def _ceiling(odds: Array, least_acceptance: float) -> float:
    """The odds from which every row is kept: no higher than needed, or than leaves `least_acceptance`."""
    odds = np.sort(odds[:8000])
    acceptance = (np.cumsum(odds) / odds + np.arange(len(odds))[::-1]) / len(odds)
    return float(odds[min(np.sum(acceptance > least_acceptance), int(0.99 * len(odds)))])
