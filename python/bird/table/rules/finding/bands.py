"""Finding columns of few values that a number's band, or a part of a date, fixes."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from bird.table.rules.bands import Bands
from bird.table.rules.expression import Expression, apply, column
from bird.table.rules.finding.survey import HUGE, MIN_SUPPORT, Survey, information
from bird.table.rules.rows import CombinationIndex, stand_in_code

_FEW_VALUES = 13  # The months, and a gap.
_MAX_COLUMNS = 200  # Of few values, and of many.
_MAX_DATES = 12
_SCREEN_ROWS = 256
_PARTS = ("weekday", "month", "hour")


def find(survey: Survey) -> None:
    numbers = [c for c in survey.quantities if survey.columns[c].kind == "number"]
    targets = [c for c in survey.labels + numbers if 1 < survey.n_distinct[c] <= _FEW_VALUES][:_MAX_COLUMNS]
    sources = [c for c in numbers if survey.n_distinct[c] > 2 * _FEW_VALUES][:_MAX_COLUMNS]
    dates = [c for c in survey.quantities if survey.columns[c].kind == "date"][:_MAX_DATES]
    keys = [apply(part, column(date)).in_zones(survey.zones) for date in dates for part in _PARTS]
    for key in [*keys, *map(column, sources)] if targets else ():
        for target in _screen(survey, key, targets):
            if survey.can_derive(target, key.columns) and (rule := _verified(survey, key, target)):
                survey.add(rule)


def _screen(survey: Survey, key: Expression, targets: list[int]) -> Iterator[int]:
    """The targets that seldom change along some rows in the key's order, and never between equal keys."""
    keys = key.evaluate(survey.pooled)
    rows = np.flatnonzero(~np.isnan(keys))[:_SCREEN_ROWS]
    rows = rows[np.argsort(keys[rows])]
    changes = np.abs(np.diff(survey.pool[rows][:, targets], axis=0)) > 0
    passes = (changes.sum(axis=0) <= _FEW_VALUES) & ~changes[np.diff(keys[rows]) == 0].any(axis=0)
    return (target for target, passed in zip(targets, passes, strict=True) if passed)


def _verified(survey: Survey, key: Expression, target: int) -> Bands | None:
    (source,), is_part = key.columns, bool(key.arguments)
    keys, values = key.evaluate(survey.rows), survey.rows[target]
    rows = np.flatnonzero((np.abs(keys) < HUGE) & ~np.isnan(values))
    rows = rows[np.argsort(keys[rows])]
    keys, values = keys[rows], values[rows]
    ends = np.flatnonzero(np.diff(values))  # The last row of each band.
    labels, codes = np.unique(values, return_inverse=True)
    # A number's label has one band. A part's may have more, as a night or a winter does.
    if len(labels) < 2 or (keys[ends] == keys[ends + 1]).any() or (len(ends) >= len(labels) and not is_part):
        return None
    # Rows that repeat a source's value are one case, and each edge could have gone between any two keys.
    cases = CombinationIndex([survey.rows[source][rows]]).first
    if information(np.bincount(codes[cases])) - len(ends) * math.log(len(np.unique(keys))) < MIN_SUPPORT:
        return None
    shown = survey.holders(np.searchsorted(ends, np.arange(len(rows))), rows) >= survey.min_count
    results = values[np.append(ends, -1)]
    shown &= results != stand_in_code(survey.columns[target])
    return Bands(
        text=f"{survey.names[target]} follows {key.text(survey.names)}",
        target=target,
        sources=[source],
        keeps=True,
        key=key,
        edges=[_roundest(keys[end], keys[end + 1]) for end in ends],
        values=[result if is_shown else None for result, is_shown in zip(results.tolist(), shown, strict=True)],
    )


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits above `low` and up to `high`."""
    first = -math.ceil(math.log10(max(abs(low), abs(high)))) - 1
    options = (round(float(end), digits) for digits in range(first, first + 17) for end in ((low + high) / 2, high))
    return next((option + 0.0 for option in options if low < option <= high), float(high))
