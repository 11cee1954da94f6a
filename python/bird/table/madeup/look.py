"""What a column's values look like."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bird.table import arrow, headers
from bird.table.cells import Cells
from bird.table.headers import Header
from bird.table.madeup import phrase

EMAIL = r"[^@\s]+@\pL[^@\s]*|[^@\s]+@[^@\s]+\.\pL+"
IP_ADDRESS = r"(?:(?:1?\d?\d|2[0-5]\d)\.){3}(?:1?\d?\d|2[0-5]\d)"
PHONE = r"(?:\+\d[\d ().-]{7,18}\d|(?:\d{1,3}[ .-])?(?:\(\d{2,5}\) ?|\d{3}[ .-])\d{3,4}[.-]\d{4})(?: ?x\d+)?"
STREET = r"(?is)\d+\w? .+ (?:st|street|rd|road|ave|avenue|lane|ln|drive|dr|way|blvd|court|ct|place|close)\b.*"
WORDS = r"\pL[\pL\pM.,'’ -]*"  # noqa: RUF001


@dataclass(frozen=True, eq=False)
class Look:
    """A column's header and a sample of its distinct values."""

    cells: Cells

    @cached_property
    def header(self) -> Header:
        return Header.of(self.cells.label)

    @cached_property
    def text(self) -> pa.Array:
        sample = arrow.spread(self.cells.distinct, 300)
        if arrow.is_numeric(sample) and self.is_whole:
            sample = sample.cast(pa.int64(), safe=False)
        return pc.utf8_slice_codeunits(pc.utf8_trim_whitespace(sample.cast(pa.string())), 0, 500)

    @cached_property
    def is_whole(self) -> bool:
        """Whether the column holds integers, of which at most one, a code for none, is negative."""
        if not arrow.is_numeric(self.cells.distinct):
            return False
        numbers = arrow.floats(self.cells.distinct)
        return bool(np.all((numbers == np.rint(numbers)) & (np.abs(numbers) < 2**64)) and np.sum(numbers < 0) <= 1)

    def mostly(self, regex: str, share: float = 0.8) -> bool:
        return bool(arrow.matches(self.text, regex).mean() >= share)

    def known(self, *lists: str) -> float:
        """The share of values that have a word from the given lists of names."""
        names = {name.lower() for listed in lists for name in phrase.words(listed).to_pylist()}
        values = (re.findall(r"\w+", value.lower()) for value in self.text.to_pylist())
        return float(np.mean([not names.isdisjoint(words) for words in values]))

    @property
    def name_part(self) -> str:
        """`first` or `last`, if the header asks for that part of a name."""
        head = self.header.head
        named = self.header.has(frozenset({"name"})) or head.endswith("name")
        return next((part for part, words in headers.NAME_PARTS.items() if named and head in words), "")

    @property
    def is_phone(self) -> bool:
        named = self.header.head in headers.PHONES and self.header.last not in headers.IDS
        return (named and self.mostly(r"\D*(?:\d\D*){7,20}")) or self.mostly(PHONE)
