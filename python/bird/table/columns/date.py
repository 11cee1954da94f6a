"""Dates, with or without a time of day.

The fields count on the wall clock, so that office hours hold all year. They are, as far as the column needs them:
the day's number in its calendar (or the week or month, and then the place in it), the time of day in seconds, and the
offset from UTC. Times with no daily rhythm are instead counted on in the first field, which is easier to learn.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from bird.encoded import Array, Condition, Field
from bird.table import arrow
from bird.table.cells import Cells
from bird.table.columns import date_notation, marks
from bird.table.columns.date_notation import DateNotation
from bird.table.columns.marks import Marked
from bird.table.stored import require
from bird.table.temporal import calendar
from bird.table.temporal.calendar import Calendar
from bird.table.temporal.moments import DAY, FIRST_DAY, LAST_DAY, SECOND, Moments

_HOUR = 3600 * SECOND
_ROWS_FOR_WEEKDAYS = 2000
_LEAST_DAYS = 14


def fit(cells: Cells, *, declared: bool = False, pattern: str = "", day_first: bool | None = None) -> Date:
    """`day_first` settles the order of day and month if the column does not."""
    written, moments = date_notation.fit(cells, declared=declared, pattern=pattern, day_first=day_first)
    read = np.isfinite(moments.days)
    found = marks.fit(cells, read, "dates", declared=declared or not arrow.is_text(cells.distinct))
    days, nanos, counts = moments.days[read], moments.nanos[read].astype(np.int64), cells.counts[read]
    used = calendar.fit(days, counts, cells.min_count)
    # Only steps that people use: the divisor of a few times could be one of them.
    divisor = int(np.gcd.reduce(nanos - nanos[0], initial=DAY))
    tick = divisor if cells.shared(read) else int(np.gcd(divisor, nanos[0]))
    running = tick < DAY and used == Calendar() and tick >= 1000 and not _has_daily_rhythm(days, nanos, counts, tick)
    habits = [str(written), str(used), "" if tick == DAY else f"with times in steps of {tick / SECOND:g} s"]
    return Date(
        storage=cells.storage,
        reason=", ".join(filter(None, habits)),
        withheld=found.n_lost,
        marks=found,
        notation=written,
        calendar=used,
        tick=tick,
        phase=int(nanos[0] % tick),
        running=running,
    )


def with_weekday_field(column: Date, cells: Cells, table: list[Cells]) -> Date:
    """The column with a field for the weekday, if another column tells it. What follows that one then follows both."""
    used, rows = column.calendar, np.flatnonzero(cells.codes >= 0)[:_ROWS_FOR_WEEKDAYS]
    others = [other for other in table if 1 < len(other.distinct) <= 7]
    if used.uneven or used.stride > 1 or used.cycle == "month" or column.tick < 1000 or not others:
        return column
    days = column.notation.read(cells.distinct.take(cells.codes[rows])).days
    rows, days = rows[~np.isnan(days)], days[~np.isnan(days)]
    if len(np.unique(days)) < _LEAST_DAYS or not any(_tells(days % 7, other.codes[rows]) for other in others):
        return column
    weekly = Calendar("week", used.places if used.cycle == "week" else list(range(7)), uneven=True)
    return replace(column, calendar=weekly, running=False)


def _tells(weekdays: Array, codes: Array) -> bool:
    """Whether the codes vary, but not within a weekday."""
    weekdays, codes = weekdays[codes >= 0], codes[codes >= 0]
    varies = len(codes) >= _LEAST_DAYS and np.ptp(codes) > 0
    return bool(varies and len(np.unique(7 * codes + weekdays)) == len(np.unique(weekdays)))


def _has_daily_rhythm(days: Array, nanos: Array, counts: Array, tick: int) -> bool:
    if np.ptp(days) < 2:
        return False
    width = max(tick, _HOUR)
    hours, n_hours = nanos // width, -(-DAY // width)
    unused = n_hours - len(np.unique(hours))
    return unused > n_hours // 8 or calendar.is_uneven(hours, counts, np.ones(n_hours))


@dataclass(kw_only=True)
class Date(Marked):
    """Times of day are `phase` plus a multiple of `tick`, in nanoseconds."""

    kind = "date"

    notation: DateNotation
    calendar: Calendar = field(default_factory=Calendar)
    tick: int = DAY
    phase: int = 0
    running: bool = False

    def __post_init__(self) -> None:
        require(0 <= self.phase < self.tick and DAY % self.tick == 0, "a date's resolution")

    def positions(self, block: Array) -> Array:
        return self._moments(block).seconds()

    def bounds(self, low: float, high: float) -> Condition | None:
        (first_day, first_tick), (last_day, last_tick) = self._end(low, upper=False), self._end(high, upper=True)
        first, after = self.calendar.number(np.array([first_day, last_day + 1]))
        if first >= after or (first_day, first_tick) > (last_day, last_tick):
            return None
        ends = self._fields(np.array([first, after - 1]), np.array([first_tick, last_tick]))
        condition = {}
        # A later field is bounded only while the earlier ones are fixed, and the time only within one day.
        for j, (lowest, highest) in enumerate(ends):
            if j and self._has_time_field and j == len(ends) - 1 and first_day != last_day:
                break
            condition[self.start + j] = [(float(lowest), float(highest))]
            if lowest != highest:
                break
        return condition

    @property
    def has_times(self) -> bool:
        return self.tick < DAY

    @property
    def _has_time_field(self) -> bool:
        return self.has_times and not self.running

    def _quantity_fields(self) -> list[Field]:
        fields = [self._field(step=1.0)]
        if self.calendar.uneven:
            fields.append(self._field(f"day of the {self.calendar.cycle}", n_levels=len(self.calendar.places)))
        if self._has_time_field:
            fields.append(self._field("time of day", step=self.tick / SECOND))
        if self.notation.has_own_offsets:
            fields.append(self._field("offset", n_levels=len(self.notation.suffixes)))
        return fields

    def _positions(self, values: pa.Array) -> Array:
        return self.notation.read(values).seconds()

    def _split(self, values: pa.Array) -> list[Array]:
        return self._from_moments(self.notation.read(values))

    def _place(self, positions: Array) -> list[Array]:
        return self._from_moments(self.notation.localise(Moments.from_seconds(positions)))

    def _write(self, block: Array) -> pa.Array:
        return self.notation.write(self._moments(block), self.storage.arrow_type)

    def _remedy(self) -> str:
        return "write it as 2024-01-31 or 2024-01-31T09:30:00"

    def _from_moments(self, moments: Moments) -> list[Array]:
        ticks = np.clip(np.rint((moments.nanos - self.phase) / self.tick), 0, DAY // self.tick - 1)
        fields = self._fields(self.calendar.number(moments.days), ticks)
        if self.notation.has_own_offsets:
            fields.append(self.notation.suffix_codes(moments.offsets) + moments.days * 0)
        return fields

    def _fields(self, numbers: Array, ticks: Array) -> list[Array]:
        if self.running:
            return [numbers * (DAY // self.tick) + ticks]
        fields = list(np.divmod(numbers, len(self.calendar.places))) if self.calendar.uneven else [numbers]
        return [*fields, ticks * self.tick / SECOND] if self._has_time_field else fields

    def _moments(self, block: Array) -> Moments:
        """Only the first field makes a gap. In the others, one counts as 0."""
        numbers, ticks = np.rint(block[:, 0]), np.zeros(1)
        others = (np.where(np.isnan(column), 0, column) for column in block.T[1:])
        if self.running:
            numbers, ticks = np.divmod(numbers, DAY // self.tick)
        if self.calendar.uneven:
            numbers = numbers * len(self.calendar.places) + next(others)
        if self._has_time_field:
            ticks = np.clip(np.rint(next(others) * (SECOND / self.tick)), 0, DAY // self.tick - 1)
        moments = Moments.of(np.clip(self.calendar.day(numbers), FIRST_DAY, LAST_DAY), ticks * self.tick + self.phase)
        if self.notation.has_own_offsets:
            return self.notation.with_suffixes(moments, next(others).astype(np.intp))
        return self.notation.localise(moments)

    def _end(self, position: float, *, upper: bool) -> tuple[float, float]:
        """The day and tick of the last time up to a position, or of the first from it on."""
        instant = Moments.from_seconds(np.array([position]))
        wall = instant.at_offsets(np.array([self.notation.extreme_offset(position, upper=upper)]))
        day, ticks = float(wall.days[0]), (wall.nanos[0] - self.phase) / self.tick
        if self.tick < 10**6:  # positions are too coarse for such ticks, so leave a microsecond's room
            ticks += (1 if upper else -1) * 1000 / self.tick
        elif ticks == round(ticks) and (instant.seconds()[0] > position if upper else instant.seconds()[0] < position):
            ticks += -1 if upper else 1  # an open end, just short of this tick
        carry, ticks = divmod(np.floor(ticks) if upper else np.ceil(ticks), DAY // self.tick)
        return day + float(carry), float(ticks)
