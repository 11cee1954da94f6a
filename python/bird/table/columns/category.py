"""Labels. Those that too few people hold share the last code, which decodes to stand-ins."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bird.encoded import Array, Condition, Field
from bird.table import arrow
from bird.table.cells import Cells
from bird.table.columns.base import Column, codes_of
from bird.table.draws import Draws
from bird.table.madeup.stand_ins import stand_ins
from bird.table.stored import require


def fit(cells: Cells, seed: int) -> Category:
    """Any column can be a category."""
    kept = arrow.select(cells.distinct, cells.common)
    withheld = len(cells.distinct) - len(kept)
    # The order of first appearance would tell of the first rows.
    in_order = cells.storage.categorical == "ordered" and cells.levels is not None
    levels = arrow.to_labels(_among(cells.levels, kept) if in_order else kept.sort())
    made_up = stand_ins(cells, levels, seed) if withheld else []
    storage = cells.storage
    if cells.levels is not None:
        listed = arrow.to_labels(_among(cells.levels, kept) if withheld else cells.levels)
        storage = replace(storage, levels=listed + sorted(set(made_up) - set(listed)))
    reason = f"{len(cells.distinct):,} label{'s' * (len(cells.distinct) > 1)}"
    if withheld:
        reason += f", of which {withheld:,} held by fewer than {cells.min_count} people"
    return Category(storage=storage, reason=reason, withheld=withheld, levels=levels, stand_ins=made_up)


def _among(values: pa.Array, chosen: pa.Array) -> pa.Array:
    return values.filter(pc.is_in(values, chosen))


@dataclass(kw_only=True)
class Category(Column):
    kind = "category"

    levels: list[str]
    stand_ins: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require(self.levels or self.stand_ins, "a category without labels")

    @property
    def n_levels(self) -> int:
        return len(self.levels) + bool(self.stand_ins)

    @property
    def fields(self) -> list[Field]:
        return [self._field(n_levels=self.n_levels)]

    @cached_property
    def _values(self) -> pa.Array:
        return arrow.from_labels(self.levels + self.stand_ins, self.storage.arrow_type)

    def encode(self, cells: Cells) -> list[Array]:
        return [cells.per_row(self._codes(cells.distinct))]

    def encode_training(self, cells: Cells) -> list[Array]:
        return [cells.per_row(self._positions(cells.distinct))]

    def decode(self, block: Array, draws: Draws) -> pa.Array:
        codes = block[:, 0]
        if self.stand_ins:
            codes = codes.copy()
            rare = np.flatnonzero(codes >= len(self.levels))
            codes[rare] += draws.take(rare).below(len(self.stand_ins), "stand-in")
        return self._values.take(codes_of(codes, len(self._values)))

    def position(self, value: object) -> float:
        code = self._codes(Cells.of(pd.Series([value], name=self.label)).distinct)
        if len(code) and not np.isnan(code[0]):
            return float(code[0])
        if arrow.is_numeric(self._values) and not np.isnan(number := pd.to_numeric(str(value), errors="coerce")):
            # Between two codes, so that it can end a range.
            return float(np.sum(arrow.floats(self._values[: len(self.levels)]) < number)) - 0.5
        shown = ", ".join(map(repr, self._values[: min(len(self.levels), 8)].to_pylist()))
        raise ValueError(
            f"column {self.label!r} has no label {value!r}, or too few rows had it;"
            f" its labels {'are' if len(self.levels) <= 8 else 'include'} {shown or 'all withheld'}"
        )

    def bounds(self, low: float, high: float) -> Condition | None:
        # A withheld label has no place in the order, so only "any label" lets it in.
        last = self.n_levels - 1 if low < -1 and high > self.n_levels else len(self.levels) - 1
        low, high = math.ceil(max(low, 0)), math.floor(min(high, last))
        return {self.start: [(float(low), float(high))]} if low <= high else None

    def _positions(self, values: pa.Array) -> Array:
        return np.nan_to_num(self._codes(values), nan=len(self.levels))

    def _codes(self, values: pa.Array) -> Array:
        """Each value's code, or NaN. Values of another type than the levels are matched by what they say."""
        levels = self._values[: len(self.levels)]
        if values.type != levels.type:
            values, levels = _alike(values, levels)
        return arrow.floats(pc.index_in(values, levels, skip_nulls=True))


def _alike(*arrays: pa.Array) -> list[pa.Array]:
    if any(map(arrow.is_numeric, arrays)):
        numbers = (pd.to_numeric(values.cast(pa.string()).to_pandas(), errors="coerce") for values in arrays)
        return [pa.array(values.astype(float), from_pandas=True) for values in numbers]
    if any(pa.types.is_timestamp(values.type) or pa.types.is_date(values.type) for values in arrays):
        moments = (pd.to_datetime(values.to_pandas(), errors="coerce", format="ISO8601", utc=True) for values in arrays)
        return [pa.array(values).cast(pa.timestamp("us", "UTC"), safe=False) for values in moments]
    return [pc.utf8_lower(values.cast(pa.string())) for values in arrays]
