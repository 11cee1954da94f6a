"""The days that a column uses, numbered in order, so that its rhythm holds whatever number a model draws."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from bird.encoded import Array
from bird.table.stored import require
from bird.table.temporal.moments import month_starts, months_and_days

Cycle = Literal["day", "week", "month"]
_PLACES = {"day": 1, "week": 7, "month": 31}
_WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_MONTH_END = 30
_ENOUGH_DAYS = 8
_STRAY_SHARE = 0.005
_WORKING_DAYS = [0, 1, 2, 3, 4]
_MAX_CHANCE = 0.01


@dataclass(frozen=True)
class Calendar:
    """The given places (weekdays, or days of the month from 0) in every `stride`-th cycle.

    A place past a month's end stands for its last day. `uneven` says that some places are far busier than others,
    so that the place is worth a field of its own.
    """

    cycle: Cycle = "day"
    places: list[int] = field(default_factory=lambda: [0])
    stride: int = 1
    offset: int = 0
    uneven: bool = False

    def __post_init__(self) -> None:
        in_order = self.places == sorted(set(self.places) & set(range(_PLACES[self.cycle])))
        require(self.places and in_order and 0 <= self.offset < self.stride < 10**7, "a calendar")

    def number(self, days: Array) -> Array:
        """The number of each day, or of the next one that the calendar has."""
        cycles, places = _locate(np.nan_to_num(days), self.cycle)
        turns, late = np.divmod(cycles - self.offset, self.stride)
        ranks = np.where(late, len(self.places), np.searchsorted(self.places, places))
        return turns * len(self.places) + ranks + days * 0

    def day(self, numbers: Array) -> Array:
        if self.cycle == "day":
            return numbers * self.stride + self.offset
        turns, ranks = np.divmod(np.clip(np.nan_to_num(numbers), -1e8, 1e8).astype(np.int64), len(self.places))
        cycles, places = turns * self.stride + self.offset, np.array(self.places)[ranks]
        if self.cycle == "week":
            return cycles * 7 - 3 + places + numbers * 0
        return np.minimum(month_starts(cycles) + places, month_starts(cycles + 1) - 1) + numbers * 0

    def __str__(self) -> str:
        every = f"every {self.stride} {self.cycle}s" if self.stride > 1 else ""
        if len(self.places) == _PLACES[self.cycle]:
            return f"with a {self.cycle}ly rhythm" if self.uneven else every
        if self.cycle == "week":
            return f"on {'/'.join(_WEEKDAYS[place] for place in self.places)} {every}".strip()
        days = "/".join("last" if place == _MONTH_END else str(place + 1) for place in self.places)
        return f"on day {days} {every or 'of the month'}"


def fit(days: Array, counts: Array, min_count: int) -> Calendar:
    """The calendar of some days, given the rows on each."""
    days, inverse = np.unique(days.astype(np.int64), return_inverse=True)
    counts = np.bincount(inverse, counts)
    if monthly := _few_days_a_month(days, counts, min_count):
        return monthly
    if len(days) < _ENOUGH_DAYS:
        return Calendar()
    weekdays = _used(_locate(days, "week")[1], counts, min_count)
    chance = math.comb(7, len(weekdays)) * (len(weekdays) / 7) ** len(days)
    if chance > _MAX_CHANCE and weekdays != _WORKING_DAYS:  # a few dates often miss some weekday
        weekdays = list(range(7))
    weekly, monthly = _cyclic("week", weekdays, days, counts), _cyclic("month", list(range(31)), days, counts)
    if monthly.uneven and not weekly.uneven and len(weekdays) == 7:
        return monthly
    return weekly if weekly.uneven or len(weekdays) < 7 else _cyclic("day", [0], days, counts)


def is_uneven(places: Array, counts: Array, expected: Array) -> bool:
    """Whether rows fall on the places far from in proportion to `expected`, and further than by chance."""
    shares = counts / counts.sum()
    distance = np.abs(np.bincount(places, shares, len(expected)) - expected / expected.sum()).sum() / 2
    # Rows that share a value are not independent. Chance alone gives 0.4 sqrt(places / independent rows).
    return bool(distance > 0.05 + 0.6 * np.sqrt(len(expected) * np.sum(shares**2)))


def _few_days_a_month(days: Array, counts: Array, min_count: int) -> Calendar | None:
    places = _locate(days, "month")[1]
    from_end = np.where(_locate(days + 1, "month")[1] == 0, _MONTH_END, places)
    used = min((_used(view, counts, min_count) for view in (places, from_end)), key=len)
    return _cyclic("month", used, days, counts) if len(used) <= 4 and len(days) >= 3 * len(used) else None


def _used(places: Array, counts: Array, min_count: int) -> list[int]:
    """The places in use, apart from a few strays such as mistyped dates."""
    totals = np.bincount(places, counts)
    strays = (totals < min_count) & (totals < _STRAY_SHARE * counts.sum())
    few = totals[strays].sum() <= 4 * _STRAY_SHARE * counts.sum()
    return np.flatnonzero(~strays & (totals > 0) if few else totals > 0).tolist()


def _cyclic(cycle: Cycle, used: list[int], days: Array, counts: Array) -> Calendar:
    cycles, places = _locate(days, cycle)
    ranks = np.minimum(np.searchsorted(used, places), len(used) - 1)
    distinct = np.unique(cycles[np.isin(places, used) | (used[-1] == _MONTH_END)])
    stride = int(np.gcd.reduce(np.diff(distinct))) if len(distinct) >= _ENOUGH_DAYS else 1
    expected = np.where(np.array(used) == _MONTH_END, 7 / 12 if len(used) == 31 else 1, 1)
    uneven = len(distinct) >= 4 and is_uneven(ranks, counts, expected)
    return Calendar(cycle, used, stride, int(cycles[np.isin(cycles, distinct)][0] % stride), uneven)


def _locate(days: Array, cycle: Cycle) -> tuple[Array, Array]:
    days = days.astype(np.int64)
    if cycle == "month":
        return months_and_days(days)
    return np.divmod(days + 3, 7) if cycle == "week" else (days, np.zeros_like(days))
