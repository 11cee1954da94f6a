"""What passes between users' tables and the models: one matrix of plain numbers.

A cell of the matrix is a number in its column's units, a category's code, or NaN for a gap.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# What a model file can hold: nested dicts and lists of JSON values and numeric arrays.
State: TypeAlias = dict[str, Any]

LARGEST = float(np.finfo(np.float64).max)


@contextmanager
def checking_state() -> Iterator[None]:
    """Turn the errors that a state of the wrong shape causes into the one that callers expect."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError) as error:
        raise ValueError(f"the saved state is not of the expected form ({error!r:.80})") from error


@dataclass(frozen=True)
class Field:
    """One column of the matrix.

    A category has `n_levels` codes, counted from 0. A number has no levels, and is a multiple of `step` unless
    that is 0.
    """

    name: str
    n_levels: int = 0
    step: float = 0.0


@dataclass(frozen=True)
class Evidence:
    """What is known about some rows: closed bounds on each cell, as two matrices.

    (-inf, inf) leaves a cell free, (NaN, NaN) makes it a gap, and (-LARGEST, LARGEST) makes it anything but a gap.
    """

    low: Array
    high: Array

    @classmethod
    def free(cls, n_rows: int, n_fields: int) -> Evidence:
        return cls(np.full((n_rows, n_fields), -np.inf), np.full((n_rows, n_fields), np.inf))

    def __len__(self) -> int:
        return len(self.low)

    def take(self, rows: Array | slice) -> Evidence:
        return Evidence(self.low[rows], self.high[rows])

    def hold(self, rows: Array) -> Array:
        """Drawn rows, kept to the evidence: a known cell has its own value, and rounding never leaves the bounds."""
        return np.where(self.low < self.high, np.clip(rows, self.low, self.high), self.low)


# For each constrained field, the disjoint closed intervals that it may lie in, with bounds as in `Evidence`.
Condition: TypeAlias = dict[int, list[tuple[float, float]]]
