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

MAX_REAL_ROWS = 50_000
# The fakes that teach a set of trees: so many, and so many more for each real row.
BASE_FAKES = 25_000
FAKES_PER_REAL = 2
LEAST_FAKES = 2000
# The critic may reject rows until a kept one costs this much work, or this much for each pair of columns if that is
# more; but it may always keep as few as the second of the limits, and never fewer than the first.
ROW_SECONDS = 7e-6
PAIR_SECONDS = 4e-8
TREE_ROW_SECONDS = 2.5e-10
ACCEPTANCE_LIMITS = (0.15, 0.6)
RAKED_FAKES = 100_000
RAKED_BINS = 32
ROWS_PER_RAKED_BIN = 60
RAKING_SWEEPS = 4
# Many small trees mend the most for what they memorise.
N_LEAVES = 16
MAX_TREES = 600
TREES_AT_ONCE = 25
RATE = 0.1
# A fit of this many seconds affords the usual trees and fakes, and a longer one up to a few times as many.
# It may make sampling as many times dearer, too.
USUAL_SECONDS = 30
MAX_EFFORT = 4
# Trees that validation would weigh by w get this many times that, since the mean of two sets of them errs less.
SHARPNESS = 1.7
WEIGHT_LIMITS = (0.15, 1.3)
# By how much, for each column, the log odds of training rows may exceed those of unseen rows; or, if that is more,
# by which share of what those exceed the fakes'.
GAP_PER_COLUMN = 0.025
GAP_SHARE = 1 / 3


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


@dataclass(frozen=True)
class Trial:
    """Trees that validation bore out, the weight that it gave them, and how many fake rows taught them."""

    trees: State
    weight: float
    n_fakes: int


def try_critic(space: Space, rows: Rows, sampler: Sampler, budget: Budget, seed: int) -> Trial | None:
    """Teach trees to tell real rows from the sampler's, and see whether they tell the validation rows too."""
    assert rows.validation is not None
    rng, making = stream(seed, "critic"), sampler.row_seconds() + 2e-8 * len(space)
    wanted = _effort(budget) * (BASE_FAKES + FAKES_PER_REAL * min(len(rows), MAX_REAL_ROWS))
    n_fakes = int(min(wanted, budget.left / (making + MAX_TREES / 2 * _tree_seconds(space))))
    if n_fakes < LEAST_FAKES:
        return None
    real = space.bins(rows.some(min(MAX_REAL_ROWS, n_fakes), rng))
    unseen = space.bins(rows.validation.some(MAX_REAL_ROWS, rng))
    tested, taught = np.split(space.bins(sampler.sample(n_fakes, derive(seed, "fake"))), [n_fakes // 6])
    budget.spend(n_fakes * making)
    trees = _teach(space, real, taught, int(_effort(budget) * MAX_TREES), budget, derive(seed, "trees"))
    n_trees, weight = _cut(trees, (real, unseen, tested), GAP_PER_COLUMN * len(space))
    return Trial(_some(trees, slice(n_trees)), weight, n_fakes) if weight > WEIGHT_LIMITS[0] else None


def finish_critic(space: Space, rows: Rows, sampler: Sampler, trial: Trial, budget: Budget, seed: int) -> Critic:
    """Average the trial's trees with as many that have learnt all the rows and fresh fakes, and rake the result."""
    fake = space.bins(sampler.sample(trial.n_fakes, derive(seed, "more")))
    budget.spend(len(fake) * (sampler.row_seconds() + 2e-8 * len(space)))
    real = space.bins(rows.some(min(MAX_REAL_ROWS, len(fake)), stream(seed, "more")))
    n_first = len(trial.trees["values"])
    more = _teach(space, real, fake, n_first, budget.part(0.8 * budget.left), derive(seed, "more trees"))
    trees = {key: np.concatenate([trial.trees[key], more[key]]) for key in more}
    trees["values"] *= trial.weight * n_first / len(trees["values"])
    return _raked(space, rows, sampler, trees, min(trial.n_fakes, RAKED_FAKES), budget, seed)


def _effort(budget: Budget) -> float:
    return float(np.clip(budget.horizon / USUAL_SECONDS, 1, MAX_EFFORT))


def _tree_seconds(space: Space) -> float:
    """The work of one tree for one row."""
    return CELL_SECONDS * (12 + 0.25 * len(space))


def _teach(space: Space, real: Array, fake: Array, max_trees: int, budget: Budget, seed: int) -> State:
    n_trees = min(int(budget.left / (_tree_seconds(space) * (len(real) + len(fake)))), max_trees)
    rate = RATE / np.sqrt(max(n_trees / MAX_TREES, 1))
    settings = Boosting(max(n_trees, 0), seed, n_leaves=N_LEAVES, rate=rate, feature_share=0.3)
    trees, _, work = classify((real, fake), None, settings)
    budget.spend(work)
    return trees


def _some(trees: State, part: slice) -> State:
    return {key: array[part] for key, array in trees.items()}


def _cut(trees: State, rows: tuple[Array, Array, Array], max_gap: float) -> tuple[int, float]:
    """How many trees to keep, and their weight, given training, validation and fake rows.

    The first trees mend the most for what they memorise, so a limit on that cuts the last ones, and not the weight.
    """
    seen, unseen, fake = odds = [np.zeros(len(bins)) for bins in rows]
    kept = 0, 0.0
    for start in range(0, len(trees["values"]), TREES_AT_ONCE):
        for sums, bins in zip(odds, rows, strict=True):
            sums += predict(_some(trees, slice(start, start + TREES_AT_ONCE)), bins)
        weight = _weight(unseen, fake)
        gap, distance = weight * (seen.mean() - unseen.mean()), weight * (unseen.mean() - fake.mean())
        if gap > max(max_gap, GAP_SHARE * distance):
            break
        kept = start + TREES_AT_ONCE, weight
    return kept


def _weight(real: Array, fake: Array) -> float:
    """The factor for log odds, from those of rows that did not teach them.

    Between normal odds the best factor is the distance of the means over the variance. A distance within two standard
    errors counts as none, and any other loses one.
    """
    variance = (real.var() + fake.var()) / 2 + 1e-12
    distance, error = real.mean() - fake.mean(), np.sqrt(variance * (1 / len(real) + 1 / len(fake)))
    return min(SHARPNESS * (distance - error) / variance, WEIGHT_LIMITS[1]) if distance > 2 * error else 0.0


def _raked(space: Space, rows: Rows, sampler: Sampler, trees: State, n_fakes: int, budget: Budget, seed: int) -> Critic:
    """Rake the kept rows to the real marginals, and set the level at which enough rows are kept."""
    fake = space.bins(sampler.sample(n_fakes, derive(seed, "raked")))
    some = rows.at_most(2 * MAX_REAL_ROWS, stream(seed, "raked"))
    real = space.bins(some.values)
    groups = [_groups(real[:, j], space.n_levels[j] > 0, space.min_count) for j in range(len(space))]
    fake_groups = [group[column] for group, column in zip(groups, fake.T, strict=True)]
    wanted = [
        np.bincount(group[column], some.weights) / some.weights.sum()
        for group, column in zip(groups, real.T, strict=True)
    ]
    odds = np.exp(np.clip(predict(trees, fake), -20, 20), dtype=float)
    row_seconds = sampler.row_seconds() + 1.5e-8 * len(space) + TREE_ROW_SECONDS * len(trees["values"])
    affordable = max(ROW_SECONDS, PAIR_SECONDS * len(space) ** 2) * _effort(budget)
    least_acceptance = float(np.clip(row_seconds / affordable, *ACCEPTANCE_LIMITS))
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
    if np.minimum(odds, 1).mean() < least_acceptance:
        ceiling = _ceiling(odds, least_acceptance)
        odds, level = odds / ceiling, level - np.log(ceiling)
    budget.spend(n_fakes * (sampler.row_seconds() + len(space) * (2e-8 + 6e-9 * RAKING_SWEEPS)))
    offsets[0] += level
    return Critic(trees, offsets.astype(np.float32), float(np.minimum(odds, 1).mean()))


def _groups(bins: Array, is_category: bool, min_count: int) -> Array:
    """Joins neighbouring bins into groups with enough real rows to say what share they should have."""
    counts = np.bincount(bins, minlength=256)
    is_discrete = is_category or np.count_nonzero(counts) <= RAKED_BINS
    least = max(min_count, 5 if is_discrete else max(ROWS_PER_RAKED_BIN, len(bins) / RAKED_BINS))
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
