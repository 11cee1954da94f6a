"""Two whole numbers in one cell, as in a blood pressure of `120/80`. Its position is the first."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bird.encoded import Array, Field
from bird.table import arrow
from bird.table.cells import Cells
from bird.table.columns import marks
from bird.table.columns.base import Declined
from bird.table.columns.marks import Marked

_PAIR = r"(?P<first>0|[1-9]\d{0,2})(?P<separator> ?/ ?)(?P<second>0|[1-9]\d{0,2})"
_LEAST_VALUES = 20
_LEAST_RARE = 0.1  # With fewer rows of rare values, they do better as labels.


def fit(cells: Cells) -> Pair:
    if not arrow.is_text(cells.distinct) or not arrow.matches(arrow.spread(cells.distinct), _PAIR).any():
        raise Declined("its values are not pairs of numbers")
    if len(cells.distinct) < _LEAST_VALUES or cells.share(~cells.common) < _LEAST_RARE:
        raise Declined("its values repeat, as labels do")
    parts = arrow.extract(cells.distinct, _PAIR)
    seconds = arrow.floats(parts["second"])
    found = marks.fit(cells, ~np.isnan(seconds), "pairs of numbers", declared=False)
    return Pair(
        storage=cells.storage,
        reason="two numbers, as in 120/80",
        withheld=found.n_lost,
        marks=found,
        separator=parts["separator"].to_pandas().mode()[0],
        usual=round(float(np.nanmedian(seconds))),
    )


@dataclass(kw_only=True)
class Pair(Marked):
    """Only the first field makes a gap. Where a model leaves the second one alone empty, it is `usual`."""

    kind = "pair"

    separator: str
    usual: int

    def _quantity_fields(self) -> list[Field]:
        return [self._field(part, step=1.0) for part in ("first", "second")]

    def _positions(self, values: pa.Array) -> Array:
        return self._split(values)[0]

    def _split(self, values: pa.Array) -> list[Array]:
        parts = arrow.extract(values.cast(pa.string()), _PAIR)
        return [arrow.floats(parts["first"]), arrow.floats(parts["second"])]

    def _place(self, positions: Array) -> list[Array]:
        return [positions, positions * 0 + self.usual]

    def _write(self, block: Array) -> pa.Array:
        first, second = block[:, 0], np.nan_to_num(block[:, 1], nan=self.usual)
        return arrow.join(_spelled(first), self.separator, _spelled(second))


def _spelled(numbers: Array) -> pa.Array:
    return pa.array(np.rint(np.clip(numbers, 0, 999)), from_pandas=True).cast(pa.int64()).cast(pa.string())
