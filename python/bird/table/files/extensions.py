"""Periods, intervals and UUIDs, which Arrow holds in types that it can neither print nor compare."""

from __future__ import annotations

import uuid

import pyarrow as pa


def without_extensions(table: pa.Table) -> pa.Table:
    """The table with such columns as text."""
    return pa.table(list(map(_plain, table.columns)), table.column_names)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if not isinstance(kind, pa.BaseExtensionType):
        return column
    if pa.types.is_dictionary(column.type):
        values = column.unify_dictionaries().combine_chunks()
        return pa.DictionaryArray.from_arrays(values.indices, _text(values.dictionary), ordered=column.type.ordered)
    return _text(column.combine_chunks())


def _text(values: pa.ExtensionArray) -> pa.Array:
    if values.type.extension_name == "arrow.uuid":
        return pa.array([cell and str(uuid.UUID(bytes=cell)) for cell in values.storage.to_pylist()], pa.string())
    if values.type.extension_name.startswith("pandas."):
        return pa.array(values.to_pandas().astype("string"), pa.string())
    return values.storage
