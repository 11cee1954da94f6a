"""Choosing the columns to model by their distance from another, among those that are in order."""

from __future__ import annotations

import numpy as np

from bird.encoded import Array
from bird.table.columns.date import Date
from bird.table.rules.checks import Comparison
from bird.table.rules.dates import DAY
from bird.table.rules.finding.survey import HUGE, MIN_SUPPORT, Survey
from bird.table.rules.offsets import Offset

_TIGHT = 0.25
_LONG_SHARE = 0.2  # With fewer distances of a day or more, the later date takes its rhythm from the earlier.
_FEW_VALUES = 32


def find(survey: Survey) -> None:
    """Model a column by its distance from another where the two are so close that a generator would often swap them."""
    pairs = [rule.pair for rule in survey.rules if isinstance(rule, Comparison) and rule.pair]
    for looseness, low, high in sorted((_looseness(survey, low, high), low, high) for low, high in pairs):
        for target, source in ((high, low), (low, high)):
            if looseness < _TIGHT and survey.can_derive(target, [source]) and _suits_offset(survey, target, source):
                survey.add(_offset(survey, target, source))
                break


def _offset(survey: Survey, target: int, source: int) -> Offset:
    distances = survey.rows[target] - survey.rows[source]
    step = _distance_step(distances, min(survey.span(target).step, survey.span(source).step))
    first, second = survey.columns[target], survey.columns[source]
    count_alike = (
        isinstance(first, Date)
        and isinstance(second, Date)
        and first.calendar == second.calendar
        and not (first.running or second.running)
    )
    return Offset(
        text="",
        declared=True,  # It serves an order that is already accepted.
        target=target,
        sources=[source],
        own=survey.span(target),
        distance=survey.span_of(distances, step),
        by_day=bool(count_alike and np.nanmean(np.abs(distances) >= DAY) > _LONG_SHARE),
    )


def _distance_step(distances: Array, step: float) -> float:
    """The finer of the two columns' steps, unless their grids do not line up."""
    counts = distances[~np.isnan(distances)] / step if step else np.zeros(0)
    return step if np.abs(counts - np.rint(counts)).max(initial=0) < 1e-3 else 0.0


def _looseness(survey: Survey, low: int, high: int) -> float:
    """The spread of the distance between two columns, as a share of their own."""
    cells = survey.pool[:, [low, high]]
    cells = cells[(np.abs(cells) < HUGE).all(axis=1)]
    if len(cells) < MIN_SUPPORT:
        return np.inf
    quartiles = np.quantile(np.column_stack([cells, cells[:, 1] - cells[:, 0]]), [0.25, 0.75], axis=0)
    *own, distance = quartiles[1] - quartiles[0]
    return distance / min(own) if min(own) > 0 else np.inf


def _suits_offset(survey: Survey, target: int, source: int) -> bool:
    """The target needs its source, and loses any value of its own that is common, such as a far date for "open"."""
    own, other = survey.pooled[target], survey.pooled[source]
    counts = np.unique(own[(own != other) & ~np.isnan(own)], return_counts=True)[1]
    spiked = len(counts) and counts.max() > 0.005 * len(own) + 10 * np.quantile(counts, 0.9)
    stranded = (np.isnan(survey.rows[source]) & ~np.isnan(survey.rows[target])).any()
    return survey.n_distinct[target] > _FEW_VALUES and not spiked and not stranded
