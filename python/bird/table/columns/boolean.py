"""Yes and no, in the column's own spelling. Code 0 is no. Neither word is a secret, however few rows hold it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from bird.encoded import Array
from bird.table import arrow
from bird.table.cells import Cells
from bird.table.columns.base import Declined
from bird.table.columns.category import Category

_PAIRS = [("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"), ("off", "on"), ("0", "1")]
_TRUTH = {word: float(code) for pair in _PAIRS for code, word in enumerate(pair)}


def fit(cells: Cells) -> Boolean:
    if pa.types.is_boolean(cells.distinct.type):
        levels = ["false", "true"]
    elif len(cells.distinct) == 2:
        levels = sorted(arrow.to_labels(cells.distinct), key=_word)
    else:
        raise Declined(f"its different values number {len(cells.distinct):,}, not two")
    if tuple(map(_word, levels)) not in _PAIRS:
        raise Declined("its two values are not words for yes and no")
    storage = cells.storage if cells.levels is None else replace(cells.storage, levels=arrow.to_labels(cells.levels))
    return Boolean(storage=storage, reason=f"{levels[1].strip()} or {levels[0].strip()}", levels=levels)


def _word(label: str) -> str:
    return label.strip().lower()


@dataclass(kw_only=True)
class Boolean(Category):
    kind = "boolean"

    def _codes(self, values: pa.Array) -> Array:
        return np.array([_TRUTH.get(_word(label), np.nan) for label in arrow.to_labels(values)])
