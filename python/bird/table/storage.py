"""How pandas holds a column. Converters see only Arrow values; this takes the dtype off and puts it back."""

from __future__ import annotations

import contextlib
import datetime
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bird.table import arrow
from bird.table.stored import require

_SCALARS = (str, bool, int, float, np.generic, datetime.time)


@dataclass(frozen=True)
class Storage:
    """A pandas dtype, with the Arrow type of its values.

    `objects` names Python values that Arrow has no type for, which travel as text. `levels` are those of a
    categorical dtype. They are real values, so only a converter that has checked them puts them here.
    """

    dtype: str
    type: str
    objects: Literal["", "mixed", "bytes", "uuid", "interval"] = ""
    categorical: Literal["", "unordered", "ordered", "dictionary"] = ""
    levels: list[str] | None = None
    none_for_gaps: bool = True

    @property
    def arrow_type(self) -> pa.DataType:
        return arrow.parse_type(self.type)

    def wrap(self, values: pa.Array) -> pd.Series:
        """Values as a column of the original dtype."""
        if values.type != self.arrow_type:
            values = values.cast(self.arrow_type)
        if self.categorical == "dictionary":
            return pd.Series(pd.arrays.ArrowExtensionArray(values.dictionary_encode()))
        if not self.categorical:
            return self._plain(values)
        levels = values.drop_null().unique().sort() if self.levels is None else self._levels()
        codes = pc.index_in(values, levels).fill_null(-1).to_numpy()
        dtype = pd.CategoricalDtype(pd.Index(self._plain(levels)), ordered=self.categorical == "ordered")
        return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype))

    def _levels(self) -> pa.Array:
        return arrow.from_labels(self.levels or [], self.arrow_type)

    def _plain(self, values: pa.Array) -> pd.Series:
        if self.dtype == "object" or self.objects:
            return self._objects(values)
        if self.dtype.startswith("arrow:"):
            values = values.cast(arrow.parse_type(self.dtype.removeprefix("arrow:")))
            return pd.Series(pd.arrays.ArrowExtensionArray(values))
        dtype = _pandas_dtype(self.dtype)
        if isinstance(dtype, pd.PeriodDtype):
            return values.to_pandas().dt.to_period(dtype.freq)
        if pa.types.is_temporal(values.type) or not hasattr(dtype, "__from_arrow__"):
            plain = values.to_pandas()
            # NumPy's integers and booleans cannot hold a gap.
            return plain if values.null_count and dtype.kind in "iub" else plain.astype(dtype)
        return pd.Series(dtype.__from_arrow__(values), copy=False)

    def _objects(self, values: pa.Array) -> pd.Series:
        coded = values.dictionary_encode()
        distinct = np.full(len(coded.dictionary) + 1, None if self.none_for_gaps else np.nan, dtype=object)
        items = coded.dictionary.to_pylist()
        distinct[:-1] = [_REVIVE[self.objects](item) for item in items] if self.objects else items
        column = pd.Series(distinct[coded.indices.fill_null(-1).to_numpy()], dtype=object, copy=False)
        with contextlib.suppress(TypeError):  # stand-ins among intervals are text
            return column.astype(self.dtype)
        return column


def unwrap(column: pd.Series) -> tuple[pa.Array, Storage]:
    """A column's values, with text as `pa.string()` and NaN as null, and what restores its dtype."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels, storage = unwrap(pd.Series(dtype.categories))
        codes = column.cat.codes.to_numpy()
        values = levels.take(pa.array(codes, mask=codes < 0))
        return values, replace(storage, categorical="ordered" if dtype.ordered else "unordered")
    if isinstance(dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype):
        values, storage = unwrap(column.astype(pd.ArrowDtype(dtype.pyarrow_dtype.value_type)))
        return values, replace(storage, categorical="dictionary")
    values, objects = _to_arrow(column)
    # Not every zone object has a name that pandas can read back, but Arrow finds one.
    zoned = isinstance(dtype, pd.DatetimeTZDtype)
    name = f"datetime64[{values.type.unit}, {values.type.tz}]" if zoned else _dtype_name(dtype)
    storage = Storage(name, str(values.type), objects)
    if storage.dtype == "object" and values.null_count:
        storage = replace(storage, none_for_gaps=not isinstance(column[column.isna()].iloc[0], float))
    return values, storage


def _to_arrow(column: pd.Series) -> tuple[pa.Array, Any]:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    holds = pd.api.types.infer_dtype(column, skipna=True)
    if holds == "bytes":
        return _as_text(column, lambda item: item.decode("latin-1")), "bytes"
    if holds == "date" and column.dtype == object and any(isinstance(item, datetime.datetime) for item in column):
        column = column.map(pd.Timestamp)  # Arrow would go by the first cell, and might drop the times
    if holds == "interval":
        return _as_text(column, str), "interval"
    if column.dtype == object and holds in ("mixed", "mixed-integer"):
        items = column.dropna()
        if all(isinstance(item, uuid.UUID) for item in items):
            return _as_text(column, str), "uuid"
        if all(map(pd.api.types.is_scalar, items)) and any(isinstance(item, _SCALARS) for item in items):
            return _as_text(column, str), "mixed"
    try:
        values = pa.array(column, from_pandas=True)
        if isinstance(values, pa.ChunkedArray):
            values = values.combine_chunks()
        arrow.parse_type(str(values.type))
    except OverflowError:  # integers of more than 64 bits
        return _as_text(column, str), "mixed"
    except (pa.ArrowException, ValueError) as error:
        raise ValueError(
            f"column {column.name!r} holds nested or other values that are not numbers, text, dates or booleans;"
            " flatten it, turn it into text or drop it"
        ) from error
    if str(values.type) in ("large_string", "string_view", "null"):
        return values.cast(pa.string()), ""
    if values.type == pa.float16():
        values = values.cast(pa.float32())
    if pa.types.is_floating(values.type) and isinstance(column.dtype, pd.api.extensions.ExtensionDtype):
        values = pa.array(values.to_numpy(zero_copy_only=False), from_pandas=True)
    return values, ""


def _as_text(column: pd.Series, spell: Callable[[Any], str]) -> pa.Array:
    cells = zip(column, column.isna(), strict=True)
    return pa.array([None if gap else spell(item) for item, gap in cells], pa.string())


def _dtype_name(dtype: Any) -> str:
    if isinstance(dtype, pd.ArrowDtype):
        return f"arrow:{dtype.pyarrow_dtype}"
    if isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA:
        return f"string[{dtype.storage}]"
    return str(dtype)


def _pandas_dtype(name: str) -> Any:
    dtype = pd.api.types.pandas_dtype(name)
    require(dtype.kind not in "VS", "a dtype")
    # pandas 2 reads "str" as NumPy's fixed-width text.
    return np.dtype(object) if dtype.kind == "U" else dtype


def _mixed(text: str) -> Any:
    if re.fullmatch(r"0|-?[1-9]\d*", text):
        return int(text)
    if re.fullmatch(r"-?(0|[1-9]\d*)\.\d+", text):
        return float(text)
    return {"True": True, "False": False}.get(text, text)


def _interval(text: str) -> Any:
    found = re.fullmatch(r"([(\[])(.+), (.+)([)\]])", text)
    if not found:
        return text
    ends = [pd.Timestamp(end) if ":" in end else pd.to_numeric(end) for end in (found[2], found[3])]
    return pd.Interval(*ends, {"(]": "right", "[)": "left", "[]": "both", "()": "neither"}[found[1] + found[4]])


_REVIVE: dict[str, Callable[[str], Any]] = {
    "mixed": _mixed,
    "bytes": lambda text: text.encode("latin-1", "replace"),
    "uuid": uuid.UUID,
    "interval": _interval,
}
