"""A user's frame to one matrix of numbers, and back."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bird.encoded import Array, Field, State, checking_state
from bird.seeds import derive
from bird.table import stored
from bird.table.cells import Cells
from bird.table.columns.base import Column
from bird.table.detect import detect
from bird.table.draws import Draws
from bird.table.frames import check_names, find_label
from bird.table.labels import dump_labels, load_labels

_BLOCK_CELLS = 2**15  # transposing this many at a time stays in the cache


class Encoder:
    """The converters of a table's columns, in order. It holds no row, no extreme value and no rare label."""

    def __init__(self, labels: pd.Index, columns: list[Column]) -> None:
        self.labels = labels
        self.columns = columns
        self.fields: list[Field] = []
        for label, column in zip(labels, columns, strict=True):
            column.label, column.start = label, len(self.fields)
            self.fields += column.fields

    @classmethod
    def fit(
        cls, frame: pd.DataFrame, *, columns: Mapping[Any, str] | None = None, min_count: int = 5, seed: int = 0
    ) -> tuple[Encoder, Array, Array | None]:
        """The encoder of a frame, the frame's matrix and, if rows repeat a person, each row's person, counted from 0.

        `columns` gives the types of some columns, in place of those detected.
        """
        _check(frame, min_count)
        declared = {frame.columns[find_label(frame.columns, label)]: kind for label, kind in (columns or {}).items()}
        table = [Cells.of(column, min_count) for _, column in frame.items()]
        converters, people = detect(table, declared, seed)
        encoder = cls(frame.columns, converters)
        fields = [
            field for column, cells in zip(converters, table, strict=True) for field in column.encode_training(cells)
        ]
        return encoder, _side_by_side(fields, len(frame)), people

    def index(self, label: Hashable) -> int:
        """A column's place. The text of a label will do for a label of another type."""
        return find_label(self.labels, label)

    def column(self, label: Hashable) -> Column:
        return self.columns[self.index(label)]

    def encode(self, frame: pd.DataFrame) -> Array:
        """The matrix of new rows. Absent columns, gaps and unknown labels give NaN, and other columns are ignored."""
        check_names(frame.columns)
        given = dict(frame.items())
        fields: list[Array] = []
        for column in self.columns:
            cells = given.get(column.label, given.get(str(column.label)))
            absent = [np.full(len(frame), np.nan)] * len(column.fields)
            fields += absent if cells is None or not absent else column.encode(Cells.of(cells))
        return _side_by_side(fields, len(frame))

    def decode(self, matrix: Array, *, seed: int, first_row: int = 0) -> pd.DataFrame:
        """The frame of a matrix. Made-up values depend only on `seed` and each row's number, from `first_row`."""
        if matrix.ndim != 2 or matrix.shape[1] != len(self.fields):
            raise ValueError(f"matrix has shape {matrix.shape}, but this table has {len(self.fields)} fields")
        matrix = by_column(matrix)
        return self.decode_blocks([matrix[:, column.span] for column in self.columns], seed=seed, first_row=first_row)

    def decode_blocks(self, blocks: Sequence[Array], *, seed: int, first_row: int = 0) -> pd.DataFrame:
        """As `decode`, given each column's fields."""
        rows = np.arange(first_row, first_row + len(blocks[0]), dtype=np.int64)
        decoded = {
            i: column.storage.wrap(column.decode(block, Draws(derive(seed, "column", i), rows)))
            for i, (column, block) in enumerate(zip(self.columns, blocks, strict=True))
        }
        frame = pd.DataFrame(decoded, copy=False)
        frame.columns = self.labels
        return frame

    def describe(self) -> list[dict[str, Any]]:
        """Each column's type, the reason for it, and how many of its distinct values are withheld."""
        return [
            {"column": column.label, "type": column.kind, "reason": column.reason, "withheld": column.withheld}
            for column in self.columns
        ]

    def state(self) -> State:
        return {"labels": dump_labels(self.labels), "columns": stored.dump(self.columns)}

    @classmethod
    def restore(cls, state: State) -> Encoder:
        try:
            with checking_state():
                encoder = cls(load_labels(state["labels"]), stored.load(state["columns"], list[Column]))
                # What the types cannot show, such as an unknown dtype or zone, fails here and not in mid-run.
                encoder.decode(np.zeros((1, len(encoder.fields))), seed=0)
        except (ValueError, pa.ArrowException) as error:
            raise ValueError(f"the model's column types are damaged ({error!s:.200}); fit it again") from error
        return encoder


def _check(frame: pd.DataFrame, min_count: int) -> None:
    if isinstance(min_count, bool) or not isinstance(min_count, int | np.integer) or min_count < 1:
        raise ValueError(f"min_count is {min_count!r}; give a whole number of 1 or more")
    check_names(frame.columns)
    if frame.empty:
        raise ValueError(f"the table has no {'rows' if frame.shape[1] else 'columns'}; give one with data in it")


def _side_by_side(fields: list[Array], n_rows: int) -> Array:
    matrix = np.empty((n_rows, len(fields)))
    block = max(_BLOCK_CELLS // max(len(fields), 1), 1024)
    for start in range(0, n_rows, block):
        for j, field in enumerate(fields):
            matrix[start : start + block, j] = field[start : start + block]
    return matrix


def by_column(matrix: Array) -> Array:
    """The matrix with each column's cells next to each other."""
    if matrix.flags.f_contiguous or matrix.ndim != 2:
        return matrix.astype(np.float64, copy=False)
    copy = np.empty(matrix.shape, order="F")
    block = max(_BLOCK_CELLS // matrix.shape[1], 64)
    for start in range(0, len(matrix), block):
        copy[start : start + block] = matrix[start : start + block]
    return copy
