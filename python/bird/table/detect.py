"""Which converter each column gets."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Mapping

from bird.encoded import Array
from bird.seeds import derive
from bird.table.cells import Cells
from bird.table.columns import boolean, category, constant, empty, number
from bird.table.columns.base import Column, Declined


def detect(table: list[Cells], declared: Mapping[Hashable, str], seed: int) -> tuple[list[Column], Array | None]:
    return [_one(cells, declared.get(cells.label), derive(seed, i)) for i, cells in enumerate(table)], None


def _one(cells: Cells, declared: str | None, seed: int) -> Column:
    with contextlib.suppress(Declined):
        return empty.fit(cells)
    column: Column = (
        category.fit(cells, seed) if declared == "category" or cells.levels is not None else _guess(cells, seed)
    )
    with contextlib.suppress(Declined):
        return constant.fit(cells, column)
    return column


def _guess(cells: Cells, seed: int) -> Column:
    for fit in (number.fit, boolean.fit):
        with contextlib.suppress(Declined):
            return fit(cells)
    return category.fit(cells, seed)
