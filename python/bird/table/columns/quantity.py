"""What numbers, times of day and durations share: one field on a grid, and a notation to read and write it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa

from bird.encoded import Array, Condition, Field
from bird.table.cells import Cells
from bird.table.columns import grid, habits, marks
from bird.table.columns.grid import Grid
from bird.table.columns.marks import Marked

Self = TypeVar("Self", bound="Quantity")


@dataclass(frozen=True)
class Notation:
    """How a column writes its numbers."""

    def read(self, values: pa.Array) -> Array:
        """The number that each value stands for, or NaN. Users' own values come in any type."""
        raise NotImplementedError

    def write(self, numbers: Array, type: pa.DataType) -> pa.Array:
        """Values of the column's type, or of one that casts to it. NaN gives null."""
        raise NotImplementedError


@dataclass(kw_only=True)
class Quantity(Marked):
    notation: Notation
    grid: Grid

    @classmethod
    def fit(cls: type[Self], cells: Cells, notation: Notation, what: str, *, declared: bool) -> Self:
        numbers = notation.read(cells.distinct)
        found = marks.fit(cells, np.isfinite(numbers), what, declared=declared)
        steps = grid.fit(numbers, cells)
        if cls.kind == "number":
            steps = habits.fit(steps, numbers, cells)
        return cls(
            storage=cells.storage,
            reason=f"{what} {steps}" if cls.kind == "number" else f"{what}, as seconds {steps}",
            withheld=found.n_lost,
            marks=found,
            notation=notation,
            grid=steps,
        )

    def positions(self, block: Array) -> Array:
        return self.grid.from_field(block[:, 0])

    def bounds(self, low: float, high: float) -> Condition | None:
        low, high = self.grid.bounds(low, high)
        return {self.start: [(low, high)]} if low <= high else None

    def _quantity_fields(self) -> list[Field]:
        return [self._field(step=self.grid.step)]

    def _positions(self, values: pa.Array) -> Array:
        numbers = self.notation.read(values)
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def _place(self, positions: Array) -> list[Array]:
        return [self.grid.to_field(positions)]

    def _write(self, block: Array) -> pa.Array:
        return self.notation.write(self.positions(block), self.storage.arrow_type)
