"""The `gmm` generator: an average of Gaussian mixtures on normal scores."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

import numpy as np

from bird.budget import Budget
from bird.encoded import Array, Evidence, State, checking_state
from bird.generators.gmm.density import ColumnRoles, Components
from bird.generators.gmm.given import Conditioner
from bird.generators.protocol import Generator, Rows, draw_by_weight
from bird.seeds import stream
from bird.space import Space

SIZES = (1, 2, 4, 7, 12, 20, 32, 50, 80)
N_MEMBERS = 8
EM_STEPS = 12
MAX_ROWS = 20_000
ROWS_PER_COMPONENT = 20
PRIOR_ROWS_PER_COLUMN = 0.5
TABLE_PRIOR_ROWS = 2.0


@dataclass(frozen=True)
class _Member:
    size: int
    components: Components
    score: float


class GaussianMixture(Generator):
    """Tries ever more components until the validation likelihood falls, then averages several fits of the best size.

    Covariances shrink towards the one that the components share, and tables towards the marginal.
    """

    name = "gmm"
    _conditioner: Conditioner | None

    def start(self, space: Space, seed: int) -> None:
        super().start(space, seed)
        self._roles = ColumnRoles(space)
        self._key: object = None
        self._ladder: list[_Member] = []
        self._members: list[Components] = []
        self._n_fits = 0

    def train(self, rows: Rows, budget: Budget) -> bool:
        if rows.key != self._key:
            self._load(rows, budget)
        while len(self._members) < N_MEMBERS and (budget.left > 0 or not self._members):
            if self._is_climbing(budget):
                self._ladder.append(self._fit(SIZES[len(self._ladder)], budget))
                self._members = [self._best().components]
            else:
                self._members.append(self._fit(self._best().size, budget).components)
        self._hold(Components.join(self._members))
        return len(self._members) == N_MEMBERS

    def refit(self, rows: Rows, budget: Budget) -> None:
        self._read(rows, budget)
        for k, member in enumerate(self._members):
            if budget.left > 0:
                self._members[k] = self._improve(member, 3, budget)
        self._hold(Components.join(self._members))

    def sample(self, n: int, seed: int) -> Array:
        return self._components.sample(self._roles, n, stream(seed))

    def sample_given(self, evidence: Evidence, seed: int, effort: int = 1) -> tuple[Array, Array]:
        if self._conditioner is None:
            self._conditioner = Conditioner(self._roles, self._components)
        return self._conditioner.sample(evidence, stream(seed))

    def row_seconds(self) -> float:
        return 4e-8 * len(self.space) + 5e-9 * self._roles.n_cells

    def state(self) -> State:
        return asdict(self._components)

    @checking_state()
    def restore(self, state: State) -> None:
        parts = {name: np.asarray(state[name], float) for name in Components.__dataclass_fields__}
        k, d = len(parts["weights"]), len(self._roles.gaussian)
        if [part.shape for part in parts.values()] != [(k,), (k, d), (k, d, d), (k, self._roles.n_cells)] or not k:
            raise ValueError("the Gaussian mixture's arrays do not match its columns")
        positive = (parts["weights"], parts["shares"], np.diagonal(parts["roots"], axis1=1, axis2=2))
        if not all((np.abs(p) < 1e6).all() for p in parts.values()) or not all((p > 0).all() for p in positive):
            raise ValueError("the Gaussian mixture's numbers are out of range")
        self._hold(Components(**parts))

    def _hold(self, components: Components) -> None:
        self._components = components
        self._conditioner = None

    def _best(self) -> _Member:
        return max(self._ladder, key=lambda member: member.score)

    def _is_climbing(self, budget: Budget) -> bool:
        n_tried = len(self._ladder)
        if n_tried in (0, len(SIZES)) or len(self._members) > 1:
            return n_tried == 0
        size = SIZES[n_tried]
        is_affordable = EM_STEPS * self._step_seconds(size) < budget.horizon / 10
        is_near_best = self._best().size >= SIZES[max(n_tried - 2, 0)]
        return is_affordable and is_near_best and size * ROWS_PER_COMPONENT <= len(self._weights)

    def _step_seconds(self, size: int) -> float:
        d = len(self._roles.gaussian)
        return 1e-4 + size * (3e-5 + len(self._weights) * (1.5e-8 + 2e-9 * d + 5e-11 * (d * d + self._roles.n_cells)))

    def _read(self, rows: Rows, budget: Budget) -> None:
        rng = stream(self.seed, "rows", self._n_fits)
        seen = rows.at_most(int(np.clip(4e5 * budget.horizon / (20 + len(self.space)), 1000, MAX_ROWS)), rng)
        self._key, self._weights = rows.key, (seen.weights / seen.weights.mean()).astype(np.float32)
        self._scores, self._flags = self._roles.split(seen.values, rng)
        unseen = rows.validation.at_most(MAX_ROWS // 5, rng) if rows.validation else None
        self._validation = unseen and (*self._roles.split(unseen.values, rng), unseen.weights)
        budget.spend(1.5e-7 * seen.values.size)

    def _load(self, rows: Rows, budget: Budget) -> None:
        """On other rows the members start again from the best fit. The old scores no longer compare with new ones."""
        self._read(rows, budget)
        if self._ladder:
            best = self._best()
            moved = self._scored(best.size, self._improve(best.components, 3, budget))
            self._ladder = [moved if rung is best else replace(rung, score=-np.inf) for rung in self._ladder]
            self._members = [moved.components]

    def _fit(self, size: int, budget: Budget) -> _Member:
        """EM from a split around random rows."""
        self._n_fits += 1
        rng = stream(self.seed, "fit", self._n_fits)
        points = np.hstack([self._scores, 1.4 * self._flags])
        centres = points[draw_by_weight(self._weights, size, rng)]
        nearest = np.argmax(points @ centres.T - (centres**2).sum(axis=1) / 2, axis=1)
        first = self._maximise(np.eye(size, dtype=np.float32)[nearest])
        components = self._improve(first, EM_STEPS if size > 1 else 0, budget)
        budget.spend(2 * self._step_seconds(size))
        return self._scored(size, components)

    def _scored(self, size: int, components: Components) -> _Member:
        """By the validation likelihood. Without one, the best size is about half the root of the number of rows."""
        if self._validation:
            *unseen, weights = self._validation
            return _Member(size, components, np.logaddexp.reduce(components.log_joint(*unseen), axis=1) @ weights)
        return _Member(size, components, min(size, np.sqrt(len(self._weights)) / 2) - size / 1000)

    def _improve(self, components: Components, n_steps: int, budget: Budget) -> Components:
        for _ in range(n_steps):
            log_joint = components.log_joint(self._scores, self._flags)
            odds = np.exp(np.maximum(log_joint - log_joint.max(axis=1, keepdims=True), -30))
            components = self._maximise(odds / odds.sum(axis=1, keepdims=True))
            budget.spend(self._step_seconds(len(components.weights)))
        return components

    def _maximise(self, memberships: Array) -> Components:
        # A component of very few rows would give them away.
        n_rows = memberships.sum(axis=0)
        memberships = memberships[:, n_rows >= min(self.space.min_count, n_rows.max())] * self._weights[:, None]
        counts, d = memberships.sum(axis=0).astype(float), self._scores.shape[1]
        means = memberships.T @ self._scores / counts[:, None]
        scatter = np.empty((len(counts), d, d))
        for k, column in enumerate(memberships.T):
            near = np.flatnonzero(column > 1e-4 * column.max())
            centred = (self._scores[near] - means[k].astype(np.float32)) * np.sqrt(column[near, None])
            scatter[k] = centred.T @ centred
        shared = scatter.sum(axis=0) / counts.sum()
        shared += np.diag(np.diag(shared) * min(d / counts.sum(), 1) * 0.1 + 1e-5)
        prior = PRIOR_ROWS_PER_COLUMN * d + 1
        roots = np.linalg.cholesky((scatter + prior * shared) / (counts + prior - 1)[:, None, None])
        marginal = self._weights @ self._flags / self._weights.sum() + 1e-12
        shares = (memberships.T @ self._flags + TABLE_PRIOR_ROWS * marginal) / (counts[:, None] + TABLE_PRIOR_ROWS)
        return Components(counts / counts.sum(), means, roots, shares)
