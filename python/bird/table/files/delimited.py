"""CSV and its relatives, as batches of text cells."""

from __future__ import annotations

import codecs
import csv
import io
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from bird.table.files import formats, layout

HEAD_CHARACTERS = 1 << 20
BLOCK_BYTES = 1 << 22


class DelimitedFile:
    """A text file whose separator and header have been found."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.encoding = path, encoding
        try:
            self.codec = codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f"encoding {encoding!r} is unknown; give one such as cp1252 or utf-16") from None
        with self._open() as file:
            text = io.TextIOWrapper(file, self.codec).read(HEAD_CHARACTERS).removeprefix("\ufeff")
        lines = io.StringIO(text).readlines()
        lines = lines[:-1] if len(text) >= HEAD_CHARACTERS - 1 and len(lines) > 1 else lines
        declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
        if declared:
            lines[0] = "\n"
        self.separator = declared[1] if declared else _find_separator(lines)
        head = _head(lines, self.separator)
        self.header, self.header_line = head[layout.find_header([row for row, _ in head])]
        self.has_rows = len(lines) > self.header_line or len(text) >= HEAD_CHARACTERS - 1

    def batches(self) -> Iterator[pa.Table]:
        """The rows below the header; at least one batch."""
        schema = pa.schema([(name, pa.string()) for name in layout.column_names(self.header)])
        yield schema.empty_table()
        if not self.has_rows:
            return
        ragged: list[Any] = []
        last = None

        def on_ragged(row: Any) -> str:
            if not row.text.strip(f" \t`{self.separator}"):
                return "skip"
            ragged.append(row)
            return "error"

        with self._open() as file:
            try:
                for batch in pyarrow.csv.open_csv(
                    file,
                    pyarrow.csv.ReadOptions(
                        use_threads=False,
                        block_size=BLOCK_BYTES,
                        skip_rows=self.header_line,
                        column_names=schema.names,
                        encoding=self.codec,
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.separator, newlines_in_values=True, invalid_row_handler=on_ragged
                    ),
                    pyarrow.csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True),
                ):
                    yield pa.table(batch)
                    last = batch.columns[-1][-1].as_py() if len(batch) else last
            except pa.ArrowInvalid as error:
                raise self._explain(error, ragged) from None
        # Arrow lets a quote that is never closed take the rest of the file as one cell.
        swallowed = [line for line in (last or "").splitlines()[1:] if line]
        if swallowed and all(line.count(self.separator) == len(schema) - 1 for line in swallowed):
            raise ValueError(f"a quote is left open above the last {len(swallowed):,} lines; close it")

    def _explain(self, error: Exception, ragged: list[Any]) -> ValueError:
        if ragged:
            row = ragged[0]
            return ValueError(
                f"line {row.number} has {row.actual_columns} cells, but the header on line {self.header_line} has "
                f"{row.expected_columns}; correct the line, or put quotes around cells that hold {self.separator!r}"
            )
        if "UTF8" in str(error):
            return self._wrong_encoding()
        if "straddl" in str(error):
            return ValueError(f"a row is over the limit of {BLOCK_BYTES:,} bytes; is a quote left open?")
        return ValueError(str(error))

    def _wrong_encoding(self) -> ValueError:
        return ValueError(
            f"the file is not valid {self.encoding}; name its encoding with --encoding (encoding= in Python), "
            "such as cp1252 or utf-16"
        )

    @contextmanager
    def _open(self) -> Iterator[Any]:
        compression = formats.extensions(self.path)[1]
        try:
            with ExitStack() as stack:
                if compression == ".zip":
                    archive = stack.enter_context(zipfile.ZipFile(self.path))
                    yield stack.enter_context(archive.open(_only_member(archive)))
                elif compression == ".xz":
                    yield stack.enter_context(lzma.open(self.path))
                else:
                    # Arrow reads ahead on a thread of its own, and closes the stream when that is done with it.
                    yield pa.input_stream(self.path, formats.ARROW_CODECS.get(compression))
        except UnicodeError:
            raise self._wrong_encoding() from None
        except (lzma.LZMAError, zipfile.BadZipFile, EOFError) as error:
            raise ValueError(f"the compressed data is damaged ({error})") from None


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise ValueError(f"the archive holds {len(names)} files; unpack it, and name one")
    return names[0]


def _find_separator(lines: list[str]) -> str:
    """The separator that cuts the most lines into the same number of cells, the first of them being names.

    DuckDB's sniffer is no use here: below a title, or beside an open quote, it silently picks another one.
    """

    def agreement(separator: str) -> tuple[int, int]:
        rows = [row for row, _ in _head(lines, separator) if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return 0, 0
        width, count = widths.most_common(1)[0]
        first = next(row for row in rows if len(row) == width)
        cuts_numbers = first is not rows[0] and all(cell.strip("- ").isdigit() for cell in first)
        return (-1, 0) if cuts_numbers and len(rows[0]) == 1 and width == 2 else (count, width)

    return max(",;\t|", key=agreement)


def _head(lines: list[str], separator: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the number of its last line."""
    reader = csv.reader(lines, delimiter=separator)
    rows = []
    with suppress(csv.Error):  # An overlong cell, which is reported when the rows are read.
        for row in islice(reader, layout.HEAD_ROWS):
            rows.append((row, reader.line_num))
    return rows
