"""A column as converters see it: each distinct value once, and which rows and people hold it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bird.encoded import Array
from bird.table import arrow
from bird.table.storage import Storage, unwrap

MAX_CELL_BYTES = 1_000_000


@dataclass(frozen=True, eq=False)
class Cells:
    """`codes` index `distinct`, with -1 for a gap. `levels` are those of a categorical dtype, used or not."""

    label: Hashable
    storage: Storage
    distinct: pa.Array
    codes: Array
    levels: pa.Array | None = None
    people: Array | None = None
    min_count: int = 1

    @classmethod
    def of(cls, column: pd.Series, min_count: int = 1) -> Cells:
        values, storage = unwrap(column)
        coded = values.dictionary_encode()
        distinct, codes = coded.dictionary, coded.indices.fill_null(-1).to_numpy().astype(np.intp)
        if arrow.is_text(distinct) and len(distinct):
            _check_length(column.name, distinct, codes)
            filled = arrow.flags(pc.not_equal(pc.utf8_trim_whitespace(distinct), ""))
            if not filled.all():
                codes = np.append(np.where(filled, np.cumsum(filled) - 1, -1), -1)[codes]
                distinct = arrow.select(distinct, filled)
        levels = unwrap(pd.Series(column.cat.categories))[0] if column.dtype == "category" else None
        return cls(column.name, storage, distinct, codes, levels, min_count=min_count)

    @cached_property
    def counts(self) -> Array:
        """The rows that hold each distinct value."""
        return np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]

    @property
    def n_filled(self) -> int:
        return int(self.counts.sum())

    @property
    def has_gaps(self) -> bool:
        return self.n_filled < len(self.codes)

    @cached_property
    def common(self) -> Array:
        """Which distinct values enough people hold for them to be shown."""
        counts = self.counts if self.people is None else self.holders(np.arange(len(self.distinct)))
        return counts >= self.min_count

    def holders(self, groups: Array) -> Array:
        """How many people hold each group of values, given a group for each distinct value (-1 for none)."""
        n_groups = int(groups.max(initial=-1)) + 1
        if self.people is None:
            return np.bincount(groups + 1, self.counts, n_groups + 1)[1:].astype(np.int64)
        return count_people(self.per_row(groups, -1), n_groups, self.people)

    def shared(self, chosen: Array) -> bool:
        """Whether enough people hold one of the chosen distinct values."""
        # Some thousand rows nearly always settle it, and spare a pass over them all.
        if self.people is not None:
            first = np.append(chosen, False)[self.codes[:2000]]
            if len(np.unique(self.people[:2000][first])) >= self.min_count:
                return True
        return bool(self.holders(np.where(chosen, 0, -1)).sum() >= self.min_count)

    def share(self, chosen: Array) -> float:
        """The share of filled rows that hold one of the chosen distinct values."""
        return float(self.counts[chosen].sum() / max(self.n_filled, 1))

    def per_row(self, values: Array, gap: float = np.nan) -> Array:
        """Spread one value for each distinct value over the rows."""
        return np.append(values, gap)[self.codes]


def count_people(groups: Array, n_groups: int, people: Array | None) -> Array:
    """How many people are in each group, given each row's group (-1 for none) and, if rows repeat one, its person."""
    if people is not None:
        groups = pd.unique(people * (n_groups + 1) + groups + 1) % (n_groups + 1) - 1
    return np.bincount(groups + 1, minlength=n_groups + 1)[1:]


def _check_length(label: Hashable, distinct: pa.Array, codes: Array) -> None:
    lengths = pc.binary_length(distinct).to_numpy()
    if lengths.max() > MAX_CELL_BYTES:
        row = np.argmax(codes == lengths.argmax()) + 1
        raise ValueError(
            f"column {label!r} has a cell of {lengths.max():,} bytes in row {row}, and the limit is"
            f" {MAX_CELL_BYTES:,}; shorten it or drop the column"
        )
