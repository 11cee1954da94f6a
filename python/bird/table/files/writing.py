"""Writing a table, or a stream of them, in the format that the file's name gives."""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import lzma
import os
import sys
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bird.atomic import PathLike, as_path, atomic_write
from bird.table.files import formats
from bird.table.files.extensions import without_extensions
from bird.table.files.workbook import write_sheet
from bird.table.frames import to_pandas

CSV_BATCH_ROWS = 65_536


def write_table(frames: Any, path: PathLike) -> None:
    """Write a table, or an iterable of tables with the same columns, atomically. "-" is CSV on standard output."""
    check_format(path)
    tables = as_tables(frames)
    if os.fspath(path) == "-":
        sys.stdout.flush()
        _write_delimited(tables, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    extension, compression = formats.extensions(Path(path))
    with atomic_write(path) as file:
        if extension in formats.PARQUET:
            _write_parquet(tables, file)
        elif extension == ".xlsx":
            write_sheet(tables, file)
        else:
            with _compressing(file, compression, Path(path).stem) as stream:
                _write_delimited(tables, stream, formats.SEPARATORS[extension])


def check_format(path: PathLike) -> None:
    """Refuse an output whose format cannot be written, which is best known before the work starts."""
    extension, compression = formats.extensions(as_path(path))
    binary = extension in (*formats.PARQUET, ".xlsx") and not compression
    if not (binary or extension in formats.SEPARATORS or os.fspath(path) == "-"):
        raise ValueError(f"the output {path} has no known format; end it in .csv, .tsv, .csv.gz, .parquet or .xlsx")


def as_tables(frames: Any) -> Iterator[pa.Table]:
    """Arrow tables that all have the first one's schema."""
    schema = None
    is_stream = isinstance(frames, Iterable) and not isinstance(frames, Mapping) and not hasattr(frames, "shape")
    for frame in frames if is_stream else [frames]:
        table = without_extensions(frame if isinstance(frame, pa.Table) else _to_arrow(to_pandas(frame)[0]))
        schema = schema or pa.schema([field.with_type(_roomy(field.type)) for field in table.schema])
        if table.column_names != schema.names:
            raise ValueError("the tables to write have different columns; give them all the same, in the same order")
        yield table.cast(schema)
    if schema is None:
        raise ValueError("there is no table to write; give at least one, which may have no rows")


def _to_arrow(frame: pd.DataFrame) -> pa.Table:
    columns = []
    for _, column in frame.items():
        try:
            columns.append(pa.array(column))
        except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):  # Labels of mixed types, such as 1 and "other".
            columns.append(pa.array(column.astype("string")))
    return pa.table(columns, names=[str(name) for name in frame.columns])


def _roomy(kind: pa.DataType) -> pa.DataType:
    """A type that also holds what later batches may bring."""
    if pa.types.is_decimal128(kind):
        return pa.decimal128(38, kind.scale)
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _roomy(kind.value_type), kind.ordered)
    return pa.string() if pa.types.is_null(kind) else kind


def _write_parquet(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    import pyarrow.parquet

    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_delimited(tables: Iterable[pa.Table], file: Any, separator: str) -> None:
    for index, table in enumerate(tables):
        if index == 0:
            header = io.StringIO()
            csv.writer(header, delimiter=separator, lineterminator="\n").writerow(table.column_names)
            file.write(header.getvalue().encode())
        for batch in pa.table(list(map(_printable, table.columns)), table.column_names).to_batches(CSV_BATCH_ROWS):
            if batch.num_columns == 1 and batch[0].null_count:  # An empty line would be no row at all.
                file.write(_lines(pa.record_batch([batch[0].cast(pa.string()).fill_null("")], ["_"]), ",", "needed"))
                continue
            try:
                file.write(_lines(batch, separator, "none"))
            except pa.ArrowInvalid:  # Arrow quotes all text or none, and refuses none where some text needs it.
                file.write(_lines(batch, separator, "needed"))


def _printable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow would print a duration as a bare count of its unit, and whole seconds with a row of zeros."""
    kind = column.type
    if pa.types.is_duration(kind):
        return pa.array(column.to_pandas().astype("string"))
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        with suppress(pa.ArrowInvalid):  # Some have fractions.
            return column.cast(pa.time32("s") if pa.types.is_time(kind) else pa.timestamp("s", kind.tz))
    return column


def _lines(batch: pa.RecordBatch, separator: str, quoting: str) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
    pyarrow.csv.write_csv(batch, sink, options)
    return sink.getvalue()


class _ZstdFrames:
    """Compresses each write as a frame of its own, since Arrow's compressed stream would close the file."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file

    def write(self, data: bytes) -> None:
        self.file.write(pa.compress(data, "zstd"))


@contextmanager
def _compressing(file: BinaryIO, compression: str, name: str) -> Iterator[Any]:
    with ExitStack() as stack:
        match compression:
            case ".gz":
                yield stack.enter_context(gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0))
            case ".bz2":
                yield stack.enter_context(bz2.open(file, "wb"))
            case ".xz":
                yield stack.enter_context(lzma.open(file, "wb", preset=1))
            case ".zip":
                archive = stack.enter_context(zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED))
                yield stack.enter_context(archive.open(name, "w", force_zip64=True))
            case ".zst":
                yield _ZstdFrames(file)
            case _:
                yield file
