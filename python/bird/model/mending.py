"""Giving a value to a cell that was drawn empty although a rule says that it is filled."""

from __future__ import annotations

import numpy as np

from bird.encoded import Array
from bird.seeds import stream
from bird.space import Space
from bird.table.rules.lookups import Blank
from bird.table.rules.ruleset import RuleSet

N_CANDIDATES = 16
# A cell that is filled may call for others in its turn.
MAX_PASSES = 4
# No column, and no gap, counts for more than this in a distance between scores.
FARTHEST = 2.0


class Mend:
    """Such a cell takes its value from a like row of the same draw, and so do the cells that are empty along with it.

    Drawing the row again would make rarer whatever goes with the generator's slips, and would seldom succeed in a table
    with many such rules.
    """

    def __init__(self, rules: RuleSet, space: Space) -> None:
        self._rules, self._space = rules, space
        spans = [(step, rules.spans.get(step.target, slice(0, 0))) for step in rules.steps]
        self._blanks = [(step, span) for step, span in spans if isinstance(step, Blank) and span.stop > span.start]

    def __call__(self, matrix: Array, seed: int) -> None:
        """Mend the rows in place."""
        if not self._blanks:
            return
        rng = stream(seed, "mend")
        pending, firsts = np.arange(len(matrix)), [span.start for _, span in self._blanks]
        for _ in range(MAX_PASSES):
            pending = pending[np.isnan(matrix[np.ix_(pending, firsts)]).any(axis=1)]
            if not len(pending):
                break
            rows, is_mended = self._rules.expand(matrix[pending]), np.zeros(len(matrix), bool)
            for step, span in self._blanks:
                wrong = pending[~step.decides(rows) & np.isnan(matrix[pending, span.start])]
                if len(wrong) and len(donors := np.flatnonzero(~np.isnan(matrix[:, span.start]))):
                    self._copy(matrix, step, wrong, self._nearest(matrix, wrong, donors, rng))
                    is_mended[wrong] = True
            pending = np.flatnonzero(is_mended)

    def _nearest(self, matrix: Array, wrong: Array, donors: Array, rng: np.random.Generator) -> Array:
        """For each wrong row, the nearest of a few random donors."""
        candidates, own = rng.choice(donors, (N_CANDIDATES, len(wrong))), self._space.scores(matrix[wrong])
        distances = [np.fmin(np.abs(self._space.scores(matrix[k]) - own), FARTHEST).sum(axis=1) for k in candidates]
        return candidates[np.argmin(distances, axis=0), np.arange(len(wrong))]

    def _copy(self, matrix: Array, step: Blank, wrong: Array, donors: Array) -> None:
        for other, span in self._blanks:
            if (other.sources, other.when) == (step.sources, step.when) or other.sources == [step.target]:
                lacks = np.isnan(matrix[wrong, span.start])
                matrix[wrong[lacks], span] = matrix[donors[lacks], span]
