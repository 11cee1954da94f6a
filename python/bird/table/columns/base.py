"""What every converter offers.

A value has three forms: the user's *cell*, its *fields* in the matrix, and its *position*, one number that orders and
compares it. Positions are the number itself, seconds for times and durations, seconds since 1970 (UTC) for dates, and
the code for categories. A gap's position is NaN.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa

from bird.encoded import Array, Condition, Field
from bird.table.cells import Cells
from bird.table.draws import Draws
from bird.table.storage import Storage


class Declined(Exception):
    """Why a converter does not take a column. It never quotes a cell."""


@dataclass(kw_only=True)
class Column:
    """A fitted converter. `withheld` counts the distinct real values that it will never show."""

    kind: ClassVar[str]

    storage: Storage
    reason: str
    withheld: int = 0
    # The encoder sets these two.
    label: Hashable = field(init=False, default=None)
    start: int = field(init=False, default=0)

    @property
    def fields(self) -> list[Field]:
        """The first field, if there is one, is NaN for a gap."""
        raise NotImplementedError

    @property
    def span(self) -> slice:
        """Where its fields lie in the matrix."""
        return slice(self.start, self.start + len(self.fields))

    def encode(self, cells: Cells) -> list[Array]:
        """Each field of new rows, with NaN for whatever cannot be read."""
        raise NotImplementedError

    def encode_training(self, cells: Cells) -> list[Array]:
        """Each field of the rows that it was fitted on."""
        return self.encode(cells)

    def decode(self, block: Array, draws: Draws) -> pa.Array:
        """The values of a block, which is `matrix[:, self.span]`."""
        raise NotImplementedError

    def comparable(self, column: pd.Series) -> Array:
        """The positions of real or decoded cells."""
        cells = Cells.of(column)
        return cells.per_row(self._positions(cells.distinct))

    def positions(self, block: Array) -> Array:
        """The positions that a block's cells would have, without decoding it."""
        return block[:, 0]

    def place(self, positions: Array) -> Array:
        """The block whose cells lie nearest to the given positions."""
        return positions[:, None]

    def position(self, value: object) -> float:
        """The position of a user's value, given as a Python value or as text."""
        found = float(self.comparable(pd.Series([value], name=self.label))[0])
        if np.isnan(found):
            raise ValueError(f"{value!r} is not a value of the {self.kind} column {self.label!r}; {self._remedy()}")
        return found

    def bounds(self, low: float, high: float) -> Condition | None:
        """Bounds on the matrix for a filled cell in a closed range of positions, or None if no row can be.

        The bounds may let in more than the range does: filter on `positions` to be exact.
        """
        raise NotImplementedError

    def gap(self) -> Condition | None:
        """Bounds on the matrix for an empty cell, or None if no row can have one."""
        return {self.start: [(np.nan, np.nan)]} if self.fields else None

    def _positions(self, values: pa.Array) -> Array:
        raise NotImplementedError

    def _remedy(self) -> str:
        return "write it as the table does"

    def _field(self, part: str = "", *, n_levels: int = 0, step: float = 0.0) -> Field:
        return Field(f"{self.label} ({part})" if part else str(self.label), n_levels, step)


def codes_of(field: Array, n_levels: int) -> pa.Array:
    """A category's field as indices, with null for a gap."""
    gaps = np.isnan(field)
    return pa.array(np.clip(np.where(gaps, 0, field), 0, n_levels - 1).astype(np.int32), mask=gaps)
