"""The most likely values of hidden cells, from networks that have learnt the model's own rows.

`cpp/core/predictor.hpp` describes them. They see no real row, and so reveal nothing that the mixture does not.
"""

from __future__ import annotations

import numpy as np

from bird import _core
from bird.budget import Budget
from bird.encoded import Array, Evidence, State
from bird.mixture.mixture import Mixture
from bird.seeds import derive
from bird.space import EDGE, Space

SMOOTH, STEPS, LABELS = range(3)
MAX_FIELDS = 128
MAX_CELLS = 4_000_000
# A number with up to this many values is predicted as one of them.
FEW_VALUES = 12
MAX_LABELS = 64
# A column with more labels tells the mixture much that the networks cannot read. They then give only labels this sure.
SURE = 0.9
# A number's value gets a flag from this share of the rows up, and a label from this many rows.
FLAGGED_SHARE = 0.05
FLAGGED_ROWS = 5
TENTS = 80
RIDGE = 3e-3
PLANNED_ROWS = 4000
# Of the work, what goes to drawing the rows.
ROWS_SHARE = 0.25
# With less than this, particles guess better.
LEAST_ROWS = 2000
LEAST_STEPS = 500
# The widest networks are taken that can afford this many steps.
ENOUGH_STEPS = 6000
WIDTHS = (128, 96, 64, 48, 32)


class Predictor:
    def __init__(self, space: Space, state: State) -> None:
        self.space, self.state = space, state
        self._core = _core.Predictor(state)
        self(Evidence.free(1, len(space)))  # a state that does not fit the columns fails here

    def __reduce__(self) -> tuple[object, ...]:
        return Predictor, (self.space, self.state)

    def __call__(self, evidence: Evidence) -> tuple[Array, Array]:
        """The rows with each label's mode and each number's median, and which rows have an answer in every cell."""
        scores = self.space.scores(evidence.low)
        scores[evidence.low < evidence.high] = np.nan
        scores = self._core.predict(scores, SURE * (self.space.n_levels.max() > MAX_LABELS))
        return evidence.hold(self.space.values(scores)), ~np.asarray(np.isnan(scores).any(axis=1))


def learn_predictor(mixture: Mixture, budget: Budget, seed: int) -> Predictor | None:
    """None if the budget is too short for a good one."""
    space, row_seconds = mixture.space, mixture.row_seconds() + 2e-8 * len(mixture.space)
    n_rows = int(min(ROWS_SHARE * budget.left / row_seconds, MAX_CELLS / len(space)))
    if n_rows < LEAST_ROWS or not 2 <= len(space) <= MAX_FIELDS:
        return None
    scores = space.scores(mixture.sample(n_rows, derive(seed, "rows")))
    heads = [_head(space, j, cells) for j, cells in enumerate(scores[:PLANNED_ROWS].T)]
    budget.spend(n_rows * row_seconds)
    n_hidden = next((n for n in WIDTHS if ENOUGH_STEPS * _step_seconds(heads, n) <= budget.left), WIDTHS[-1])
    n_steps = int(budget.left / _step_seconds(heads, n_hidden))
    if n_steps < LEAST_STEPS:
        return None
    state = {"heads": heads, "precision": _precision(scores, heads), "n_hidden": n_hidden, "parameters": np.empty(0)}
    max_seconds = budget.left if budget.wall else np.inf
    state["parameters"] = _core.Predictor(state).train(scores, n_steps, max_seconds, derive(seed, "descent"))
    budget.spend(n_steps * _step_seconds(heads, n_hidden))
    return Predictor(space, state)


def _head(space: Space, j: int, scores: Array) -> State:
    filled = scores[scores > -EDGE]
    points, counts = np.unique(filled.astype(np.float32), return_counts=True)
    kind = LABELS if space.n_levels[j] else STEPS if 0 < len(points) <= FEW_VALUES else SMOOTH
    least = {LABELS: FLAGGED_ROWS, STEPS: 0, SMOOTH: max(FLAGGED_SHARE * len(scores), FLAGGED_ROWS)}[kind]
    flagged = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts >= least), MAX_LABELS)]
    n_tents = min(TENTS // len(space), 16) if kind == SMOOTH or len(points) > MAX_LABELS else 0
    return {
        "kind": kind,
        "points": np.sort(points[flagged]),
        "n_tents": n_tents if n_tents >= 4 else 0,
        "has_gaps": bool(space.gap_shares[j]),
        "mean": float(filled.mean()) if len(filled) else 0.0,
    }


def _precision(scores: Array, heads: list[State]) -> Array:
    some = scores[: 4 * PLANNED_ROWS]
    centred = np.where(some > -EDGE, some - [head["mean"] for head in heads], 0)
    return np.linalg.inv(centred.T @ centred / len(some) + RIDGE * np.eye(len(heads))).astype(np.float32)


def _step_seconds(heads: list[State], n_hidden: int) -> float:
    """The work of one step of both networks, side by side."""
    n_inputs = sum(2 + len(head["points"]) + head["n_tents"] for head in heads)
    n_outputs = 8 + sum(1 + len(head["points"]) * (head["kind"] != SMOOTH) for head in heads) / 2
    n_parameters = (n_inputs + n_hidden) * (n_hidden + n_outputs)
    return 2e-6 + 1.8e-9 * n_parameters + 2.5e-7 * len(heads) + 6e-9 * len(heads) ** 2
