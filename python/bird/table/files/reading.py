"""Reading a file as one frame, as a stream of frames, or as a subsample."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from bird.atomic import PathLike, as_path
from bird.table.files import formats, layout
from bird.table.files.delimited import DelimitedFile
from bird.table.files.extensions import without_extensions
from bird.table.files.numbers import NumberReader
from bird.table.files.workbook import read_sheet
from bird.table.frames import arrow_to_pandas, check_names
from bird.table.sampling import Subsample, subsample

PARQUET_BATCH_CELLS = 2_000_000


def read_table(
    path: PathLike,
    *,
    encoding: str = "utf-8",
    max_rows: int | None = None,
    decimal: str | None = None,
    text: Collection[str] = (),
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV or TSV file (also compressed), a Parquet file or folder, or a workbook.

    `max_rows` stops after that many rows. `decimal` is "." or ",", for numbers such as 1,234 in a file that does not
    show which it uses. The columns named in `text` are not turned into numbers. `sheet` picks a sheet by name.
    """
    if max_rows is not None and max_rows < 1:
        raise ValueError(f"max_rows is {max_rows}; give at least 1")
    with _naming(path):
        source = _Source(as_path(path), encoding, decimal, text, sheet)
        return source.to_frame(pa.concat_tables(_first_rows(source.batches(), max_rows)))


def read_batches(path: PathLike, **options: Any) -> Iterator[pd.DataFrame]:
    """The rows of `read_table`, a few megabytes at a time. A text file is read twice, first to settle its types."""
    with _naming(path):
        source = _Source(as_path(path), **options)
        convert = source.converter(source.batches())
        for batch in source.batches():
            yield convert(batch)


def read_sample(path: PathLike, max_rows: int | Callable[[int], int], *, seed: int = 0, **options: Any) -> Subsample:
    """A weighted subsample of a file of any size, in one pass and bounded memory.

    `max_rows` may be a function of the number of columns. Options are as in `read_table`.
    """
    with _naming(path):
        source = _Source(as_path(path), **options)
        as_it_is = {"types_mapper": pd.ArrowDtype, "ignore_metadata": True, "use_threads": False}
        frames = (batch.to_pandas(**as_it_is) for batch in source.batches())
        first = next(frames)
        limit = max_rows(first.shape[1]) if callable(max_rows) else max_rows
        sample = subsample(chain([first], frames), limit, seed=seed)
        rows = pa.Table.from_pandas(sample.rows, preserve_index=False, nthreads=1)
        return dataclasses.replace(sample, rows=source.to_frame(rows))


class _Source:
    """A file as Arrow batches, in which the numbers of text files and sheets are still text."""

    def __init__(
        self,
        path: Path,
        encoding: str = "utf-8",
        decimal: str | None = None,
        text: Collection[str] = (),
        sheet: str | None = None,
    ) -> None:
        if decimal not in (None, ".", ","):
            raise ValueError(f"decimal is {decimal!r}; give '.' or ','")
        if not path.exists():
            raise ValueError("there is no such file")
        if not (path.is_file() or path.is_dir()):
            raise ValueError("a pipe cannot be read twice; save it to a file first")
        self.decimal, self.text = decimal, [text] if isinstance(text, str) else text
        self.usual_point: str | None = "."
        self.header: list[str] | None = None
        self.batches: Callable[[], Iterator[pa.Table]]
        extension = formats.extensions(path)[0]
        if path.is_dir() or extension in formats.PARQUET:
            self.batches = lambda: _parquet_batches(path)
        elif extension in formats.WORKBOOKS:
            self.header, cells = read_sheet(path, sheet)
            self.batches = lambda: layout.tidy([cells])
            self.usual_point = None
        elif extension in (".json", ".jsonl", ".xml", ".html", ".feather", ".arrow", ".pkl", ".bird"):
            raise ValueError(f"{extension} files are not read as tables; give CSV, TSV, Parquet or Excel")
        else:
            file = DelimitedFile(path, encoding)
            self.header = file.header
            self.batches = lambda: layout.tidy(file.batches())
            self.usual_point = None if file.separator == ";" else "."

    def to_frame(self, table: pa.Table) -> pd.DataFrame:
        return self.converter([table])(table)

    def converter(self, batches: Iterable[pa.Table]) -> Callable[[pa.Table], pd.DataFrame]:
        """Survey the batches, and return what turns each of them into a frame with the same dtypes."""
        numbers, gapped, used = None, set(), set()
        for batch in batches:
            gapped |= {name for name in batch.column_names if batch[name].null_count}
            used |= {name for name in batch.column_names if batch[name].null_count < len(batch)}
            if self.header is not None:
                numbers = numbers or NumberReader(batch.schema, self.text)
                numbers.observe(batch)
        if numbers:
            numbers.settle(self.decimal, self.usual_point)
        # A separator at the end of each line makes a column with no name and no values.
        unnamed = [name for name, cell in zip(batch.column_names, self.header or (), strict=False) if not cell.strip()]
        blank = [name for name in unnamed if name not in used]

        def convert(batch: pa.Table) -> pd.DataFrame:
            batch = (numbers.convert(batch) if numbers else batch).drop_columns(blank)
            return arrow_to_pandas(batch, nullable=gapped | (numbers.gapped if numbers else set()))

        return convert


def _parquet_batches(path: Path) -> Iterator[pa.Table]:
    import pyarrow.dataset

    dataset = pyarrow.dataset.dataset(path.resolve(), format="parquet", partitioning="hive")
    if not dataset.files:
        raise ValueError("the folder holds no Parquet files")
    check_names(dataset.schema.names)
    names = [name for name in dataset.schema.names if not re.fullmatch(r"__(index_level_\d+|null_dask_index)__", name)]
    empty = without_extensions(dataset.schema.empty_table().select(names))
    arrow_to_pandas(empty)  # Refuses nested columns before any row is read.
    if not dataset.count_rows():
        yield empty
    size = max(1, PARQUET_BATCH_CELLS // max(1, len(names)))
    for batch in dataset.to_batches(
        columns=names, batch_size=size, batch_readahead=1, fragment_readahead=1, use_threads=False
    ):
        yield without_extensions(pa.table(batch))


def _first_rows(batches: Iterable[pa.Table], n_rows: int | None) -> Iterator[pa.Table]:
    for batch in batches:
        yield batch.slice(0, n_rows)
        if n_rows is not None and (n_rows := n_rows - len(batch)) <= 0:
            return


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    """Turn any failure to read into one line that starts with the file's name."""
    as_path(path)
    try:
        yield
    except (ValueError, OSError, pa.ArrowException) as error:
        raise ValueError(f"{path}: {' '.join(str(error).split())}") from None
