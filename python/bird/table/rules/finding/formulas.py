"""From an expression to a rule, checked against the real rows."""

from __future__ import annotations

import numpy as np

from bird.table.rules.expression import Expression
from bird.table.rules.finding.survey import Survey, is_varied
from bird.table.rules.formulas import Formula, agrees

Clock = tuple[list[float], list[float]]  # The `changes` and `shifts` of a `Formula`.


def formula(survey: Survey, target: int, expression: Expression, clock: Clock | None = None) -> Formula:
    """The rule for a formula, whether or not the real rows obey it."""
    sources = list(dict.fromkeys(expression.columns))
    changes, shifts = clock or ([], [])
    rule = Formula(
        text=f"{survey.names[target]} = {expression.text(survey.names)}",
        target=target,
        sources=sources,
        expression=expression,
        spans=[survey.span(index) for index in (target, *sources)],
        changes=changes,
        shifts=shifts,
    )
    undefined = np.isnan(rule.compute(survey.rows))
    rule.keeps = not np.array_equal(undefined, np.isnan(survey.rows[target]))
    rule.partial = bool((undefined & ~np.isnan(sum(survey.rows[source] for source in sources))).any())
    return rule


def verified(survey: Survey, target: int, expression: Expression, clock: Clock | None = None) -> Formula | None:
    """The rule for a formula, if every real row obeys it and enough of them put it to the test."""
    rule = formula(survey, target, expression, clock)
    result = rule.compute(survey.rows)
    tested = np.where(np.isnan(result), np.nan, survey.rows[target])
    return rule if is_varied(tested) and agrees(survey.rows, target, result).all() else None
