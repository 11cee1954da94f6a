"""Lengths of time, as seconds: typed, or as text such as `36:15:00`, `2 days 03:00:00` and `PT1H30M`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bird.encoded import Array
from bird.table import arrow
from bird.table.cells import Cells
from bird.table.columns.base import Declined
from bird.table.columns.quantity import Notation, Quantity
from bird.table.stored import require
from bird.table.temporal.moments import SECOND, TICKS

_CLOCK = (
    r"(?:(?P<days>-?\d{1,9}) day(?P<after>s?,? \+?))?(?P<sign>-?)(?P<hours>\d{1,9}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d)(?:\.(?P<fraction>\d{1,9}))?)?"
)
_ISO = (
    r"(?P<sign>-?)P(?:(?P<days>\d{1,9})D)?"
    r"(?:T(?:(?P<hours>\d{1,9})H)?(?:(?P<minutes>\d{1,9})M)?(?:(?P<seconds>\d{1,9})(?:\.(?P<fraction>\d{1,9}))?S)?)?"
)


@dataclass(kw_only=True)
class Duration(Quantity):
    kind = "duration"

    def position(self, value: object) -> float:
        if isinstance(value, str) and value.strip()[-1:].isalpha() and "P" not in value:
            try:
                return pd.Timedelta(value).total_seconds()
            except ValueError:
                pass  # reported below, with the column's name
        return super().position(value)

    def _remedy(self) -> str:
        return "write it as 01:30:00, 90 min or 2 days"


def fit(cells: Cells, *, declared: bool = False) -> Duration:
    if pa.types.is_duration(cells.distinct.type):
        return Duration.fit(cells, Ticks(), "durations", declared=declared)
    if not arrow.is_text(cells.distinct) or np.isnan(Ticks().read(arrow.spread(cells.distinct))).all():
        raise Declined("its values are not durations")
    return Duration.fit(cells, _spelling(cells.distinct), "durations", declared=declared)


@dataclass(frozen=True)
class Ticks(Notation):
    """Arrow's own times and durations."""

    def read(self, values: pa.Array) -> Array:
        if pa.types.is_time(values.type) or pa.types.is_duration(values.type):
            return arrow.floats(arrow.ticks(values)) / (SECOND // TICKS[values.type.unit])
        if not arrow.is_text(values):
            return np.full(len(values), np.nan)
        seconds = _seconds(arrow.extract(values, _CLOCK))
        iso = arrow.matches(values, r"\s*-?PT?\d.*")
        return np.where(iso, _seconds(arrow.extract(values, _ISO)), seconds) if iso.any() else seconds

    def write(self, numbers: Array, type: pa.DataType) -> pa.Array:
        counts = np.clip(np.rint(numbers * (SECOND // TICKS[type.unit])), -9.2e18, 9.2e18)
        return arrow.from_ticks(pa.array(np.nan_to_num(counts).astype(np.int64), mask=np.isnan(counts)), type)


@dataclass(frozen=True)
class DurationText(Ticks):
    """The styles are `36:15:00`, pandas' `1 days 12:15:00`, Python's `1 day, 12:15:00` and `P1DT12H15M`."""

    style: Literal["clock", "pandas", "python", "iso"]
    width: int = 2
    seconds: bool = True
    fraction: int = 0

    def __post_init__(self) -> None:
        require(1 <= self.width <= 9 and 0 <= self.fraction <= 9, "a duration's width")

    def write(self, numbers: Array, type: pa.DataType) -> pa.Array:
        return arrow.once_each(self._spell, numbers)

    def _spell(self, numbers: Array) -> pa.Array:
        # With a count of days, only that count is negative.
        signed = self.style in ("clock", "iso")
        sign = pc.if_else(pa.array((numbers < 0) & signed), "-", "")
        units = np.rint(np.clip((np.abs(numbers) if signed else numbers) * 10**self.fraction, -9e18, 9e18))
        total, fraction = np.divmod(units.astype(np.int64), 10**self.fraction)
        days, total = (total * 0, total) if self.style == "clock" else np.divmod(total, 86_400)
        hours, minutes, seconds = total // 3600, total // 60 % 60, total % 60
        point = arrow.join(".", arrow.padded(fraction, self.fraction)) if self.fraction else ""
        if self.style == "iso":
            d, h, m, s = (arrow.padded(part, 1) for part in (days, hours, minutes, seconds))
            text = pc.replace_substring_regex(arrow.join("P", d, "DT", h, "H", m, "M", s, point, "S"), "^P0D", "P")
            for zero, kept in ((r"T0H", "T"), (r"([TH])0M", r"\1"), (r"([HM])0S|T0S$", r"\1"), (r"^P$", "PT0S")):
                text = pc.replace_substring_regex(text, zero, kept)
            return arrow.join(sign, text)
        tail = [":", arrow.padded(seconds, 2), point] if self.seconds else []
        clock = arrow.join(sign, arrow.padded(hours, self.width), ":", arrow.padded(minutes, 2), *tail)
        return clock if signed else arrow.join(arrow.once_each(self._days, days), clock)

    def _days(self, days: Array) -> pa.Array:
        if self.style == "pandas":
            return pa.array([f"{n} days {'+' * (n < 0)}" for n in days.tolist()], pa.string())
        return pa.array([f"{n} day{'s' * (abs(n) != 1)}, " if n else "" for n in days.tolist()], pa.string())


def _seconds(parts: dict[str, pa.Array]) -> Array:
    days, hours, minutes, seconds = (arrow.digits(parts[name]) for name in ("days", "hours", "minutes", "seconds"))
    total = days * 86_400 + hours * 3600 + minutes * 60 + seconds
    total = total + arrow.floats(pc.utf8_rpad(parts["fraction"], 9, "0")) / SECOND
    return np.where(arrow.matches(parts["sign"], "-"), -total, total)


def _spelling(text: pa.Array) -> DurationText:
    parts, iso = arrow.extract(text, _CLOCK), arrow.extract(text, _ISO)
    if iso["sign"].null_count < parts["sign"].null_count:
        return DurationText("iso", fraction=pc.max(pc.utf8_length(iso["fraction"])).as_py())
    lengths = {name: pc.min_max(pc.utf8_length(part)).as_py() for name, part in parts.items()}
    comma = arrow.matches(parts["after"], ".*,.*").any()
    return DurationText(
        "python" if comma else "pandas" if lengths["days"]["max"] else "clock",
        width=lengths["hours"]["min"],
        seconds=lengths["seconds"]["max"] > 0,
        fraction=lengths["fraction"]["max"],
    )
