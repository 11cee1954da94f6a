"""Columns with one value in every row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bird.encoded import Array, Condition, Field
from bird.table import arrow
from bird.table.cells import Cells
from bird.table.columns.base import Column, Declined
from bird.table.draws import Draws


def fit(cells: Cells, scale: Column) -> Constant:
    """`scale` is the converter that the column would have if it varied."""
    if len(cells.distinct) != 1 or cells.has_gaps:
        raise Declined("it varies")
    if not cells.common[0]:
        raise Declined("too few people hold its value")
    value = arrow.to_labels(cells.distinct)[0]
    return Constant(storage=scale.storage, reason="the same in every row", value=value, scale=scale)


@dataclass(kw_only=True)
class Constant(Column):
    kind = "constant"

    value: str
    scale: Column

    @property
    def fields(self) -> list[Field]:
        return []

    def encode(self, cells: Cells) -> list[Array]:
        return []

    def decode(self, block: Array, draws: Draws) -> pa.Array:
        return pa.repeat(self._value()[0], len(block))

    def positions(self, block: Array) -> Array:
        return np.repeat(self._positions(self._value()), len(block))

    def place(self, positions: Array) -> Array:
        return np.empty((len(positions), 0))

    def position(self, value: object) -> float:
        self.scale.label = self.label
        return self.scale.position(value)

    def bounds(self, low: float, high: float) -> Condition | None:
        return {} if low <= self._positions(self._value())[0] <= high else None

    def _positions(self, values: pa.Array) -> Array:
        return self.scale._positions(values)

    def _value(self) -> pa.Array:
        return arrow.from_labels([self.value], self.storage.arrow_type)
