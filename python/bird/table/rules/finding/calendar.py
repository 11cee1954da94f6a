"""Finding columns that hold the year, month, day or hour of a date in another column, or an age."""

from __future__ import annotations

import itertools

import numpy as np

from bird.encoded import Array
from bird.table.rules.dates import DATE_PARTS, DAY
from bird.table.rules.expression import Expression, apply, column, number, years
from bird.table.rules.finding.formulas import verified
from bird.table.rules.finding.survey import MIN_SUPPORT, Survey

_SCREEN_ROWS = 256
_MAX_DATES = 12  # So many dates are tried in pairs for an age.
_CHANGES_A_YEAR = 2  # Summer time starts, and ends.


def find(survey: Survey) -> None:
    numbers = [c for c, converter in enumerate(survey.columns) if converter.kind in ("number", "constant")]
    for date in survey.quantities:
        rows = np.flatnonzero(~np.isnan(survey.pool[:, date]))[:_SCREEN_ROWS]
        if survey.columns[date].kind == "date" and numbers and len(rows) >= MIN_SUPPORT:
            moments, cells = survey.pool[rows, date], survey.pool[rows][:, numbers]
            if not _local_time(survey, date, moments, cells, numbers):
                _parts(survey, date, moments, cells, numbers)
    dates = [c for c in survey.quantities if survey.columns[c].kind == "date"]
    for born, then in itertools.permutations(dates[:_MAX_DATES], 2) if numbers else ():
        _ages(survey, born, then, numbers)


def _ages(survey: Survey, born: int, then: int, numbers: list[int]) -> None:
    """Whole years between two dates, in each of the ways that people count them."""
    first, second = column(born), column(then)
    ways = [
        apply("age", first, second).in_zones(survey.zones),
        apply("floor", years(first, second)),
        apply("floor", apply("/", apply("-", second, first), number(365 * DAY))),
    ]
    rows = np.flatnonzero(~np.isnan(survey.pool[:, born] + survey.pool[:, then]))[:_SCREEN_ROWS]
    cells = survey.pool[rows]
    near = np.abs(cells[:, numbers] - ways[0].evaluate(cells.T)[:, None]) <= 1
    fits = (near | np.isnan(cells[:, numbers])).all(axis=0) & (near.sum(axis=0) >= MIN_SUPPORT)
    for target in np.array(numbers)[fits].tolist():
        for way in ways:
            if survey.can_derive(target, [born, then]) and (rule := verified(survey, target, way)):
                rule.keeps = True  # Much depends on age, so it stays in the model.
                survey.add(rule)


def _parts(survey: Survey, date: int, moments: Array, cells: Array, numbers: list[int]) -> None:
    parts = [apply(name, column(date)).in_zones(survey.zones) for name in DATE_PARTS]
    for part in [*parts, apply("+", parts[list(DATE_PARTS).index("weekday")], number(1))]:
        differs = np.abs(cells - part.evaluate({date: moments})[:, None]) > 0
        for index in np.flatnonzero(~differs.any(axis=0)):
            if survey.can_derive(numbers[index], [date]) and (rule := verified(survey, numbers[index], part)):
                survey.add(rule)


def _local_time(survey: Survey, date: int, moments: Array, cells: Array, numbers: list[int]) -> bool:
    """A date in one zone whose parts are in another cannot give them, but they can give it."""

    def matching(part: str, share: float) -> Expression | None:
        shares = (cells == DATE_PARTS[part](moments)[:, None]).mean(axis=0)
        return column(numbers[shares.argmax()]) if shares.max() >= share else None

    seen = np.unique(DATE_PARTS["year"](moments))
    year = matching("year", 0.9) or (number(seen[0]) if len(seen) == 1 else None)
    month, day = matching("month", 0.9), matching("day", 0.4)
    lags = np.sort((DATE_PARTS["hour"](moments)[:, None] - cells) % 24, axis=0)
    steady = ((np.diff(lags, axis=0) != 0).sum(axis=0) <= 1) & (lags[-1] > 0) & (cells != cells[0]).any(axis=0)
    if not (year and month and day and steady.any()):
        return False
    minute = matching("minute", 1) if (moments % 3600).any() else None
    local = apply("moment", year, month, day, column(numbers[steady.argmax()]), minute or number(0))
    clock = local.evaluate(survey.rows)
    known = ~np.isnan(clock + survey.rows[date])
    times, first = np.unique(clock[known], return_index=True)
    shifts = survey.rows[date][known][first] - times
    changes = np.flatnonzero(np.diff(shifts)) + 1
    if not len(times) or len(changes) > _CHANGES_A_YEAR * (np.ptp(times) / (365 * DAY) + 1) or abs(shifts).max() > DAY:
        return False
    if not survey.can_derive(date, local.columns):
        return False
    # Clocks change in the small hours. Saying so keeps the time of a real row out of the model.
    when = np.clip(times[changes] // DAY * DAY + 7200, times[changes - 1] + 1, times[changes])
    rule = verified(survey, date, local, (when.tolist(), shifts[[0, *changes]].tolist()))
    return rule is not None and survey.add(rule)
