"""One column of a table that is being completed: reading its cells, and writing drawn ones among them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from bird.encoded import Array
from bird.seeds import derive
from bird.table import arrow
from bird.table.cells import Cells
from bird.table.columns.base import Column
from bird.table.columns.identifier import Identifier
from bird.table.columns.marks import Marked
from bird.table.draws import Draws
from bird.table.gaps import GAP_PATTERN
from bird.table.rules.rows import RuleRows, has_words

_STRAY_SHARE = 0.02


def read_cells(column: Column, given: pd.Series | None, n_rows: int) -> tuple[Array, Array]:
    """The block of the given cells, with NaN for what cannot be read, and which of them are empty."""
    if given is None:
        return np.full((n_rows, len(column.fields)), np.nan), np.ones(n_rows, bool)
    if column.kind == "number" and given.dtype == np.float64 and not has_words(column):
        numbers = given.to_numpy()
        return column.place(np.where(np.isinf(numbers), np.nan, numbers)), np.isnan(numbers)
    cells = Cells.of(given)
    block = np.column_stack([np.empty((n_rows, 0)), *(column.encode(cells) if column.fields else ())])
    empty = cells.codes < 0
    if isinstance(column, Marked) and (unread := RuleRows([column], [block]).empty(0) & ~empty).any():
        texts = given[unread].astype(str)
        empty[unread] = texts.str.fullmatch(GAP_PATTERN).to_numpy(bool)
        # A few strays stay as they are, unread. Many mean that the column is written another way.
        wrong = np.flatnonzero(unread)[~empty[unread] & ~texts.isin(["inf", "-inf"]).to_numpy()]
        if len(wrong) > _STRAY_SHARE * n_rows:
            raise ValueError(
                f"column {column.label!r} has {given.iloc[wrong[0]]!r} in row {wrong[0] + 1}, which is no "
                f"{column.kind}; correct it or leave it empty"
            )
    block[empty] = np.nan
    return block, empty


def fill_cells(column: Column, given: pd.Series | None, block: Array, wanted: Array, seed: int) -> pd.Series | Array:
    """The given cells, with the block's where wanted."""
    values = column.decode(block, Draws(seed, np.arange(len(block))))
    if given is None:
        return column.storage.wrap(values)
    if column.kind == "number" and given.dtype == np.float64 and arrow.is_numeric(values) and not wanted.all():
        return np.where(wanted, arrow.floats(values), given.to_numpy())
    if isinstance(column, Identifier) and column.maker.unique:
        return _merge(given, _unused(column, given, wanted, seed), wanted)
    return _merge(given, _written_like(given, column.storage.wrap(values), column, block), wanted)


def bare(cells: pd.Series | Array) -> pd.Series | Array:
    """Cells without their index, for a new frame. Only as a series do objects escape pandas' guess of their type."""
    if isinstance(cells, np.ndarray):
        return cells
    return cells.reset_index(drop=True) if cells.dtype == object else cells.array


def _unused(column: Identifier, given: pd.Series, wanted: Array, seed: int) -> pd.Series:
    """Made-up values that the given ones do not hold. Those are the user's own, so avoiding them reveals nothing."""
    draws = Draws(derive(seed, "unused", str(column.label)), np.arange(len(given)))
    made = pd.Series(column.storage.wrap(column.decode(column.place(np.zeros(len(given))), draws)))
    taken = given.dropna().convert_dtypes().astype(str)  # a gap turns integers into floats
    free = np.flatnonzero(~made.convert_dtypes().astype(str).isin(taken))
    return made.iloc[free[np.cumsum(wanted) - 1]]


def _written_like(cells: pd.Series, drawn: pd.Series, column: Column, block: Array) -> pd.Series:
    """Drawn dates and numbers in the form of the known ones, if the model was fitted on another, such as text."""
    if column.kind not in ("date", "number") or (known := cells.dropna()).empty:
        return drawn
    given, own, positions = pd.api.types.infer_dtype(known), pd.api.types.infer_dtype(drawn), column.positions(block)
    if given == own:
        return drawn
    if given == "string":
        return drawn.astype(str)
    if column.kind == "number":
        return pd.Series(positions, drawn.index) if own == "string" and known.dtype.kind in "iuf" else drawn
    if given not in ("date", "datetime64"):
        return drawn
    moments = pd.Series(pd.to_datetime(np.rint(positions * 1e6), unit="us"), drawn.index)
    moments = drawn if own == "datetime64" else moments
    if given == "date":
        return moments.dt.date
    # Positions count in UTC, as known cells with a zone were read.
    has_zone = isinstance(known.dtype, pd.DatetimeTZDtype)
    return moments.dt.tz_localize("UTC") if has_zone and moments.dt.tz is None else moments


def _merge(given: pd.Series, drawn: pd.Series, wanted: Array) -> pd.Series:
    """The given cells, with the drawn ones where wanted, in the given dtype if that can hold them."""
    if wanted.all():
        return drawn
    if isinstance(given.dtype, pd.CategoricalDtype):
        given = given.cat.add_categories(pd.Index(list(drawn[wanted].unique())).difference(given.cat.categories))
    merged = np.where(wanted, drawn.to_numpy(object), given.to_numpy(object))
    result = pd.Series(merged, dtype=object, copy=False)
    if given.dtype == object:
        return result
    try:
        typed = result.astype(given.dtype)
    except (TypeError, ValueError):
        return result
    # A cast to booleans or integers can change a value without complaint.
    return result if given.dtype.kind in "biu" and (typed[wanted].to_numpy(object) != merged[wanted]).any() else typed
