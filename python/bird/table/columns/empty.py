"""Columns that come out empty."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bird.encoded import Array, Condition, Field
from bird.table.cells import Cells
from bird.table.columns.base import Column, Declined
from bird.table.draws import Draws


def fit(cells: Cells) -> Empty:
    if not cells.n_filled:
        return Empty(storage=cells.storage, reason="no cell is filled")
    if not cells.has_gaps or cells.shared(cells.counts > 0):
        raise Declined("it has values")
    reason = f"filled for fewer than {cells.min_count} people, whose values are withheld"
    return Empty(storage=cells.storage, reason=reason, withheld=len(cells.distinct))


@dataclass(kw_only=True)
class Empty(Column):
    kind = "empty"

    @property
    def fields(self) -> list[Field]:
        return []

    def encode(self, cells: Cells) -> list[Array]:
        return []

    def decode(self, block: Array, draws: Draws) -> pa.Array:
        return pa.nulls(len(block), self.storage.arrow_type)

    def positions(self, block: Array) -> Array:
        return np.full(len(block), np.nan)

    def place(self, positions: Array) -> Array:
        return np.empty((len(positions), 0))

    def bounds(self, low: float, high: float) -> Condition | None:
        return None

    def gap(self) -> Condition | None:
        return {}

    def _positions(self, values: pa.Array) -> Array:
        return np.zeros(len(values))
