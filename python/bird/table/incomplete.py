"""A user's table with cells to fill: reading it in the model's terms, and merging the answers back into it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from bird.encoded import Array, State
from bird.seeds import derive
from bird.table import frames
from bird.table.columns.base import Column
from bird.table.encoder import Encoder
from bird.table.given import bare, fill_cells, read_cells
from bird.table.rules.rows import RuleRows

_ABSENT = object()


class IncompleteTable:
    """`blocks` holds the fields of each of the model's columns, and `empty` marks the cells that the user left so."""

    def __init__(self, table: Any, fitted_kind: State, encoder: Encoder) -> None:
        self._frame, kind = frames.to_pandas(table)
        self._kind, self._encoder = frames.with_columns_of(kind, fitted_kind), encoder
        labels = {str(label): label for label in self._frame.columns} | {label: label for label in self._frame.columns}
        self._labels = [labels.get(c.label, labels.get(str(c.label), _ABSENT)) for c in encoder.columns]
        if all(label is _ABSENT for label in self._labels) and len(self._frame.columns):
            raise ValueError(f"the table has none of the model's columns, such as {encoder.columns[0].label!r}")
        self._cells = dict(self._frame.items())
        read = [
            read_cells(column, self._cells.get(label), len(self))
            for column, label in zip(encoder.columns, self._labels, strict=True)
        ]
        self.blocks = [block for block, _ in read]
        self.empty = np.column_stack([empty for _, empty in read])

    def __len__(self) -> int:
        return len(self._frame)

    def filled(self, rows: RuleRows, seed: int) -> Any:
        """The same kind of table, with its empty cells and absent columns taken from `rows`."""
        columns, order = dict[Any, Any](self._cells), []
        for index, (label, column) in enumerate(zip(self._labels, self._encoder.columns, strict=True)):
            order.append(column.label if label is _ABSENT else label)
            wanted = self.empty[:, index] & ~_stays_empty(rows, index, column)
            if label is _ABSENT or wanted.any():
                own_seed = derive(seed, "column", index)
                columns[order[-1]] = fill_cells(column, self._cells.get(label), rows.blocks[index], wanted, own_seed)
        if [label for label in order if label in self._cells] != list(self._cells):
            order = list(columns)
        result = pd.DataFrame({i: bare(columns[label]) for i, label in enumerate(order)})
        result.index = self._frame.index
        result.columns = self._frame.columns if len(order) == self._frame.shape[1] else pd.Index(order)
        return frames.from_pandas(result, self._kind)


def _stays_empty(rows: RuleRows, index: int, column: Column) -> Array:
    return rows.empty(index) if column.fields else np.full(len(rows), column.kind == "empty")
