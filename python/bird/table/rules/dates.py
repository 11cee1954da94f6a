"""What formulas can do with dates, which are seconds since 1970. NaN gives NaN."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from bird.encoded import Array
from bird.table.temporal.moments import Moments, month_starts

DAY = 86_400.0
YEAR = 365.25 * DAY
_LAST_SECOND = 1e14  # Three million years from now, within what NumPy's calendar holds.
MOMENT_PARTS = ("year", "month", "day", "hour", "minute")


def _calendar(seconds: Array, unit: str) -> Array:
    """Whole units since 1970."""
    known = np.abs(seconds) < _LAST_SECOND
    whole = np.floor(np.where(known, seconds, 0)).astype(np.int64).astype("datetime64[s]")
    return np.where(known, whole.astype(f"datetime64[{unit}]").astype(np.int64), np.nan)


def on_the_wall(seconds: Array, zone: str) -> Array:
    offsets = Moments.from_seconds(np.ravel(seconds)).in_zone(zone).offsets
    return np.asarray(seconds + offsets.reshape(np.shape(seconds)))


def _first_day(months: Array) -> Array:
    known = np.abs(months) < _LAST_SECOND / (31 * DAY)
    return np.where(known, month_starts(np.where(known, months, 0)), np.nan)


def moment(year: Array, month: Array, day: Array, hour: Array, minute: Array) -> Array:
    months = (year - 1970) * 12 + month - 1
    days = _first_day(months) + day - 1
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (days < _first_day(months + 1))
    return np.where(exists, days * DAY + hour * 3600 + minute * 60, np.nan)


DATE_PARTS: dict[str, Callable[[Array], Array]] = {
    "year": lambda seconds: _calendar(seconds, "Y") + 1970,
    "quarter": lambda seconds: _calendar(seconds, "M") % 12 // 3 + 1,
    "month": lambda seconds: _calendar(seconds, "M") % 12 + 1,
    "day": lambda seconds: seconds // DAY - _first_day(_calendar(seconds, "M")) + 1,
    "weekday": lambda seconds: (seconds // DAY + 3) % 7,
    "hour": lambda seconds: seconds // 3600 % 24,
    "minute": lambda seconds: seconds // 60 % 60,
}


def date(seconds: Array) -> Array:
    """The start of the day."""
    return seconds // DAY * DAY


def end_of_day(seconds: Array, zone: str) -> Array:
    """The last second of a wall clock's day, in UTC."""
    last = date(seconds) + DAY - 1
    return last - (on_the_wall(last, zone) - last) if zone else last


def age(born: Array, then: Array) -> Array:
    """The birthdays from one date to another."""
    first, second = (31 * _calendar(seconds, "M") + DATE_PARTS["day"](seconds) for seconds in (born, then))
    return np.asarray((second - first) // (12 * 31))
