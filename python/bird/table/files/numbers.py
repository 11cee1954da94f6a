"""Which columns of text cells are numbers, and in what notation."""

from __future__ import annotations

from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from bird.table.gaps import GAP_WORDS

_SPACERS = " \u00a0\u202f'\u2019"
_PROBE = 200  # Most columns of text show it within this many cells.
_MAX_STRAYS = 4  # More words than this among numbers make a column of codes, and not one with typing errors.
_NUMBERS_PER_STRAY = 20


def _pattern(point: str, grouper: str) -> str:
    # Groups of two are the Indian style.
    whole = rf"(\d+|[1-9]\d{{0,2}}([{grouper}{_SPACERS}]\d{{3}})+|[1-9]\d?(,\d\d)+{grouper}\d{{3}})"
    size = rf"(({whole}([{point}]\d*)?|[{point}]\d+)(e[-+]?\d+)?|inf|infinity)"
    return rf"(?i)^([-+\x{{2212}}]?{size}|\({size}\)|{size}-)$"


_NOTATIONS = {".": _pattern(".", ","), ",": _pattern(",", r"\.")}


def _any(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _without_gap_words(cells: pa.Array) -> pa.Array:
    # With a scalar null, older versions of Arrow garble a slice of text.
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(GAP_WORDS)), pa.nulls(len(cells), cells.type), cells)


def _cast(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        pc.cast(cells[:_PROBE], kind)  # A cast that fails is slow, so let it fail on few cells.
        return pc.cast(cells, kind)
    except pa.ArrowInvalid:
        return None


class _Survey:
    """What the cells of one column have shown so far."""

    def __init__(self, name: str, is_text: bool) -> None:
        self.name, self.is_text = name, is_text
        self.n_cells = self.n_numbers = 0
        self.strays: list[tuple[int, str]] = []
        self.points = set(_NOTATIONS)  # The decimal marks under which every number can be read.
        self.marked: str | None = None  # A number with a point or a comma in it.
        self.marks: set[str] = set()
        self.plain = self.whole = self.all_triples = True
        self.has_plus = self.has_minus = self.too_long = False

    def observe(self, cells: pa.Array) -> None:
        if not self.is_text and not self._observe_plain(cells):
            self.plain = False
            self._observe_spelled(cells[:_PROBE], self.n_cells)
            if not self.is_text:
                self._observe_spelled(cells[_PROBE:], self.n_cells + _PROBE)
        self.n_cells += len(cells)

    def _observe_plain(self, cells: pa.Array) -> bool:
        """The quick way, for cells that Arrow reads as they are."""
        values = _cast(cells, pa.float64())
        if values is None or pc.any(pc.is_nan(values)).as_py():
            return False
        self._observe_numbers(cells.drop_null())
        return True

    def _observe_spelled(self, cells: pa.Array, first_row: int) -> None:
        cells = _without_gap_words(cells)
        is_number = pc.match_substring_regex(cells, "|".join(_NOTATIONS.values()))
        strays = pc.indices_nonzero(pc.invert(is_number))[: _MAX_STRAYS + 1].to_pylist()
        self.strays += [(first_row + row + 1, cells[row].as_py()) for row in strays]
        self.is_text = len(self.strays) > _MAX_STRAYS
        if not self.is_text:
            numbers = cells.filter(is_number)
            self._observe_numbers(numbers)
            self._observe_marks(pc.unique(numbers))
            self.has_minus |= _any(numbers, r"^[(\x{2212}]|-$")

    def _observe_numbers(self, numbers: pa.Array) -> None:
        if not len(numbers):
            return
        self.n_numbers += len(numbers)
        lowest = pc.min(numbers).as_py()  # In ASCII, "+" comes before "-", and both before the digits.
        self.has_plus |= lowest.startswith("+")
        self.has_minus |= lowest.startswith("-") or bool(self.has_plus and _any(numbers, "^-"))
        self.is_text |= bool(pc.any(pc.and_(pc.greater_equal(numbers, "00"), pc.less(numbers, "0:"))).as_py())
        self.all_triples = self.all_triples and not _any(numbers[:_PROBE], r"^\d{0,2}(\D|$)|^\d{3}(\d|$)|,|\.\d\d?$")
        if _cast(numbers, pa.int64()) is None:
            self._observe_marks(numbers[:_PROBE])
            if self.points != {"."} or "." not in self.marks:
                self._observe_marks(numbers[_PROBE:])
            self.too_long |= self.whole and not self.marks and _any(numbers, r"(\d\D?){19}")

    def _observe_marks(self, numbers: pa.Array) -> None:
        self.whole = self.whole and not _any(numbers, "[eEiI]")
        marked = numbers.filter(pc.match_substring_regex(numbers, "[.,]"))
        if len(marked):
            self.marked = self.marked or marked[0].as_py()
            self.marks |= {mark for mark in _NOTATIONS if _any(marked, f"[{mark}]")}
            self.points = {p for p in self.points if pc.all(pc.match_substring_regex(marked, _NOTATIONS[p])).as_py()}


class NumberReader:
    """Turns the numeric columns of text batches into numbers: `observe` every batch, `settle`, then `convert`."""

    def __init__(self, schema: pa.Schema, text: Collection[str]) -> None:
        for name in text:
            if name not in schema.names:
                raise ValueError(f"text= names the column {name!r}, which the table lacks; check its spelling")
        self._surveys = [_Survey(f.name, f.name in text or f.type != pa.string()) for f in schema]
        self._readings: dict[str, tuple[_Survey, str | None]] = {}

    def observe(self, batch: pa.Table) -> None:
        for survey in self._surveys:
            if not survey.is_text:
                survey.observe(batch[survey.name].combine_chunks())

    def settle(self, decimal: str | None, usual: str | None) -> None:
        """Choose each column's decimal mark. `decimal` is the user's word, and `usual` is what such files have."""
        numeric = [survey for survey in self._surveys if _holds_numbers(survey)]
        shown = {point for survey in numeric if len(survey.points) == 1 for point in survey.points}
        for survey in numeric:
            if survey.marked is None:
                point = None
            elif len(survey.points) == 1:
                (point,) = survey.points
            elif decimal or len(shown) == 1:
                point = decimal or next(iter(shown))
            elif usual and usual in survey.marked:
                point = usual
            else:
                raise ValueError(
                    f"column {survey.name!r} holds {survey.marked!r}, which can be thousands or a fraction; "
                    "name the decimal mark with --decimal (decimal= in Python)"
                )
            self._readings[survey.name] = survey, point

    @property
    def gapped(self) -> set[str]:
        """The numeric columns with gaps, be they empty cells or words such as NA."""
        return {name for name, (survey, _) in self._readings.items() if survey.n_numbers < survey.n_cells}

    def convert(self, batch: pa.Table) -> pa.Table:
        columns = [
            _convert(batch[name], *self._readings[name]) if name in self._readings else batch[name]
            for name in batch.column_names
        ]
        return pa.table(columns, names=batch.column_names)


def _holds_numbers(survey: _Survey) -> bool:
    if survey.is_text or not survey.n_numbers or not survey.points:
        return False
    if survey.strays:
        if survey.n_numbers < _NUMBERS_PER_STRAY * len(survey.strays):
            return False
        row, cell = survey.strays[0]
        raise ValueError(
            f"column {survey.name!r} holds numbers, but {cell[:40]!r} in row {row} below the header; "
            "correct it, or read the column as text with --text (text= in Python)"
        )
    # Dialling codes, long account numbers and phone numbers in groups of three only look like numbers.
    dialled = survey.has_plus and not survey.has_minus and survey.marked is None and survey.whole
    too_long = survey.too_long and survey.marked is None and survey.whole
    return not (dialled or too_long or (survey.all_triples and not survey.plain and survey.marked is None))


def _convert(cells: pa.ChunkedArray, survey: _Survey, point: str | None) -> pa.ChunkedArray:
    if not survey.plain or survey.has_plus or point == ",":
        cells = _without_gap_words(cells)
        grouper = "," if point == "." else "."
        cells = pc.replace_substring_regex(cells, rf"^\+|[{grouper}{_SPACERS})]", "")
        cells = pc.replace_substring_regex(cells, r"^[(\x{2212}](.*)$|^(.*)-$", r"-\1\2")
        cells = pc.replace_substring(cells, ",", ".")
    whole = survey.whole and point not in survey.marks
    return pc.cast(cells, pa.int64() if whole else pa.float64())
