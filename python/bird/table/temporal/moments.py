"""Points in time as days and nanoseconds, which is exact for every year, and their time zones."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from bird.encoded import Array
from bird.table import arrow

SECOND = 10**9
DAY = 86_400 * SECOND
TICKS = {"s": SECOND, "ms": 10**6, "us": 10**3, "ns": 1}
FIRST_DAY, LAST_DAY = -719_162, 2_932_896  # the years 1 to 9999
_QUARTER_HOUR = 900


@dataclass(frozen=True, eq=False)
class Moments:
    """What a wall clock shows, as floats. `days` since 1970 is NaN for a gap.

    `offsets` are the clock's seconds east of UTC, and NaN where they are not known.
    """

    days: Array
    nanos: Array
    offsets: Array

    @classmethod
    def of(cls, days: Array, nanos: Array | float = 0.0, offsets: Array | float = np.nan) -> Moments:
        return cls(days, days * 0 + nanos, days * 0 + offsets)

    @classmethod
    def from_ticks(cls, ticks: pa.Array, tick: int, offset: float) -> Moments:
        """From counts of `tick` nanoseconds since 1970."""
        days, rest = np.divmod(ticks.fill_null(0).to_numpy().astype(np.int64), DAY // tick)
        return cls.of(np.where(arrow.flags(ticks.is_null()), np.nan, days), rest * float(tick), offset)

    @classmethod
    def from_seconds(cls, seconds: Array) -> Moments:
        """From seconds since 1970 in UTC, which hold microseconds at best."""
        days, rest = np.divmod(np.clip(seconds, FIRST_DAY * 86_400.0, LAST_DAY * 86_400.0 + 86_399), 86_400)
        return cls.of(days, np.rint(rest * 1e6) * 1e3, 0.0)

    def seconds(self) -> Array:
        """Seconds since 1970 in UTC, or on the wall clock where the offset is not known."""
        return self.days * 86_400 - np.nan_to_num(self.offsets) + self.nanos / SECOND

    def to_ticks(self, tick: int) -> pa.Array:
        """Counts of `tick` nanoseconds since 1970 in UTC, kept within 64 bits."""
        reach = 2**63 // (DAY // tick) - 2
        days = np.clip(np.nan_to_num(self.days), -reach, reach).astype(np.int64)
        nanos = np.nan_to_num(self.nanos - np.nan_to_num(self.offsets) * SECOND).astype(np.int64)
        return pa.array(days * (DAY // tick) + nanos // tick, mask=np.isnan(self.days))

    def at_offsets(self, offsets: Array) -> Moments:
        """The same instants on other clocks. Those without an offset are taken to be on these clocks already."""
        carry, nanos = np.divmod(self.nanos + np.nan_to_num(offsets - self.offsets) * SECOND, DAY)
        return Moments(self.days + carry, nanos, offsets)

    def in_zone(self, zone: str) -> Moments:
        seconds, naive = self.seconds(), np.isnan(self.offsets)
        offsets = np.full(len(seconds), np.nan)
        for chosen, on_wall in ((naive, True), (~naive, False)):
            chosen = chosen & ~np.isnan(seconds)
            offsets[chosen] = _zone_offsets(seconds[chosen], zone, on_wall)
        return self.at_offsets(offsets)

    def take(self, rows: Array) -> Moments:
        return Moments(self.days[rows], self.nanos[rows], self.offsets[rows])

    def fill(self, others: Moments, rows: Array) -> None:
        self.days[rows], self.nanos[rows], self.offsets[rows] = others.days, others.nanos, others.offsets


def _zone_offsets(seconds: Array, zone: str, on_wall: bool) -> Array:
    if zone == "UTC" or not len(seconds):
        return np.zeros(len(seconds))
    # Clocks change on the quarter hour, so one look-up serves each.
    inside = np.clip(seconds, (FIRST_DAY + 2) * 86_400, (LAST_DAY - 2) * 86_400)
    codes, quarters = pd.factorize((inside // _QUARTER_HOUR).astype(np.int64) * _QUARTER_HOUR)
    times = pd.DatetimeIndex(quarters.view("M8[s]"))
    if not on_wall:
        return (times.tz_localize("UTC").tz_convert(zone).tz_localize(None).asi8 - quarters)[codes]
    local = times.tz_localize(zone, ambiguous=np.ones(len(times), bool), nonexistent="NaT")
    offsets = quarters - local.asi8
    skipped = local.isna()
    if skipped.any():  # a time that the clocks jumped over is read by the clock of the day before
        offsets[skipped] = _zone_offsets(quarters[skipped] - 86_400, zone, on_wall=False)
    return offsets[codes]


def month_starts(months: Array) -> Array:
    """The first day of each month, both counted from 1970."""
    return months.astype(np.int64).view("M8[M]").astype("M8[D]").view(np.int64)


def months_and_days(days: Array) -> tuple[Array, Array]:
    """Each day's month since 1970, and its place in the month from 0."""
    days = days.astype(np.int64)
    months = days.view("M8[D]").astype("M8[M]").view(np.int64)
    return months, days - month_starts(months)
