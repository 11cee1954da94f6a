"""Excel and OpenDocument workbooks."""

from __future__ import annotations

import datetime
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from bird.table.files import layout

MAX_ROWS = 1_048_575
MAX_TEXT = 32_767
EXACT_DIGITS = 15
NOTE_ROWS = 5
FIRST_DAY = datetime.date(1900, 3, 1)  # Spreadsheets disagree about the days before.


def read_sheet(path: Path, sheet: str | None) -> tuple[list[str], pa.Table]:
    """A sheet's header and cells. A column whose cells are of one type keeps it, and the others become text."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(f"there is no sheet {sheet!r}; choose one of {', '.join(book.sheet_names)}")
        rows = _only_table(book, [sheet] if sheet else book.sheet_names).to_python()
    except CalamineError as error:
        raise ValueError(f"the file is not a readable workbook ({error})") from None
    head = [[_as_text(cell) for cell in row] for row in rows[: layout.HEAD_ROWS]]
    start = layout.find_header(head)
    names = layout.column_names(head[start])
    columns = [_as_column(cells[1:]) for cells in zip(*rows[start:], strict=True)]
    return head[start], pa.table(columns, names=names)


def _only_table(book: Any, names: list[str]) -> Any:
    """The one sheet that holds a table, beside any that hold a few lines of notes."""
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    sheets.sort(key=lambda sheet: -sheet.height * sheet.width)
    tables = [sheet.name for sheet in sheets if sheet.width > 1 and sheet.height > NOTE_ROWS]
    if len(tables) > 1:
        raise ValueError(f"the sheets {', '.join(tables)} all hold tables; choose one with --sheet (sheet= in Python)")
    return sheets[0]


def _as_text(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell)
    if cell.is_integer() and abs(cell) < 2**63:
        return str(int(cell))
    return repr(cell)


def _as_column(cells: Sequence[Any]) -> pa.Array:
    cells = [None if isinstance(cell, str) and not cell.strip() else cell for cell in cells]
    kinds = {type(cell) for cell in cells if cell is not None}
    if kinds == {datetime.date, datetime.datetime}:  # A time of midnight is read as a date.
        midnight = datetime.time()
        return pa.array([datetime.datetime.combine(c, midnight) if type(c) is datetime.date else c for c in cells])
    if kinds and kinds <= {int, float}:
        whole = all(cell is None or (cell == round(cell) and abs(cell) < 2**63) for cell in cells)
        numbers = pa.array(cells, pa.float64())
        return numbers.cast(pa.int64(), safe=False) if whole else numbers
    if len(kinds) == 1 and str not in kinds:
        return pa.array(cells)
    return pa.array([None if cell is None else _as_text(cell) for cell in cells], pa.string())


def write_sheet(tables: Iterable[pa.Table], file: BinaryIO) -> None:
    """Write one sheet, row by row. Text stays text, and so does any value that a cell cannot hold exactly."""
    from io import BytesIO
    from tempfile import TemporaryDirectory

    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    packed = BytesIO()  # After a failed write, XlsxWriter's archive would try to finish the file later.
    with TemporaryDirectory() as folder:
        book = Workbook(packed, {"constant_memory": True, "tmpdir": folder})
        sheet = book.add_worksheet()
        try:
            _fill(book, sheet, tables)
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            sheet.row_data_fh.close()
    file.write(packed.getvalue())


def _fill(book: Any, sheet: Any, tables: Iterable[pa.Table]) -> None:
    patterns = {
        datetime.datetime: "yyyy-mm-dd hh:mm:ss",
        datetime.date: "yyyy-mm-dd",
        datetime.time: "hh:mm:ss",
        datetime.timedelta: "[h]:mm:ss",
    }
    styles = {kind: book.add_format({"num_format": pattern}) for kind, pattern in patterns.items()}
    row = 0
    for table in tables:
        if row + len(table) > MAX_ROWS:
            raise ValueError(f"a workbook holds at most {MAX_ROWS:,} rows; write .csv or .parquet instead")
        if row == 0:
            for column, name in enumerate(table.column_names):
                _write_cell(sheet, 0, column, name, styles)
        for batch in table.to_batches(10_000):
            for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                row += 1
                for column, cell in enumerate(cells):
                    if cell is not None:
                        _write_cell(sheet, row, column, cell, styles)


def _write_cell(sheet: Any, row: int, column: int, cell: Any, styles: dict[type, Any]) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif _is_exact_number(cell):
        sheet.write_number(row, column, cell)
    elif _is_exact_time(cell):
        sheet.write_datetime(row, column, cell, next(styles[kind] for kind in styles if isinstance(cell, kind)))
    elif len(text := str(cell)) > MAX_TEXT:
        raise ValueError(f"a workbook's cell holds at most {MAX_TEXT:,} characters; write .csv or .parquet instead")
    elif text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for markup of its own and copy it in unescaped.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text)


def _is_exact_number(cell: Any) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    return isinstance(cell, int | Decimal) and abs(cell) < 10**EXACT_DIGITS


def _is_exact_time(cell: Any) -> bool:
    if isinstance(cell, datetime.datetime):
        return cell.tzinfo is None and cell.date() >= FIRST_DAY
    if isinstance(cell, datetime.date):
        return cell >= FIRST_DAY
    if isinstance(cell, datetime.timedelta):
        return cell.days >= 0
    return isinstance(cell, datetime.time)
