"""Times of day, as seconds since midnight: typed, as text, or as integers such as 1730."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bird.encoded import Array
from bird.table import arrow, headers
from bird.table.cells import Cells
from bird.table.columns.base import Declined
from bird.table.columns.duration import Ticks
from bird.table.columns.number import Native
from bird.table.columns.quantity import Notation, Quantity
from bird.table.headers import Header
from bird.table.temporal import guess
from bird.table.temporal.layout import Layout
from bird.table.temporal.moments import SECOND, Moments


@dataclass(kw_only=True)
class Time(Quantity):
    kind = "time"

    def _positions(self, values: pa.Array) -> Array:
        seconds = super()._positions(values)
        if np.isnan(seconds).any():  # users may write a time in another way than the table does
            layout = guess.time_layout(arrow.select(values, np.isnan(seconds))) if arrow.is_text(values) else None
            seconds = np.where(np.isnan(seconds), (ClockText(layout) if layout else Ticks()).read(values), seconds)
        return seconds

    def _remedy(self) -> str:
        return "write it as 17:30 or 17:30:00"


def fit(cells: Cells, *, declared: bool = False, pattern: str = "") -> Time:
    if pa.types.is_time(cells.distinct.type):
        return Time.fit(cells, Ticks(), "times of day", declared=declared)
    if arrow.is_text(cells.distinct) and (layout := Layout(pattern) if pattern else guess.time_layout(cells.distinct)):
        parts = layout.parts(cells.distinct)
        if not declared and np.isnan(layout.read(parts).days).sum() > next(iter(parts.values())).null_count:
            raise Declined("some of its values are past the end of a day")
        layout = layout.with_habits(parts)
        return Time.fit(cells, ClockText(layout), f"times written as {layout.pattern}", declared=declared)
    if not (declared or _is_hhmm(cells)):
        raise Declined("its values are not times of day")
    zeros = arrow.is_text(cells.distinct) and arrow.matches(cells.distinct, r"0\d+").any()
    return Time.fit(cells, Hhmm(bool(zeros)), "times written as HHMM", declared=declared)


def _is_hhmm(cells: Cells) -> bool:
    """Other numbers do not skip from 59 to 100 again and again."""
    if not 8 <= len(cells.distinct) <= 1441 or np.isnan(seconds := Hhmm().read(cells.distinct)).any():
        return False
    hours, minutes = (len(np.unique(part)) for part in np.divmod(seconds // 60, 60))
    if Header.of(cells.label).has(headers.TIMES):
        return hours >= 4 and minutes >= 2 and len(seconds) >= 16 and np.median(seconds) > 5 * 3600
    return hours >= 8 and minutes >= 12 and len(seconds) >= 100


@dataclass(frozen=True)
class ClockText(Notation):
    layout: Layout

    def read(self, values: pa.Array) -> Array:
        return self.layout.read(self.layout.parts(values.cast(pa.string()))).nanos / SECOND

    def write(self, numbers: Array, type: pa.DataType) -> pa.Array:
        return self.layout.write(Moments.of(numbers * 0, np.rint(numbers * SECOND)))


@dataclass(frozen=True)
class Hhmm(Notation):
    padded: bool = False

    def read(self, values: pa.Array) -> Array:
        numbers = Native().read(values)
        hours, minutes = np.divmod(np.where((numbers >= 0) & (numbers <= 2400), numbers, np.nan), 100)
        return np.where((minutes < 60) & (minutes == np.rint(minutes)), hours * 3600 + minutes * 60, np.nan)

    def write(self, numbers: Array, type: pa.DataType) -> pa.Array:
        hhmm = np.rint(numbers / 60) + 40 * np.floor(numbers / 3600)
        if type == pa.string():
            return arrow.once_each(lambda distinct: arrow.padded(distinct.astype(np.int64), 4 * self.padded), hhmm)
        return Native().write(hhmm, type)
