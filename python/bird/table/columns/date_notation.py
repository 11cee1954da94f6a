"""How a column holds its dates: typed, as text, as integers such as 20240131, or as a count since 1970."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bird.encoded import Array
from bird.table import arrow, headers
from bird.table.cells import Cells
from bird.table.columns.base import Declined
from bird.table.headers import Header
from bird.table.stored import require
from bird.table.temporal import guess, zones
from bird.table.temporal.layout import Layout, offsets_of
from bird.table.temporal.moments import DAY, TICKS, Moments

_USUAL_DAYS = (-62_000, 66_000)  # about 1800 to 2150
_FIRST_BIRTH_YEAR = 1930  # of those written with two digits, as spreadsheets read them


class AmbiguousOrder(ValueError):
    """Every date of a column can be read with the day first and with the month first."""


@dataclass(frozen=True)
class DateNotation:
    """`suffixes` spell the offsets from UTC that text has, the usual one first. `epoch` is a count's unit in ns.

    Where no one `zone` explains the suffixes, `seasons` gives each the zone whose summer or winter it keeps to, if any.
    """

    layout: Layout | None = None
    zone: str = ""
    suffixes: list[str] = field(default_factory=list)
    epoch: int = 0
    seasons: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require(self.epoch in (0, *TICKS.values()) and np.isfinite(self.offsets).all(), "a date's notation")
        require(len(self.seasons) in (0, len(self.suffixes)) and set(self.seasons) <= {"", *zones.ZONES}, "a season")

    @cached_property
    def offsets(self) -> Array:
        return offsets_of(pa.array(self.suffixes, pa.string()))

    @property
    def has_own_offsets(self) -> bool:
        """Whether rows differ in their offsets, and no zone tells which each has."""
        return len(self.suffixes) > 1 and not self.zone

    @property
    def day_first(self) -> bool | None:
        """Whether the day comes before the month, if the layout starts with one of them as a number."""
        start = self.layout.pattern.replace("%-", "%")[:5] if self.layout else ""
        return {("%d", "%m"): True, ("%m", "%d"): False}.get((start[:2], start[3:]))

    def read(self, values: pa.Array) -> Moments:
        """Values of any type, on the column's clock."""
        if pa.types.is_timestamp(values.type):
            moments = Moments.from_ticks(arrow.ticks(values), TICKS[values.type.unit], 0 if values.type.tz else np.nan)
        elif pa.types.is_date(values.type):
            moments = Moments.from_ticks(arrow.ticks(values.cast(pa.date32())), DAY, np.nan)
        else:
            moments = self._read_text(_text(values))
        return self.localise(moments)

    def _read_text(self, text: pa.Array) -> Moments:
        if not self.epoch:
            return guess.read_dates(text, self.layout)
        moments = Moments.from_ticks(
            arrow.extract(text, r"(?P<n>-?\d{1,18}|[1-8]\d{18})")["n"].cast(pa.int64()), self.epoch, 0
        )
        others = np.flatnonzero(np.isnan(moments.days))
        moments.fill(guess.read_dates(text.take(others), None), others)
        return moments

    def localise(self, moments: Moments) -> Moments:
        if self.zone:
            return moments.in_zone(self.zone)
        if self.has_own_offsets:
            return moments.at_offsets(self.offsets[self.suffix_codes(moments.offsets)])
        offset = self.offsets[0] if self.suffixes else 0.0
        if np.isnan(moments.offsets).all():
            return replace(moments, offsets=np.full(len(moments.days), offset))
        return moments.at_offsets(np.full(len(moments.days), offset))

    def with_suffixes(self, moments: Moments, codes: Array) -> Moments:
        """Wall clocks at the offsets of some suffixes. One that is out of season gives way to its zone's other."""
        codes = np.clip(codes, 0, len(self.suffixes) - 1)
        moments = replace(moments, offsets=self.offsets[codes])
        for code, zone in enumerate(self.seasons):
            if zone:
                moments.offsets[codes == code] = zones.in_season(moments.take(codes == code), zone)
        return moments

    def suffix_codes(self, offsets: Array) -> Array:
        """Which suffix spells each offset. Others get the usual one."""
        codes = pc.index_in(pa.array(offsets + 0.0), pa.array(self.offsets + 0.0))
        return codes.fill_null(0).to_numpy().astype(np.intp)

    def extreme_offset(self, position: float, *, upper: bool) -> float:
        """The largest or smallest offset that the column's clocks can have around a position."""
        near = self.localise(Moments.from_seconds(position + np.array([-7200.0, 0.0, 7200.0]))).offsets
        return float((max if upper else min)([*near, *self.offsets]))

    def write(self, moments: Moments, type: pa.DataType) -> pa.Array:
        if self.layout:
            if len(self.suffixes) < 2:
                return self.layout.write(moments, "".join(self.suffixes))
            moments = self.localise(moments)  # moves on a time that the clocks jumped over
            return self.layout.write(moments, pa.array(self.suffixes).take(self.suffix_codes(moments.offsets)))
        if self.epoch:
            return moments.to_ticks(self.epoch).cast(type, safe=False)
        if pa.types.is_date(type):
            return arrow.from_ticks(moments.to_ticks(DAY), pa.date32())
        return arrow.from_ticks(moments.to_ticks(TICKS[type.unit]), type)

    def __str__(self) -> str:
        if self.layout:
            return f"dates written as {self.layout.pattern}"
        return "dates counted from 1970" if self.epoch else f"dates in {self.zone}" if self.zone else "dates"


def fit(cells: Cells, *, declared: bool, pattern: str, day_first: bool | None) -> tuple[DateNotation, Moments]:
    """A column's notation, and its distinct values read by it."""
    type = cells.distinct.type
    if pa.types.is_timestamp(type) or pa.types.is_date(type):
        notation = DateNotation(zone=getattr(type, "tz", None) or "")
        return notation, notation.read(cells.distinct)
    hinted = declared or Header.of(cells.label).has(headers.TIMES)
    if arrow.is_numeric(cells.distinct):
        numbers = arrow.floats(cells.distinct)
        if (numbers != np.rint(numbers)).any() or not (pattern or np.median(numbers) > 1e5):
            raise Declined("its numbers do not spell dates")
        if hinted and not pattern and (epoch := _epoch(numbers)) and not _is_compact(numbers):
            notation = DateNotation(epoch=epoch)
            return notation, notation.read(cells.distinct)
    elif not arrow.is_text(cells.distinct):
        raise Declined("its values are not dates")
    text = _text(cells.distinct)
    layout = Layout(pattern) if pattern else _layout(cells, text, day_first)
    if Header.of(cells.label).has(headers.BIRTHS):
        layout = replace(layout, first_year=_FIRST_BIRTH_YEAR)
    if not declared:
        _check_plausible(layout, arrow.spread(text), hinted)
    parts = layout.parts(text)
    moments, suffixes = layout.read(parts), _suffixes(cells, parts["z"]) if "z" in parts else []
    notation = DateNotation(layout.with_habits(parts), zones.zone_of(moments) if len(suffixes) > 1 else "", suffixes)
    if notation.has_own_offsets:
        notation = replace(notation, seasons=zones.seasons_of(moments, notation.offsets))
    if np.isnan(moments.days).all():
        raise Declined(f"none of its values is a date written as {layout.pattern}")
    return notation, notation.localise(moments) if np.isfinite(moments.days).all() else notation.read(text)


def _text(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        numbers = arrow.floats(values)
        whole = np.abs(numbers) < 2**63
        values = pa.array(np.where(whole, numbers, 0).astype(np.int64), mask=~whole)
    return values.cast(pa.string())


def _epoch(numbers: Array) -> int:
    """The unit in which most of the numbers lie between 1990 and 2060, or 0."""
    low, high = np.quantile(numbers, [0.1, 0.9], method="nearest")
    return next((tick for tick in TICKS.values() if low * tick > 6.3e17 and high * tick < 2.85e18), 0)


def _is_compact(numbers: Array) -> bool:
    return any(1800 <= np.median(numbers) / 10**digits <= 2150 for digits in (8, 10))


def _layout(cells: Cells, text: pa.Array, day_first: bool | None) -> Layout:
    layouts = guess.date_layouts(text)
    if not layouts:
        raise Declined("its values are not dates in a known format")
    if len(layouts) == 1 or day_first is not None:
        return layouts[-1 if day_first is False else 0]
    one, other = (layout.read(layout.parts(text)).days for layout in layouts)
    if np.isfinite(one).mean() < 0.8 or len(text) == 1:
        raise Declined("its values are not dates in a known format")
    if np.array_equal(one, other, equal_nan=True):
        return layouts[0]
    options = " or ".join(repr(f"date:{layout.pattern}") for layout in layouts)
    raise AmbiguousOrder(
        f"the dates in column {cells.label!r} can be read with the day or the month first; give it the type {options}"
    )


def _check_plausible(layout: Layout, sample: pa.Array, hinted: bool) -> None:
    """Codes and amounts can look like dates, but not for long."""
    days = layout.read(layout.parts(sample)).days
    usual = int(np.sum((days > _USUAL_DAYS[0]) & (days < _USUAL_DAYS[1])))
    if layout.pattern.replace("%", "").isalpha():
        needed = 1 if hinted else 12 if layout.has("d") else np.inf
        plausible = usual >= max(needed, 0.9 * len(sample) - 2)
    else:
        plausible = layout.has("d") or usual > len(sample) / 2
    if not plausible:
        raise Declined("too few of its values are dates")


def _suffixes(cells: Cells, spelled: pa.Array) -> list[str]:
    coded = pc.if_else(pc.equal(spelled, ""), None, spelled).dictionary_encode()
    holders = cells.holders(coded.indices.fill_null(-1).to_numpy().astype(np.intp))
    ranked = sorted(zip(-holders, coded.dictionary.to_pylist(), strict=True))
    return [suffix for rank, (count, suffix) in enumerate(ranked) if -count >= cells.min_count or not rank]
