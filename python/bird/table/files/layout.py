"""Where the table lies in a text file or a sheet: below its titles, and above its totals."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from bird.table.frames import check_names

HEAD_ROWS = 100
MAX_CELL = 100_000
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_UNIT = re.compile(r"-|[(\[]\D.*[)\]]")
_FRACTION = re.compile(r"-?\d+[.,]\d+")


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The index of the row of column names among a file's first rows."""
    filled = [[bool(cell.strip()) for cell in row] for row in rows]
    counts = [sum(row) for row in filled]
    if not any(counts):
        raise ValueError("the file is empty")
    used = sorted(count for count in counts if count)
    width = used[len(used) * 3 // 4]
    first_full = next(index for index, count in enumerate(counts) if count >= width)
    for index in range(first_full):
        # A header may leave a few columns unnamed, such as pandas' index. Titles are short, or set apart.
        named = counts[index] + (filled[index][:2] == [False, True])
        if named > max(1, width / 2) and all(counts[index:first_full]):
            return index
    return first_full


def column_names(header: Sequence[str]) -> list[str]:
    """The header's names, with `column_3` for an unnamed third column."""
    names = [_plain(cell) for cell in header]
    if 2 * sum(bool(_FRACTION.fullmatch(name)) for name in names) > len(names):
        raise ValueError(f"the first row ({', '.join(names[:3])}, ...) holds numbers; add a row of column names")
    names = [name or f"column_{position}" for position, name in enumerate(names, 1)]
    check_names(names)
    return names


def tidy(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Trim the cells, and drop empty rows, a first row of units and a last row of totals."""
    last = None
    for batch in batches:
        batch = pa.table([_tidy_cells(name, batch[name]) for name in batch.column_names], names=batch.column_names)
        if batch.num_columns > 1 and all(column.null_count for column in batch.columns):
            batch = batch.filter(reduce(pc.or_, map(pc.is_valid, batch.columns)))
        if last is None or not len(last):
            batch = batch.slice(_starts_with_units(batch))
        if last is None or len(batch):
            if last is not None and len(last):
                yield last
            last = batch
    if last is not None:
        yield last.slice(0, len(last) - _ends_in_totals(last))


def _plain(text: str) -> str:
    """One spelling for texts that look the same."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip().strip("\0")


def _tidy_cells(name: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_string(cells.type) or cells.null_count == len(cells):
        return cells
    if pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.ascii_trim(cells, " \t\r\n\0")
    else:
        values = pc.unique(cells).drop_null()
        composed = [_plain(value) for value in values.to_pylist()]
        cells = pc.take(pa.array(composed, pa.string()), pc.index_in(cells, values))
    lengths = pc.min_max(pc.binary_length(cells)).as_py()
    if lengths["max"] > MAX_CELL:
        raise ValueError(f"column {name!r} has a cell of {lengths['max']:,} bytes, and the limit is {MAX_CELL:,}")
    return cells if lengths["min"] else pc.if_else(pc.equal(cells, ""), None, cells)


def _starts_with_units(batch: pa.Table) -> bool:
    """Whether the first row has nothing but dashes and units in brackets, and the next has something else."""
    if len(batch) < 2 or batch.num_columns < 2:
        return False
    rows = [[str(column[row]) for column in batch.columns if column[row].is_valid] for row in (0, 1)]
    return [all(map(_UNIT.fullmatch, row)) for row in rows] == [True, False]


def _ends_in_totals(batch: pa.Table) -> bool:
    """Whether the last row is a label such as "Total", which no other row has, followed by numbers."""
    if len(batch) < 3:
        return False
    cells = [(column, str(column[-1])) for column in batch.columns if column[-1].is_valid]
    if len(cells) < 2 or not _TOTAL.fullmatch(cells[0][1]):
        return False
    (column, label), *rest = cells
    return pc.sum(pc.equal(column, label)).as_py() == 1 and not any(cell[0].isalpha() for _, cell in rest)
