"""Finding amounts that are the time between two dates, or between two times of day on a clock that wraps round."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from bird.encoded import Array
from bird.table.rules.dates import DAY
from bird.table.rules.expression import Expression, apply, column, number
from bird.table.rules.finding.formulas import verified
from bird.table.rules.finding.survey import MIN_SUPPORT, Survey

_SCREEN_ROWS = 128
_MAX_TIMES = 24  # So many times, and so many dates, are tried in pairs.
_UNITS = (1, 60, 3600)


def find(survey: Survey) -> None:
    amounts = [c for c in survey.quantities if survey.columns[c].kind in ("number", "duration")]
    _between_times(survey, amounts)
    _between_dates(survey, amounts)


def _pairs(survey: Survey, kind: str) -> Iterator[tuple[int, int, Array]]:
    """Each two columns of a kind, with some rows in which both are filled."""
    columns = [c for c in survey.quantities if survey.columns[c].kind == kind][:_MAX_TIMES]
    for start, end in itertools.permutations(columns, 2):
        rows = np.flatnonzero(~np.isnan(survey.pool[:, start] + survey.pool[:, end]))[:_SCREEN_ROWS]
        yield start, end, survey.pool[rows]


def _between_dates(survey: Survey, amounts: list[int]) -> None:
    """An exact amount is found as a sum. One that is rounded, cut off or counts midnights is not."""
    for start, end, cells in _pairs(survey, "date"):
        seconds = apply("-", column(end), column(start))
        midnights = apply("-", apply("date", column(end)), apply("date", column(start))).in_zones(survey.zones)
        for unit in (*_UNITS, DAY):
            misses = np.abs((cells[:, [end]] - cells[:, [start]]) / unit - cells[:, amounts])
            fits = ~(misses > 1.1).any(axis=0) & ((misses <= 1.1).sum(axis=0) >= MIN_SUPPORT)
            exact = seconds if unit == 1 else apply("/", seconds, number(unit))
            ways = [exact, apply("floor", exact), apply("ceil", exact), apply("/", midnights, number(DAY))]
            for amount, way in itertools.product(np.array(amounts, int)[fits].tolist(), ways):
                if survey.can_derive(amount, [start, end]) and (rule := verified(survey, amount, way)):
                    survey.add(rule)


def _between_times(survey: Survey, amounts: list[int]) -> None:
    for start, end, cells in _pairs(survey, "time"):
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
