"""Meeting known results of formulas that share columns, where solving them one at a time fails.

Given a margin and a cost, `profit = revenue - cost` and `margin = profit / revenue` each have two unknowns. Newton's
method on a modelled column, through all the formulas at once, finds the revenue.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bird.encoded import Array
from bird.table.rules.base import Derivation
from bird.table.rules.formulas import Formula, Span
from bird.table.rules.rows import RuleRows
from bird.table.rules.ruleset import construct

_ROUNDS = 8
_PROBE = 0.01  # Of a value, or of its column's range if that is less. A slope then shows through rounding.


def search(steps: Sequence[Derivation], rows: RuleRows, given: Array) -> None:
    """For each formula whose result is given, move the finest column behind it that is not."""
    formulas = [step for step in steps if isinstance(step, Formula)]
    behind: dict[int, dict[int, Span]] = {}
    construct(steps, rows, given)
    for step in formulas:
        roots = behind.setdefault(step.target, {})
        for source, span in zip(step.sources, step.spans[1:], strict=True):
            roots |= behind.get(source, {source: span})
        pending = given[:, step.target].copy()
        for root, span in sorted(roots.items(), key=lambda item: -item[1].n_points):
            if span.n_points > 1 and (chosen := pending & ~given[:, root] & ~step.holds(rows)).any():
                for _ in range(_ROUNDS):
                    chosen &= _newton_step(formulas, step, root, span, rows, given, chosen)
                pending &= ~chosen
    construct(steps, rows, given)


def _newton_step(
    formulas: list[Formula], step: Formula, root: int, span: Span, rows: RuleRows, given: Array, chosen: Array
) -> Array:
    """Move the root in the chosen rows, and tell in which of them it has a say."""

    def move(positions: Array) -> None:
        rows.write(root, positions, chosen)
        construct(formulas, rows, given)

    start, result = rows[root], step.compute(rows)
    move(start + np.maximum(_PROBE * np.minimum(span.high - span.low, np.abs(start)), span.step))
    with np.errstate(all="ignore"):
        change = (rows[step.target] - result) * (rows[root] - start) / (step.compute(rows) - result)
    has_say = np.isfinite(change)
    # A ratio has a pole at 0, which a step must not cross.
    crosses = (span.low >= 0) & (start + change < 0)
    move(np.where(has_say, np.where(crosses, start / 3, start + change), start))
    return np.asarray(has_say)
