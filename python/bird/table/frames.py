"""Users' tables (pandas, Polars, Arrow, 2-D NumPy) to pandas, and back to the kind they were."""

from __future__ import annotations

import base64
import contextlib
import sys
from collections import Counter
from collections.abc import Container, Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bird.encoded import State

MAX_COLUMNS = 10_000
_DAMAGED = "the model's description of its table is damaged; fit the model again"


def to_pandas(table: Any) -> tuple[pd.DataFrame, State]:
    """The table as a pandas frame, and the description of its kind that `from_pandas` takes. It holds no values."""
    if isinstance(table, pd.DataFrame):
        check_names(table.columns)
        return table, {"kind": "pandas"}
    if isinstance(table, np.ndarray):
        return _from_numpy(table)
    polars = sys.modules.get("polars")  # Whoever holds a Polars frame has imported it.
    if polars and isinstance(table, polars.DataFrame):
        arrow = table.to_arrow()
        enums = [name for name, dtype in table.schema.items() if dtype == polars.Enum]
        return arrow_to_pandas(arrow), {"kind": "polars", "schema": _dump_schema(arrow.schema), "enums": enums}
    if isinstance(table, pa.Table | pa.RecordBatch):
        kind = "arrow" if isinstance(table, pa.Table) else "arrow-batch"
        return arrow_to_pandas(pa.table(table)), {"kind": kind, "schema": _dump_schema(table.schema)}
    kind = f"{type(table).__module__}.{type(table).__name__}".removeprefix("builtins.")
    raise ValueError(f"the table is a {kind}; give a pandas or Polars frame, an Arrow table or a 2-D NumPy array")


def from_pandas(frame: pd.DataFrame, description: State) -> Any:
    """The frame as the kind of table that `to_pandas` described, with the same dtypes."""
    match description:
        case {"kind": "pandas"}:
            return frame
        case {"kind": "numpy", "dtype": str(dtype)}:
            return _to_numpy(frame, dtype)
        case {"kind": "arrow", "schema": str(schema)}:
            return _to_arrow(frame, schema)
        case {"kind": "arrow-batch", "schema": str(schema)}:
            table = _to_arrow(frame, schema)
            return pa.record_batch([column.combine_chunks() for column in table.columns], schema=table.schema)
        case {"kind": "polars", "schema": str(schema), "enums": list(enums)}:
            return _to_polars(frame, schema, enums)
    raise ValueError(_DAMAGED)


def with_columns_of(description: State, other: State) -> State:
    """A description that also knows the Arrow types of the columns that only the other has."""
    if "schema" not in description or "schema" not in other:
        return description
    own, others = _load_schema(description["schema"]), _load_schema(other["schema"])
    known = set(own.names)
    added = {field.name: field for field in others if field.name not in known}
    enums = description.get("enums", []) + [name for name in other.get("enums", []) if name in added]
    return {**description, "schema": _dump_schema(pa.schema([*own, *added.values()])), "enums": enums}


def check_names(names: Iterable[Any]) -> None:
    """Refuse too many columns, and two columns with one name."""
    counts = Counter(names)
    if counts.total() > MAX_COLUMNS:
        raise ValueError(f"the table has {counts.total():,} columns, and the limit is {MAX_COLUMNS:,}; drop some")
    for name, count in counts.items():
        if count > 1:
            raise ValueError(f"{count} columns are named {name!r}; rename all but one")


def find_label(labels: pd.Index, label: Hashable, table: str = "the table") -> int:
    """A column's place, by its label or by the text of its label, since a file turns the label 0 into "0"."""
    known = labels.tolist()
    if label in known:
        return known.index(label)
    if str(label) in (spelled := list(map(str, known))):
        return spelled.index(str(label))
    shown = ", ".join(map(repr, known[:12])) + ", ..." * (len(known) > 12)
    raise ValueError(f"{table} has no column {label!r}; its columns are {shown}")


def arrow_to_pandas(table: pa.Table, nullable: Container[str] = ()) -> pd.DataFrame:
    """Convert without loss: integers and booleans with gaps, or named in `nullable`, get nullable dtypes."""
    check_names(table.column_names)
    columns = {name: _to_series(name, table[name], name in nullable) for name in table.column_names}
    return pd.DataFrame(columns, copy=False)


def _to_series(name: str, column: pa.ChunkedArray, nullable: bool) -> pd.Series:
    kind = column.type
    if pa.types.is_nested(kind):
        raise ValueError(f"column {name!r} holds nested values ({kind}); flatten it or drop it")
    if pa.types.is_dictionary(kind):
        # Polars uses unsigned codes, which older versions of Arrow do not hand to pandas.
        column = column.cast(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))
    if (nullable or column.null_count) and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        dtype = pd.array(np.empty(0, kind.to_pandas_dtype())).dtype
        return column.to_pandas(types_mapper={kind: dtype}.get)
    return column.to_pandas()


def _from_numpy(array: np.ndarray) -> tuple[pd.DataFrame, State]:
    if array.ndim != 2 or array.dtype.names:
        raise ValueError(f"the array has shape {array.shape} and dtype {array.dtype}; give a plain 2-D array")
    check_names(range(array.shape[1]))
    return pd.DataFrame(array).infer_objects(), {"kind": "numpy", "dtype": array.dtype.str}


def _to_numpy(frame: pd.DataFrame, name: str) -> np.ndarray:
    try:
        dtype = np.dtype(name)
    except (TypeError, SyntaxError) as error:
        raise ValueError(_DAMAGED) from error
    if dtype.kind in "US":
        # Made-up text may be longer than the array's width, and must not be cut.
        array = frame.to_numpy(object, na_value="").astype(dtype.kind)
        return array.astype(np.promote_types(array.dtype, dtype))
    return frame.to_numpy(dtype)


def _dump_schema(schema: pa.Schema) -> str:
    # Metadata is left behind, since it can list a column's values.
    bare = pa.schema([field.remove_metadata() for field in schema])
    return base64.b64encode(bare.serialize()).decode()


def _load_schema(dumped: str) -> pa.Schema:
    try:
        return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(dumped)))
    except (OSError, TypeError, ValueError) as error:
        raise ValueError(_DAMAGED) from error


def _to_arrow(frame: pd.DataFrame, dumped: str) -> pa.Table:
    described, fields, columns = {field.name: field for field in _load_schema(dumped)}, [], []
    for label, cells in frame.items():
        column = pa.array(cells)
        field = described.get(str(label), pa.field(str(label), column.type))
        # A completed table can have new columns, or values in a column that had no type but null.
        with contextlib.suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            column = column.cast(field.type)
        fields.append(field.with_type(column.type))
        columns.append(column)
    return pa.table(columns, schema=pa.schema(fields))


def _to_polars(frame: pd.DataFrame, schema: str, enums: list[str]) -> Any:
    try:
        import polars
    except ImportError as error:
        raise ValueError("this model was fitted on a Polars frame and returns one; install polars") from error
    table = polars.DataFrame(_to_arrow(frame, schema))
    levels = {name: list(frame[name].astype("category").cat.categories) for name in enums if name in frame}
    return table.cast(dict.fromkeys(levels, polars.String)).cast({n: polars.Enum(v) for n, v in levels.items()})
