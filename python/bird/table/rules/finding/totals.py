"""Finding the total of a long run of columns, such as a questionnaire's score or a year's twelve months."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial, reduce

import numpy as np

from bird.table.rules.expression import apply, column
from bird.table.rules.finding.formulas import verified
from bird.table.rules.finding.survey import HUGE, MIN_SUPPORT, Survey

_LENGTHS = np.arange(6, 61)  # The search for any sum finds the shorter ones.
_MAX_NUMBERS = 500
_SCREEN_ROWS = 64
_MAX_TRIES = 3


def find(survey: Survey) -> None:
    numbers = [c for c in survey.quantities if survey.columns[c].kind == "number"]
    if not _LENGTHS[0] < len(numbers) <= _MAX_NUMBERS:
        return
    for target in filter(survey.can_derive, numbers):
        for run in _runs(survey, target, [c for c in numbers if c != target]):
            total = reduce(partial(apply, "+"), map(column, run))
            if survey.can_derive(target, run) and (rule := verified(survey, target, total)):
                survey.add(rule)


def _runs(survey: Survey, target: int, others: list[int]) -> Iterator[list[int]]:
    """The runs that add up to the target in one blend of some rows, which running sums show for all runs at once."""
    rows = np.flatnonzero(~np.isnan(survey.pool[:, target]))[:_SCREEN_ROWS]
    if len(rows) < MIN_SUPPORT:
        return
    cells = survey.pool[np.ix_(rows, np.array([target, *others]))]
    blend = np.sqrt(np.arange(2, len(rows) + 2)) @ np.where(np.abs(cells) < HUGE, cells, 0)
    running = np.cumsum([0, *blend[1:], *[np.nan] * _LENGTHS[-1]])
    starts = np.arange(len(others))
    misses = np.abs(running[starts + _LENGTHS[:, None]] - running[starts] - blend[0])
    for length, start in np.argwhere(misses < 1e-7 * abs(blend[0]))[:_MAX_TRIES]:
        yield others[start : start + _LENGTHS[length]]
