"""Finding a time of day that is another plus an amount, on a clock that starts again at midnight."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from bird.table.rules.dates import DAY
from bird.table.rules.expression import Expression, apply, column, number
from bird.table.rules.finding.formulas import verified
from bird.table.rules.finding.survey import MIN_SUPPORT, Survey

_SCREEN_ROWS = 128
_MAX_TIMES = 24  # So many times are tried in pairs.
_UNITS = (1, 60, 3600)


def find(survey: Survey) -> None:
    times = [c for c in survey.quantities if survey.columns[c].kind == "time"][:_MAX_TIMES]
    amounts = [c for c in survey.quantities if survey.columns[c].kind in ("number", "duration")]
    for start, end in itertools.permutations(times, 2):
        cells = survey.pool[np.flatnonzero(~np.isnan(survey.pool[:, start] + survey.pool[:, end]))[:_SCREEN_ROWS]]
        for unit in _UNITS:
            misses = np.abs((cells[:, [end]] - cells[:, [start]] - unit * cells[:, amounts] + DAY / 2) % DAY - DAY / 2)
            fits = ~(misses > unit / 2).any(axis=0) & ((misses <= unit / 2).sum(axis=0) >= MIN_SUPPORT)
            for amount in np.array(amounts, int)[fits].tolist():
                ways = _ways(survey, start, end, amount, unit)
                rules = [verified(survey, c, way) for c, way in ways if survey.can_derive(c, way.columns)]
                if rule := min(filter(None, rules), key=lambda rule: rule.keeps, default=None):
                    survey.add(rule)


def _ways(survey: Survey, start: int, end: int, amount: int, unit: int) -> Iterator[tuple[int, Expression]]:
    """The relation, solved for each of its columns. An amount that is rounded can only be the result."""
    seconds = column(amount) if unit == 1 else apply("*", number(unit), column(amount))
    yield end, _wrapped(survey, end, apply("+", column(start), seconds))
    between = apply("%", apply("-", column(end), column(start)), number(DAY))
    yield amount, between if unit == 1 else apply("/", between, number(unit))
    yield start, _wrapped(survey, start, apply("-", column(end), seconds))


def _wrapped(survey: Survey, target: int, seconds: Expression) -> Expression:
    if not (survey.rows[target] == DAY).any():
        return apply("%", seconds, number(DAY))
    # The column writes midnight as 24:00.
    return apply("+", apply("%", apply("-", seconds, number(1)), number(DAY)), number(1))
