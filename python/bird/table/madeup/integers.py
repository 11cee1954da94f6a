"""Made-up integers: counters, and numbers of a given width."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bird.encoded import Array
from bird.table import arrow
from bird.table.cells import Cells
from bird.table.draws import Draws
from bird.table.madeup.maker import Maker
from bird.table.stored import require

# If real values fill more of their shape than this, made-up ones get a digit more.
MAX_DENSITY = 0.05
_MOST = 0.9
_INT64 = 2**63 - 1


@dataclass(frozen=True, kw_only=True)
class Counter(Maker):
    first: int

    def make(self, draws: Draws) -> pa.Array:
        return pa.array(draws.rows + self.first)


@dataclass(frozen=True, kw_only=True)
class Integers(Maker):
    """The `size` integers from `first` on, in a scrambled order."""

    first: int
    size: int

    def __post_init__(self) -> None:
        require(self.first >= 0 and self.size > 0 and self.first + self.size <= _INT64, "a range of identifiers")

    def make(self, draws: Draws) -> pa.Array:
        n_right = 10 ** (len(str(self.size)) // 2) if self.size >= 100 else 1
        n_right = math.gcd(n_right, self.size) if self.size < 10**6 else n_right
        n_left = min(self.size // n_right, 2**32)
        left, right = draws.pair(n_left, n_right)
        scrambled = left * n_right + right
        beyond = self.unique & (draws.rows >= n_left * n_right)
        return pa.array(self.first + np.where(beyond, draws.rows, scrambled))


def largest(type: pa.DataType) -> int:
    """The largest integer up to which a type holds them all."""
    if pa.types.is_integer(type):
        return min(int(np.iinfo(type.to_pandas_dtype()).max), _INT64)
    if pa.types.is_decimal(type):
        return min(10 ** (type.precision - type.scale) - 1, _INT64)
    return {pa.float32(): 2**24, pa.float64(): 2**53}.get(type, _INT64)


def is_counter(numbers: Array, cells: Cells) -> bool:
    """Whether the integers are all different, and fill at least half of their range."""
    return len(numbers) == cells.n_filled and np.ptp(numbers) < 2 * len(numbers)


def counter(numbers: Array) -> Counter:
    """A counter from a round number at or below the column's first."""
    lowest = int(np.clip(numbers.min(), 0, 1e18))
    unit = 10 ** (len(str(lowest)) - 1)
    rounded = lowest // unit * unit
    return Counter(unique=True, first=min(lowest, 1) if lowest < 100 else rounded + (lowest > rounded))


def fit(cells: Cells, unique: bool) -> Integers:
    numbers = np.abs(np.nan_to_num(arrow.floats(cells.distinct), posinf=0, neginf=0))
    top = largest(cells.distinct.type)
    unit = 10 ** (len(str(min(int(np.quantile(numbers, 0.75, method="lower")), top // 2))) - 1)
    leading = np.where(numbers < 100 * unit, numbers // unit, -1).astype(np.intp)
    possible = [digit for digit in range(1, 10) if (digit + 1) * unit <= top] or [1]
    digits = quiet_digits(cells, leading, possible, unit)
    is_dense = not digits and len(numbers) > MAX_DENSITY * len(possible) * unit
    crowded = np.flatnonzero(cells.holders(leading) >= cells.min_count)
    if (digits or is_dense) and cells.share(np.isin(leading, crowded)) >= _MOST:
        # A stretch as long as the real one, just above it. The digit between them may hold its last few values.
        first, length = int(crowded[-1]) + 2, max(len(crowded), math.ceil(len(numbers) / unit))
        above = list(range(first, first + length))
        if (not digits or set(above) <= set(digits)) and (first + length) * unit <= top:
            digits = above
    if is_dense and not digits and 100 * unit <= top:
        unit *= 10
    digits = digits or possible
    return Integers(unique=unique, first=digits[0] * unit, size=len(digits) * unit)


def quiet_digits(cells: Cells, leading: Array, possible: list[int], each: int) -> list[int]:
    """The longest run of leading digits that few people have, or none if it has less room than the column needs.

    Real numbers are often handed out in sequence. Staying clear of that stretch keeps made-up ones from meeting them,
    and rests only on what many people share. `each` is how many values one leading digit allows.
    """
    crowded = set(np.flatnonzero(cells.holders(leading) >= cells.min_count).tolist())
    runs = [list(run) for taken, run in itertools.groupby(possible, crowded.__contains__) if not taken]
    longest = max(reversed(runs), key=len, default=[])
    return longest if len(longest) * each >= len(cells.distinct) else []
