"""A critic that keeps the mixture's rows in proportion to their odds of being real."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bird.budget import Budget
from bird.encoded import Array, State
from bird.generators import Rows
from bird.mixture.reward import Sampler
from bird.seeds import derive, stream
from bird.space import Space
from bird.trees import CELL_SECONDS, Boosting, classify, predict

MAX_REAL_ROWS = 30_000
FAKES_PER_REAL = 4
USUAL_FAKES = 40_000
LEAST_FAKES = 2000
# The critic may reject rows until a kept one costs this much work, or this much for each pair of columns if that is
# more; but it may always keep as few as the second of the limits, and never fewer than the first.
ROW_SECONDS = 7e-6
PAIR_SECONDS = 4e-8
ACCEPTANCE_LIMITS = (0.15, 0.6)
# The validation gain in log loss, times the validation rows, below which the trees may be chance.
LEAST_EVIDENCE = 1.0
RAKED_BINS = 32
ROWS_PER_RAKED_BIN = 60
RAKING_SWEEPS = 4
MAX_TREES = 400
MEMORY_PRICE = 0.08
# Trees that stop early understate their odds.
SHARPNESS = 1.3


@dataclass(frozen=True)
class Critic:
    trees: State
    offsets: Array
    """For each column and bin, log odds that keep the marginals in place. They include the overall level."""
    acceptance: float

    def chances(self, bins: Array) -> Array:
        """The probability of keeping each row."""
        offsets = self.offsets.ravel()[bins + 256 * np.arange(bins.shape[1], dtype=np.int32)].sum(axis=1)
        return np.exp(np.minimum(predict(self.trees, bins) + offsets, 0))


def learn_trees(space: Space, rows: Rows, sampler: Sampler, budget: Budget, seed: int) -> tuple[State, int] | None:
    """Trees that tell real rows from the sampler's, and how many fake rows that took; if validation bears them out."""
    assert rows.validation is not None
    rng, making = stream(seed, "critic"), sampler.row_seconds() + 2e-8 * len(space)
    tree_seconds = CELL_SECONDS * (30 + len(space))  # a row
    wanted = max(FAKES_PER_REAL * min(len(rows), MAX_REAL_ROWS), USUAL_FAKES)
    n_fakes = int(min(wanted, 0.6 * budget.left / (making + 100 * tree_seconds)))
    if n_fakes < LEAST_FAKES:
        return None
    real = space.bins(rows.some(min(MAX_REAL_ROWS, n_fakes), rng))
    unseen = space.bins(rows.validation.some(MAX_REAL_ROWS, rng))
    tested, taught = np.split(space.bins(sampler.sample(n_fakes, derive(seed, "fake"))), [n_fakes // 5])
    budget.spend(n_fakes * making)
    limit = min(int(0.9 * budget.left / (tree_seconds * (len(real) + n_fakes))), MAX_TREES)
    settings = Boosting(limit, derive(seed, "trees"), n_leaves=32, patience=15, rate=0.1, memory_price=MEMORY_PRICE)
    trees, gain, work = classify((real, taught), (unseen, tested), settings)
    budget.spend(work)
    return ({**trees, "values": trees["values"] * SHARPNESS}, n_fakes) if gain * len(unseen) > LEAST_EVIDENCE else None


def balance(
    space: Space, rows: Rows, sampler: Sampler, trees: State, n_fakes: int, budget: Budget, seed: int
) -> Critic:
    """Rake the kept rows to the real marginals, and set the level at which enough rows are kept."""
    fake = space.bins(sampler.sample(n_fakes, derive(seed, "raked")))
    some = rows.at_most(4 * MAX_REAL_ROWS, stream(seed, "raked"))
    real = space.bins(some.values)
    groups = [_groups(real[:, j], space.n_levels[j] > 0) for j in range(len(space))]
    fake_groups = [group[column] for group, column in zip(groups, fake.T, strict=True)]
    wanted = [
        np.bincount(group[column], some.weights) / some.weights.sum()
        for group, column in zip(groups, real.T, strict=True)
    ]
    odds = np.exp(np.clip(predict(trees, fake), -20, 20), dtype=float)
    row_seconds = sampler.row_seconds() + 1.5e-8 * len(space) + 1e-9 * len(trees["values"])
    least_acceptance = float(
        np.clip(row_seconds / max(ROW_SECONDS, PAIR_SECONDS * len(space) ** 2), *ACCEPTANCE_LIMITS)
    )
    offsets, level = np.zeros((len(space), 256)), 0.0
    for _ in range(RAKING_SWEEPS):
        for j, members in enumerate(fake_groups):
            if j % 8 == 0:
                ceiling = _ceiling(odds, least_acceptance)
                odds, level = odds / ceiling, level - np.log(ceiling)
            kept = np.minimum(odds, 1)
            have = np.bincount(members, kept, len(wanted[j])) / kept.sum()
            factors = np.clip((wanted[j] + 5 / n_fakes) / (have + 5 / n_fakes), 0.5, 2)
            odds *= factors[members]
            offsets[j] += np.log(factors)[groups[j]]
    budget.spend(n_fakes * (sampler.row_seconds() + len(space) * (2e-8 + 6e-9 * RAKING_SWEEPS)))
    offsets[0] += level
    return Critic(trees, offsets.astype(np.float32), float(np.minimum(odds, 1).mean()))


def _groups(bins: Array, is_category: bool) -> Array:
    """Joins neighbouring bins into groups with enough real rows to say what share they should have."""
    counts = np.bincount(bins, minlength=256)
    is_discrete = is_category or np.count_nonzero(counts) <= RAKED_BINS
    least = 5 if is_discrete else max(ROWS_PER_RAKED_BIN, len(bins) / RAKED_BINS)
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
