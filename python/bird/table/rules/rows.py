"""Encoded rows as rules see them: one position for each cell (see `bird.table.columns.base`)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from bird.encoded import Array
from bird.table.columns.base import Column
from bird.table.columns.category import Category
from bird.table.columns.date import Date
from bird.table.columns.marks import Marked
from bird.table.columns.number import Number
from bird.table.columns.quantity import Quantity

_TABLE_CELLS = 2**16


def is_label(column: Column) -> bool:
    return isinstance(column, Category)


def is_quantity(column: Column) -> bool:
    return isinstance(column, Quantity | Date)


def spacing(column: Column) -> float | None:
    """What the distances between a number's positions are multiples of, with 0 for nothing. Others give None."""
    return column.grid.spacing if isinstance(column, Number) else None


def least_step(column: Column) -> float:
    """How near two positions of a number can lie, and 0 for other columns."""
    return max(column.grid.spacing, column.grid.step) if isinstance(column, Number) else 0.0


def has_values(column: Column) -> bool:
    """Whether a position tells its value."""
    return is_label(column) or is_quantity(column) or column.kind in ("constant", "empty")


def check_values(column: Column, remedy: str) -> None:
    if not has_values(column):
        fault = "hold two numbers" if column.kind == "pair" else "are made up"
        raise ValueError(f"the values of the {column.kind} column {column.label!r} {fault}; {remedy}")


def has_words(column: Column) -> bool:
    """Whether some cells hold a word in place of a quantity. They have no position, and yet are not empty."""
    return isinstance(column, Marked) and bool(column.marks.words)


def stand_in_code(column: Column) -> float:
    """The code that the withheld labels share, or NaN, which equals nothing."""
    return len(column.levels) if isinstance(column, Category) and column.stand_ins else np.nan


class RuleRows:
    """Each column's block of fields. The blocks may be views, so they are replaced and never written to.

    `offsets` holds, for a column that is modelled as its distance from another, its modelled block. `given` marks the
    cells that the user supplied, when rows are being completed, and `lenient` then waives the ranges of columns.
    """

    def __init__(self, columns: Sequence[Column], blocks: list[Array]) -> None:
        self.columns, self.blocks = columns, blocks
        self.offsets: dict[int, Array] = {}
        self.given: Array | None = None
        self.lenient = False
        self._positions: dict[int, Array] = {}
        self._slots: dict[int, Array] = {}

    @classmethod
    def of(cls, columns: Sequence[Column], matrix: Array) -> RuleRows:
        """The rows of an encoder's matrix."""
        return cls(columns, [matrix[:, column.span] for column in columns])

    def __len__(self) -> int:
        return len(self.blocks[0])

    def __getitem__(self, column: int) -> Array:
        if column not in self._positions:
            self._positions[column] = np.ascontiguousarray(self.columns[column].positions(self.blocks[column]))
        return self._positions[column]

    def take(self, index: Array) -> RuleRows:
        return RuleRows(self.columns, [block[index] for block in self.blocks])

    def empty(self, column: int) -> Array:
        gaps = np.isnan(self[column])
        return gaps & ~(self.blocks[column][:, -1] > 0) if has_words(self.columns[column]) else gaps

    def drawn(self, columns: Sequence[int]) -> Array:
        """The rows in which the model, and not the user, chose any of these cells."""
        return np.ones(len(self), bool) if self.given is None else ~np.asarray(self.given[:, columns].all(axis=1))

    def rounded(self, column: int, positions: Array) -> Array:
        """The nearest positions that the column can hold."""
        converter = self.columns[column]
        return converter.positions(converter.place(positions))

    def write(self, column: int, positions: Array, where: Array | None = None) -> None:
        self.write_block(column, self.columns[column].place(positions), where)

    def write_block(self, column: int, block: Array, where: Array | None = None) -> None:
        self.blocks[column] = block if where is None else np.where(where[:, None], block, self.blocks[column])
        self._positions.pop(column, None)
        self._slots.pop(column, None)

    def find(self, listed: CombinationIndex, columns: Sequence[int]) -> Array:
        """`listed.find` for some columns. Many rules share a few columns of codes, which need no hashing."""
        if (table := listed.table) is None:
            return listed.find([self[column] for column in columns])
        cells = np.zeros(len(self), np.int32)
        for column, size in zip(columns, table.shape, strict=True):
            if column not in self._slots:
                self._slots[column] = _slots(self[column])
            cells *= size
            cells += np.minimum(self._slots[column], size - 1)
        return table.take(cells)


def _slots(positions: Array) -> Array:
    """0 for a gap, one more than itself for a small whole number, and `_TABLE_CELLS` for the rest."""
    with np.errstate(invalid="ignore"):
        whole = positions.astype(np.int32)
    slots = np.where((whole == positions) & (whole >= 0) & (whole < _TABLE_CELLS), whole + 1, np.int32(_TABLE_CELLS))
    slots[np.isnan(positions)] = 0
    return slots


def side_by_side(blocks: Sequence[Array], n_rows: int) -> Array:
    return np.concatenate([np.empty((n_rows, 0)), *blocks], axis=1)


class CombinationIndex:
    """Distinct combinations of positions, numbered in order of first appearance. A gap counts as a value."""

    def __init__(self, columns: Sequence[Array]) -> None:
        self._columns, self._steps = columns, []
        self.codes = np.zeros(len(columns[0]), np.int64)
        for positions in columns:
            codes, values = pd.factorize(positions, use_na_sentinel=False)
            self.codes, pairs = pd.factorize(self.codes * len(values) + codes)
            self._steps.append((pd.Index(values), pd.Index(pairs)))
        self.first = np.zeros(len(pairs), np.int64)  # The first row of each combination.
        self.first[self.codes[::-1]] = np.arange(len(self.codes))[::-1]

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def table(self) -> Array | None:
        """What `find` gives for all slots, if they are few. Each axis ends in one for all values beyond its last."""
        slots = tuple(_slots(positions[self.first]) for positions in self._columns)
        shape = [int(own.max(initial=0)) + 2 for own in slots]
        if math.prod(shape) > _TABLE_CELLS:
            return None
        table = np.full(shape, -1, np.int32)
        table[slots] = np.arange(len(self))
        return table

    def find(self, columns: Sequence[Array]) -> Array:
        """The number of each row's combination, or -1."""
        found = np.zeros(len(columns[0]), np.int64)
        for positions, (values, pairs) in zip(columns, self._steps, strict=True):
            codes = values.get_indexer(positions)
            found = pairs.get_indexer(np.where((codes < 0) | (found < 0), -1, found * len(values) + codes))
        return found
