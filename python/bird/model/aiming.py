"""Meeting one exact value of a computed column, which plain draws would almost never hit."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from bird.encoded import Array, Condition
from bird.space.space import Space
from bird.table.conditions import Where
from bird.table.rules.allowed import Allowed
from bird.table.rules.formulas import Formula
from bird.table.rules.ruleset import RuleSet

# A cell may move by this share of its column's interquartile range.
REACH = 0.05
QUARTILES = np.array([-0.6745, 0.6745])


class Aim:
    """Turns near misses into hits by a small move of one source of each formula whose result the condition fixes.

    The `solved` columns need none, as their sources are drawn to fit.
    """

    def __init__(self, rules: RuleSet, space: Space, condition: Where, solved: Collection[int]) -> None:
        self._rules, self._space = rules, space
        self._moves: list[tuple[Formula, int, float]] = []
        taken = {step.target for step in rules.steps if step.kind != "gaps"} | set(condition.limits)
        taken |= {source for step in rules.steps if step.target in solved for source in step.sources}
        for step in rules.steps:
            result = _only_value(condition.limits.get(step.target))
            if not isinstance(step, Formula) or step.target in solved or result is None:
                continue
            free = [c for c in step.sources if c not in taken and self._is_smooth(c) and step.expression.can_solve(c)]
            if free:
                sizes = dict(zip(step.columns, (span.n_points for span in step.spans), strict=True))
                self._moves.append((step, max(free, key=sizes.__getitem__), result))
                taken |= set(step.sources)

    def __call__(self, matrix: Array) -> None:
        """Move the rows in place."""
        for step, source, result in self._moves:
            j, rows = self._rules.spans[source].start, self._rules.expand(matrix)
            solved = rows.columns[source].place(step.expression.solve(source, np.full(len(rows), result), rows))[:, 0]
            lowest, highest = self._space.axes[j]["values"][[0, -1]]
            is_near = (np.abs(solved - matrix[:, j]) <= self._reach(j)) & (solved >= lowest) & (solved <= highest)
            matrix[is_near, j] = solved[is_near]

    def widened(self, bounds: Condition) -> Condition:
        """Bounds that let in the near misses too."""
        moved = {self._rules.spans[source].start for _, source, _ in self._moves} & set(bounds)
        return bounds | {
            j: [(np.nanmin(bounds[j]) - self._reach(j), np.nanmax(bounds[j]) + self._reach(j))] for j in moved
        }

    def _is_smooth(self, column: int) -> bool:
        """Moves would make every other value of a column likelier than its point masses."""
        converter = self._rules.columns[column]
        if converter.kind != "number" or not converter.fields:
            return False
        j = self._rules.spans[column].start
        return len(self._space.axes[j]["values"]) > 0 and not len(self._space.point_masses(j)[0])

    def _reach(self, j: int) -> float:
        axis = self._space.axes[j]
        return REACH * float(np.ptp(np.interp(QUARTILES, axis["scores"], axis["values"])))


def _only_value(allowed: Allowed | None) -> float | None:
    if allowed and not allowed.gap and len(allowed.lows) == 1 and allowed.lows == allowed.highs:
        return allowed.lows[0]
    return None
