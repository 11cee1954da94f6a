"""The `chain` generator: each column given those before it, by boosted trees on top of a small network."""

from __future__ import annotations

import numpy as np

from bird.budget import Budget
from bird.encoded import Array, Evidence, State, checking_state
from bird.generators.chain.plan import ORDERS, plan_links
from bird.generators.chain.strand import BLOCK, Strand
from bird.generators.protocol import Generator, Rows, deal
from bird.seeds import derive, stream
from bird.space import Space
from bird.trees import Detector

DETECTOR_ROWS = 4000
# A strand whose AUC is above the best one's by this much, plus twice the noise, gets 1 / e of its weight.
AUC_SCALE = 0.04
LEAST_WEIGHT = 0.1
# A column whose marginal is off by this many times the usual error, and as many times what chance would give.
DRIFT = 2.5
# A strand with a column this far off after its first steps is given up, a few times at most.
GROSS_DRIFT = 6
MAX_RESTARTS = 3


class Chain(Generator):
    """An average of up to `n_strands` chains, each in another order of the columns.

    No order is best on every table, and their errors partly cancel. They train one after another while the budget
    lasts, and are weighted by how hard they are to detect: the likelihood cannot see small errors that add up along a
    chain. Columns that drifted in that way come early in the next strands.

    `n_hidden` is the width of the networks, a multiple of 16.
    Both settings grow with the budget unless they are given.
    """

    name = "chain"

    def __init__(self, n_strands: int | None = None, n_hidden: int | None = None) -> None:
        self.n_strands, self.n_hidden = n_strands, n_hidden

    def start(self, space: Space, seed: int) -> None:
        super().start(space, seed)
        self._strands: list[Strand] = []
        self._weights = np.ones(1)
        self._key: object = None
        self._seconds = 0.0
        self._n_wanted = 0
        self._detector: Detector | None = None
        self._early: list[int] = []
        self._n_restarts = 0
        self._is_vetted = True

    def train(self, rows: Rows, budget: Budget) -> bool:
        if rows.key != self._key:
            self._begin(rows, budget)
        before = budget.spent
        while len(self._aucs) < self._n_wanted:
            if len(self._aucs) == len(self._strands):
                usual = (self._seconds + budget.spent - before) / max(len(self._strands), 1)
                if self._strands and budget.left < (0.5 * usual if budget.closing else 0):
                    break
                self._add_strand(rows, budget)
            if not self._is_vetted and self._strands[-1].warm_up(rows, budget) and self._gives_up(budget):
                self._add_strand(rows, budget)
                self._catch_up(rows, budget)
                continue
            self._strands[-1].train(rows, budget)
            if not (self._strands[-1].is_done or (budget.closing and self._aucs)):
                break
            self._judge(self._strands[-1], budget)
        self._seconds += budget.spent - before
        self._weights = np.eye(len(self._strands))[0]
        if self._detector and self._aucs:
            odds = np.exp((min(self._aucs) - np.array(self._aucs)) / (AUC_SCALE + 2 * self._detector.noise))
            self._weights[: len(odds)] = odds * (odds > LEAST_WEIGHT) / odds[odds > LEAST_WEIGHT].sum()
        return len(self._aucs) == self._n_wanted

    def refit(self, rows: Rows, budget: Budget) -> None:
        order = np.argsort(-self._weights)[: np.count_nonzero(self._weights)]
        for place, k in enumerate(order):
            self._strands[k].refit(
                rows, budget.part(budget.left * self._weights[k] / self._weights[order[place:]].sum())
            )

    def sample(self, n: int, seed: int) -> Array:
        rows = np.empty((n, len(self.space)))
        for k, mine in deal(n, self._weights, stream(seed, "strands")):
            rows[mine] = self._strands[k].core.sample(len(mine), derive(seed, k))
        return rows

    def sample_given(self, evidence: Evidence, seed: int, effort: int = 1) -> tuple[Array, Array]:
        n_particles = 1 << min(effort, BLOCK).bit_length() - 1
        rows, log_weights = np.empty(evidence.low.shape), np.empty(len(evidence))
        for k, mine in deal(len(evidence), self._weights_given(evidence), stream(seed, "strands")):
            low, high, core = evidence.low[mine], evidence.high[mine], self._strands[k].core
            rows[mine], log_weights[mine] = core.sample_given(low, high, n_particles, derive(seed, k))
        return rows, log_weights

    def row_seconds(self) -> float:
        return float(self._weights @ [strand.row_seconds() for strand in self._strands])

    def state(self) -> State:
        pairs = zip(self._strands, self._weights, strict=True)
        return {"strands": [strand.links if weight else None for strand, weight in pairs], "weights": self._weights}

    @checking_state()
    def restore(self, state: State) -> None:
        self._strands = [Strand(self.space, links or []) for links in state["strands"]]
        self._weights = np.asarray(state["weights"], float)
        if self._weights.shape != (len(self._strands),) or not (self._weights.min() >= 0 < self._weights.sum() < 2):
            raise ValueError("the chain's weights do not match its strands")
        for k in np.flatnonzero(self._weights):
            _ = self._strands[k].core  # checks the links

    def _weights_given(self, evidence: Evidence) -> Array:
        """Each strand is a whole model, and one that meets the bounded columns early has far more even weights.

        So strands that draw many more free columns before the last bounded one than the best does are left out.
        """
        is_free = np.asarray(np.isinf(evidence.low[:256]).all(axis=0))
        orders = [[link["column"] for link in strand.links] for strand in self._strands]
        n_before = np.array([(np.cumsum(is_free[order]) * ~is_free[order]).max(initial=0) for order in orders])
        return self._weights * (n_before <= 1.5 * n_before[self._weights > 0].min() + 1)

    def _begin(self, rows: Rows, budget: Budget) -> None:
        self._key, self._n_wanted, self._detector, self._is_vetted = rows.key, 1, None, True
        self._aucs: list[float] = []
        if self._strands:  # rows that keep changing, as in EM, leave no time for more than the best strand
            self._strands = [self._strands[int(self._weights.argmax())]]
        elif rows.validation and len(self.space) > 1 and self.n_strands != 1:
            self._n_wanted = self.n_strands or int(np.clip(budget.horizon / 3, 6, 20))
            rng = stream(self.seed, "detector")
            seen, unseen = rows.some(DETECTOR_ROWS, rng), rows.validation.some(DETECTOR_ROWS // 2, rng)
            self._detector = Detector(self.space, seen, unseen, self.seed)

    def _judge(self, strand: Strand, budget: Budget) -> None:
        if self._detector is None:
            self._aucs.append(0.5)
            return
        fakes = self._fakes(strand, self._detector.n_fakes, budget)
        self._aucs.append(self._detector.auc(fakes, budget))
        self._note_drift(self._detector.marginal_errors(fakes), DRIFT)

    def _gives_up(self, budget: Budget) -> bool:
        """Drop the newest strand if it has gone astray in a column that can yet be moved forward."""
        assert self._detector is not None
        self._is_vetted = True
        if budget.closing and budget.left < budget.seconds / 2:
            return False
        errors = self._detector.marginal_errors(self._fakes(self._strands[-1], DETECTOR_ROWS // 2, budget))
        if not self._note_drift(errors, GROSS_DRIFT):
            return False
        self._strands.pop()
        self._n_restarts += 1
        return True

    def _catch_up(self, rows: Rows, budget: Budget) -> None:
        """Warm up a strand that starts again even if the slice is over, or the race would judge it untrained."""
        if budget.left <= 0:
            extra = Budget(budget.horizon / 12, wall=budget.wall, horizon=budget.horizon)
            self._strands[-1].warm_up(rows, extra)
            budget.spend(extra.spent)

    def _fakes(self, strand: Strand, n: int, budget: Budget) -> Array:
        budget.spend(n * (strand.row_seconds() + 1.5e-8 * len(self.space)))
        return self.space.bins(strand.core.sample(n, self.seed))

    def _note_drift(self, errors: Array, limit: float) -> bool:
        """Mark the columns that drifted as early ones, and return whether any is new."""
        drifted = np.argsort(-errors)[: np.sum(errors > limit * max(np.median(errors), 1))].tolist()
        new = [j for j in drifted if j not in self._early]
        self._early += new
        return bool(new)

    def _add_strand(self, rows: Rows, budget: Budget) -> None:
        seed, order = derive(self.seed, len(self._strands)), ORDERS[len(self._strands) % len(ORDERS)]
        n_hidden = self.n_hidden or (32 if len(rows) < 1500 else 64 if len(rows) < 4000 or budget.horizon < 40 else 128)
        planning = Budget(budget.horizon / 6, wall=budget.wall)  # may outlast the slice: the plan is made only once
        labels_last, rng = len(self._strands) % 2 == 1, stream(seed, "plan")
        links = plan_links(self.space, rows, order, self._early, labels_last, n_hidden, planning, rng)
        budget.spend(planning.spent)
        self._strands.append(Strand(self.space, links, seed))
        self._is_vetted = self._detector is None or self._n_restarts == MAX_RESTARTS or len(rows) < DETECTOR_ROWS // 4
