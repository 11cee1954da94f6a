"""Aligned frames: each column holds floats, or categories whose levels all the frames share."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from bird import seeds
from bird.encoded import Array
from bird.table.frames import find_label, to_pandas


def align(*tables: Any) -> list[pd.DataFrame]:
    """The tables with the first one's columns. Labels are matched by value, and an infinity counts as a gap."""
    frames = [to_pandas(table)[0] for table in tables]
    if any(frame.empty for frame in frames):
        raise ValueError("a table has no rows or no columns; give tables with data in them")
    first = frames[0]
    if all(_is_aligned(frame, first) for frame in frames):
        return frames
    columns = {name: _align_column([column_of(frame, name) for frame in frames]) for name in first}
    return [pd.DataFrame({name: parts[i] for name, parts in columns.items()}) for i in range(len(frames))]


def column_of(frame: pd.DataFrame, name: Hashable, table: str = "a table") -> pd.Series:
    return frame[name] if name in frame.columns else frame.iloc[:, find_label(frame.columns, name, table)]


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def codes(column: pd.Series) -> Array:
    """A category's codes, with -1 for a gap."""
    return column.array.codes.astype(np.intp)


def level_counts(column: pd.Series) -> Array:
    return np.bincount(codes(column) + 1, minlength=len(column.dtype.categories) + 1)[1:]


def as_matrix(frame: pd.DataFrame) -> Array:
    """Numbers and codes side by side, with NaN for a gap."""
    return np.column_stack(
        [
            np.where(column.isna(), np.nan, codes(column)) if is_category(column) else column
            for _, column in frame.items()
        ]
    )


def draw(frame: pd.DataFrame, n_rows: int, seed: int, purpose: str) -> pd.DataFrame:
    """At most `n_rows` rows, in random order."""
    return frame.take(seeds.stream(seed, purpose).choice(len(frame), min(n_rows, len(frame)), replace=False))


def _is_aligned(frame: pd.DataFrame, first: pd.DataFrame) -> bool:
    def matches(column: pd.Series, dtype: Any) -> bool:
        if isinstance(dtype, pd.CategoricalDtype):
            return is_category(column) and column.dtype.categories.equals(dtype.categories)
        return column.dtype == np.float64 and not np.isinf(column.to_numpy()).any()

    return frame.columns.equals(first.columns) and all(map(matches, (c for _, c in frame.items()), first.dtypes))


def _align_column(parts: list[pd.Series]) -> list[Any]:
    if parts[0].dtype.kind in "iufmM":
        return [_numbers(part) for part in parts]
    coded = [part.factorize() for part in parts]
    distinct = [pd.Index(values, dtype=object, tupleize_cols=False) for _, values in coded]
    levels = distinct[0].append(distinct[1:]).unique()
    return [
        pd.Categorical.from_codes(np.append(levels.get_indexer(values), -1)[own_codes], levels)
        for (own_codes, _), values in zip(coded, distinct, strict=True)
    ]


def _numbers(column: pd.Series) -> Array:
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isinf(numbers), np.nan, numbers)
