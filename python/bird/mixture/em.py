"""Step 2: refine the clusters and their generators in turn."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from bird.budget import Budget
from bird.encoded import Array
from bird.generators import Rows
from bird.mixture.arm import Arm
from bird.mixture.executor import Executor
from bird.mixture.membership import SIMILARITIES, memberships
from bird.mixture.recipe import Recipe
from bird.seeds import derive, stream
from bird.space import Space

# A cluster with fewer rows than this could only memorise them.
LEAST_ROWS = 10
LEAST_MEMBERSHIP = 0.01


@dataclass
class Clusters:
    """One arm for each cluster, with the clusters' weights."""

    arms: list[Arm]
    weights: Array
    space: Space
    recipe: Recipe
    seed: int

    def __post_init__(self) -> None:
        self.history: list[Array] = [self.weights]

    def memberships(self, values: Array, budget: Budget) -> Array:
        """The E step."""
        n_samples, seed = 3 * self.recipe.membership_samples // 2, derive(self.seed, len(self.history))
        samples = [self.space.embed(arm.sample(n_samples, derive(seed, k))) for k, arm in enumerate(self.arms)]
        points = self.space.embed(values)
        pairs = n_samples * len(samples) * (len(points) + n_samples * len(samples))
        sampling = n_samples * sum(arm.row_seconds() for arm in self.arms)
        budget.spend(0.01 + sampling + 3e-8 * values.size + pairs * (2e-10 + 1e-11 * points.shape[1]))
        return memberships(SIMILARITIES[self.recipe.similarity](points, samples), self.weights)

    def refine(self, rows: Rows, labels: Array, budget: Budget, executor: Executor) -> None:
        """One round: memberships, then weights, then a slice of training on rows drawn by membership."""
        rng = stream(self.seed, "round", len(self.history))
        if self.recipe.similarity == "fixed":
            regions = [rows.where(labels == k) for k in range(len(self.arms))]
        else:
            some = rows.at_most(self.recipe.round_rows, rng)
            unseen = rows.validation or Rows.of(rows.values[:0])
            shares = self.memberships(np.vstack([some.values, unseen.values]), budget)
            self.weights = some.weights @ shares[: len(some)] / some.weights.sum()
            shares = _softened(shares, self.weights, self.recipe.softness)
            if self.recipe.members == "drawn":
                shares = np.eye(len(self.arms))[_draw_members(shares, rng)]
            regions = [_weighted(some, own[: len(some)], _weighted(unseen, own[len(some) :])) for own in shares.T]
        self.history.append(self.weights)
        ready = [k for k, region in enumerate(regions) if len(region) >= LEAST_ROWS]
        jobs = [partial(_train, self.arms[k], regions[k]) for k in ready]
        for k, arm in zip(ready, executor.run(jobs, np.sqrt(self.weights[ready]), budget), strict=True):
            self.arms[k] = arm

    @property
    def is_sound(self) -> bool:
        return not any(arm.failure for arm in self.arms)


def _softened(shares: Array, weights: Array, softness: float) -> Array:
    """Memberships moved towards the clusters' weights, which leaves each cluster as many rows as it had."""
    pull = softness * len(weights)
    return (shares + pull * weights) / (1 + pull)


def _draw_members(shares: Array, rng: np.random.Generator) -> Array:
    """A cluster for each row, so that each generator's minibatches hold rows in proportion to their memberships."""
    return (np.cumsum(shares, axis=1)[:, :-1] <= rng.random((len(shares), 1))).sum(axis=1)


def _weighted(rows: Rows, shares: Array, validation: Rows | None = None) -> Rows:
    """A row's weight scales its part in each step, which is how a membership can act as a step size."""
    return Rows(rows.values, rows.weights * shares).where(shares >= LEAST_MEMBERSHIP, validation)


def _train(arm: Arm, rows: Rows, budget: Budget) -> Arm:
    arm.train(rows, budget)
    if not arm.failure:
        with arm.guarded():
            arm.sample(16, 0)
    return arm
