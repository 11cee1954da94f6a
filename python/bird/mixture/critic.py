"""A critic that keeps the mixture's rows in proportion to their odds of being real."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from bird import _core, threads
from bird.budget import Budget
from bird.encoded import Array, State
from bird.generators import Rows
from bird.mixture.raking import rake
from bird.mixture.reward import Sampler
from bird.seeds import derive, stream
from bird.space import Space
from bird.trees import CELL_SECONDS, Boosting, classify, predict

N_FOLDS = 4
MAX_REAL_ROWS = 50_000
# The fakes that teach a set of trees: so many, and so many more for each real row.
BASE_FAKES = 20_000
FAKES_PER_REAL = 2
MAX_FAKES_PER_REAL = 20
LEAST_FAKES = 2000
TESTED_FAKES = 5000
# Many small trees mend the most for what they memorise. A tree has a leaf for each so many roots of the rows.
ROOTS_PER_LEAF = 7
LEAF_LIMITS = (4, 16)
USUAL_TREES = 300
USUAL_RATE, MAX_RATE = 0.3, 0.5
N_CUTS = 16
# A fit of this many seconds affords the usual trees and fakes, and a longer one up to a few times as many.
# It may make sampling as many times dearer, too.
USUAL_SECONDS = 30
MAX_EFFORT = 4
# Trees that unseen rows would weigh by w get this many times that: the mean of the sets errs less than one does, and
# the generators have already fitted those rows.
SHARPNESS = 2.0
WEIGHT_LIMITS = (0.12, 0.88)
# By how much, for each column, the log odds of the real rows may exceed those of unseen rows; or, if that is more,
# by which share of what those exceed the fakes'.
GAP_PER_COLUMN = 0.02
GAP_SHARE = 1 / 3
# The critic may reject rows until a kept one costs this much work, or this much for each pair of columns if that is
# more; but it may always keep as few as the second of the limits, and never fewer than the first.
ROW_SECONDS = 7e-6
PAIR_SECONDS = 3e-8
LEAF_ROW_SECONDS = 1.5e-11
ACCEPTANCE_LIMITS = (0.15, 0.6)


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


def fit_critic(space: Space, rows: Rows, places: Array, sampler: Sampler, budget: Budget, seed: int) -> Critic | None:
    """Teach a set of trees for each fold of the rows, on the other folds. Average them if the folds bear them out.

    `places` puts each row at random between 0 and 1, and the rows of one person together.
    """
    effort = float(np.clip(budget.horizon / USUAL_SECONDS, 1, MAX_EFFORT))
    n_real, making = min(len(rows), MAX_REAL_ROWS), sampler.row_seconds() + 2e-8 * len(space)
    wanted = min(effort * (BASE_FAKES + FAKES_PER_REAL * n_real), MAX_FAKES_PER_REAL * n_real)
    n_fakes = int(min(wanted, budget.left / (3 * making + 1.5 * USUAL_TREES * _round_seconds(space, 0.5, 1))))
    if n_fakes < LEAST_FAKES:
        return None
    picks = rows.draw(min(n_real, n_fakes), stream(seed, "critic"))
    real, folds = space.bins(rows.values[picks]), (places[picks] * N_FOLDS).astype(int)

    def fakes(n: int, purpose: int) -> Array:
        budget.spend(n * making)
        return space.bins(sampler.sample(n, derive(seed, "fakes", purpose)))

    fresh, taught = fakes(n_fakes, 0), [fakes(n_fakes, 1), fakes(n_fakes, 2)]
    sets = _teach(space, real, folds, taught, int(effort * USUAL_TREES), budget.part(0.75 * budget.left), seed)
    n_trees, weight = _cut(sets, real, folds, fresh[:TESTED_FAKES], GAP_PER_COLUMN * len(space))
    if weight < WEIGHT_LIMITS[0]:
        return None
    trees = {key: np.concatenate([trees[key][:n_trees] for trees in sets]) for key in sets[0]}
    trees["values"] *= weight / N_FOLDS
    row_seconds = making + LEAF_ROW_SECONDS * trees["values"].size
    affordable = max(ROW_SECONDS, PAIR_SECONDS * len(space) ** 2) * effort
    least_acceptance = float(np.clip(row_seconds / affordable, *ACCEPTANCE_LIMITS))
    return Critic(trees, *rake(space, rows, fresh, predict(trees, fresh), least_acceptance, budget, seed))


def _round_seconds(space: Space, n_real: float, n_fakes: float) -> float:
    """The work of adding a tree to every set."""
    return N_FOLDS * CELL_SECONDS * (4 * n_fakes + n_real * (12 + 1.5 * len(space)))


def _teach(
    space: Space, real: Array, folds: Array, fakes: Sequence[Array], max_trees: int, budget: Budget, seed: int
) -> list[State]:
    affordable = max(budget.left, 0) / _round_seconds(space, len(real), len(fakes[0]))
    n_trees = int(np.clip(affordable, 1, max_trees))
    n_turns = -(-N_FOLDS // _core.thread_count())

    def teach(fold: int) -> tuple[State, float]:
        settings = Boosting(
            n_trees,
            derive(seed, "trees", fold),
            n_leaves=int(np.clip(2 ** np.rint(np.log2(np.sqrt(len(real)) / ROOTS_PER_LEAF)), *LEAF_LIMITS)),
            rate=min(USUAL_RATE * np.sqrt(USUAL_TREES / n_trees), MAX_RATE),
            feature_share=0.5,
            sure_gradient=0.3,
            max_seconds=seconds,
        )
        return classify(real[folds != fold], fakes[fold % len(fakes)], settings)

    seconds = budget.left / n_turns if budget.wall else np.inf
    sets, work = zip(*threads.side_by_side([partial(teach, fold) for fold in range(N_FOLDS)]), strict=True)
    budget.spend(sum(work))
    return list(sets)


def _cut(sets: Sequence[State], real: Array, folds: Array, fakes: Array, max_gap: float) -> tuple[int, float]:
    """How many trees of each set to keep, and their weight.

    The first trees mend the most for what they memorise, so a limit on that cuts the last ones, and not the weight.
    """
    bins, is_unseen = np.vstack([real, fakes]), folds == np.arange(N_FOLDS)[:, None]
    odds, kept = np.zeros((N_FOLDS, len(bins))), (0, 0.0)
    n_trees = min(len(trees["values"]) for trees in sets)
    for start, stop in pairwise(np.unique(n_trees * np.arange(N_CUTS + 1) ** 2 // N_CUTS**2).tolist()):
        odds += [predict({key: array[start:stop] for key, array in trees.items()}, bins) for trees in sets]
        of_real, of_fakes = np.split(odds - odds[:, len(real) :].mean(axis=1, keepdims=True), [len(real)], axis=1)
        unseen = of_real[is_unseen]
        weight = _weight(unseen, of_fakes)
        if weight * (of_real.mean() - unseen.mean()) > max(max_gap, GAP_SHARE * weight * unseen.mean()):
            break
        kept = stop, weight
    return kept


def _weight(unseen: Array, fakes: Array) -> float:
    """The factor for log odds, from those of real rows that did not teach them, and of fakes, whose mean is 0.

    Between normal odds the best factor is the distance of the means over the variance. A distance within its standard
    error counts as none.
    """
    variance = (unseen.var() + fakes.var()) / 2 + 1e-12
    error = np.sqrt(variance * (1 / len(unseen) + 1 / fakes.shape[1]))
    return min(SHARPNESS * unseen.mean() / variance, WEIGHT_LIMITS[1]) if unseen.mean() > error else 0.0
