"""Numbers that are often, but not always, a copy of another column or the sum of two.

Models find such links between fields, and the stretching that makes heaps would hide them. The link matters more.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from bird.encoded import Array
from bird.table.cells import Cells
from bird.table.columns.base import Column
from bird.table.columns.grid import Grid
from bird.table.columns.lattice import NEARLY_ALL, Lattice
from bird.table.columns.number import Number

_ROWS = 300
_NEIGHBOURS = 15  # on each side
_LEAST_ROWS = 8
_LEAST_COPIES = 0.03
_LEAST_SUMS = 0.1


def free_of_heaps(columns: Sequence[Column], table: Sequence[Cells]) -> None:
    """Take the heaps from each number that is linked to others."""
    numbers = [(column, cells) for column, cells in zip(columns, table, strict=True) if isinstance(column, Number)]
    for at, (column, cells) in enumerate(numbers):
        grid = column.grid
        if not isinstance(grid, Lattice) or not (grid.heaps or grid.pull < NEARLY_ALL):
            continue
        rows = np.flatnonzero(np.append(~cells.common, False)[cells.codes])
        rows = rows[:: len(rows) // _ROWS + 1]
        others = numbers[max(at - _NEIGHBOURS, 0) : at] + numbers[at + 1 : at + 1 + _NEIGHBOURS]
        if others and _is_linked(_sizes(column, cells, rows), np.array([_sizes(*other, rows) for other in others])):
            column.grid = _unheaped(grid)
            column.reason = column.reason.replace(str(grid), str(column.grid))


def _sizes(column: Number, cells: Cells, rows: Array) -> Array:
    codes = cells.codes[rows]
    sizes = np.abs(column.notation.read(cells.distinct.take(np.maximum(codes, 0))))
    return np.where((codes >= 0) & (sizes < 1e30), sizes, np.nan)


def _is_linked(own: Array, others: Array) -> bool:
    """A link in all rows is left to the rules, which work on the numbers themselves."""
    first, second = (others[at] for at in np.triu_indices(len(others), 1))
    for results, least in ((others, _LEAST_COPIES), (first + second, _LEAST_SUMS), (abs(first - second), _LEAST_SUMS)):
        misses = np.abs(results - own)
        n_hits = np.count_nonzero(misses <= 1e-9 * own, axis=1)
        if np.any((n_hits >= max(least * len(own), _LEAST_ROWS)) & (misses > 1e-9 * own).any(axis=1)):
            return True
    return False


def _unheaped(lattice: Lattice) -> Grid:
    is_own_grid = not lattice.ruler.curve and lattice.ruler.unit == lattice.spacing
    if is_own_grid or lattice.pull < NEARLY_ALL:
        return Grid(**{field.name: getattr(lattice, field.name) for field in fields(Grid)})
    return replace(lattice, heaps=[], heap_pulls=[])
