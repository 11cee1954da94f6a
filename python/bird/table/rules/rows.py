"""Encoded rows as rules see them: one position for each cell (see `bird.table.columns.base`)."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bird.encoded import Array
from bird.table.columns.base import Column
from bird.table.columns.category import Category
from bird.table.columns.date import Date
from bird.table.columns.marks import Marked
from bird.table.columns.quantity import Quantity


def is_label(column: Column) -> bool:
    return isinstance(column, Category)


def is_quantity(column: Column) -> bool:
    return isinstance(column, Quantity | Date)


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
        self._coded: dict[int, tuple[Array, Array]] = {}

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
        self._coded.pop(column, None)

    def find(self, listed: CombinationIndex, columns: Sequence[int]) -> Array:
        """`listed.find` for some columns. Many rules share a few columns of few values, which are hashed only once."""
        for column in set(columns) - set(self._coded):
            self._coded[column] = pd.factorize(self[column], use_na_sentinel=False)
        codes, values = zip(*(self._coded[column] for column in columns), strict=True)
        if not 0 < math.prod(map(len, values)) < len(self):
            return listed.find([self[column] for column in columns])
        grid = np.meshgrid(*values, indexing="ij")
        return listed.find([cells.ravel() for cells in grid]).reshape(grid[0].shape)[codes]


def side_by_side(blocks: Sequence[Array], n_rows: int) -> Array:
    return np.concatenate([np.empty((n_rows, 0)), *blocks], axis=1)


class CombinationIndex:
    """Distinct combinations of positions, numbered in order of first appearance. A gap counts as a value."""

    def __init__(self, columns: Sequence[Array]) -> None:
        self._steps = []
        self.codes = np.zeros(len(columns[0]), np.int64)
        for positions in columns:
            codes, values = pd.factorize(positions, use_na_sentinel=False)
            self.codes, pairs = pd.factorize(self.codes * len(values) + codes)
            self._steps.append((pd.Index(values), pd.Index(pairs)))
        self.first = np.zeros(len(pairs), np.int64)  # The first row of each combination.
        self.first[self.codes[::-1]] = np.arange(len(self.codes))[::-1]

    def __len__(self) -> int:
        return len(self.first)

    def find(self, columns: Sequence[Array]) -> Array:
        """The number of each row's combination, or -1."""
        found = np.zeros(len(columns[0]), np.int64)
        for positions, (values, pairs) in zip(columns, self._steps, strict=True):
            codes = values.get_indexer(positions)
            found = pairs.get_indexer(np.where((codes < 0) | (found < 0), -1, found * len(values) + codes))
        return found
