"""Words among numbers or dates: `n/a`, `<5`, `refused`, an infinity, a 0 among dates."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bird.encoded import Array, Field
from bird.table import arrow
from bird.table.cells import Cells
from bird.table.columns.base import Column, Declined, codes_of
from bird.table.draws import Draws
from bird.table.gaps import GAP_PATTERN

_MAX_WORDS = 12
_MAX_LOST = 0.02


@dataclass(frozen=True)
class Marks:
    """`gap` is how the column spells a gap, if not by an empty cell. Other words are kept if they are common."""

    gap: str | None = None
    words: list[str] = field(default_factory=list)
    n_lost: int = 0


def fit(cells: Cells, read: Array, what: str, *, declared: bool) -> Marks:
    """The marks of a column, given which of its distinct values could be read as `what`."""
    if read.all():
        return Marks()
    if not read.any():
        raise Declined(f"its values are not {what}")
    text = cells.distinct.cast(pa.string())
    gaps = ~read & arrow.matches(text, GAP_PATTERN)
    others = ~read & ~gaps
    kept = others & cells.common
    lost = others & ~kept
    too_many = kept.sum() > _MAX_WORDS or read.sum() < 4 * others.sum()
    if cells.share(lost) > (0.5 if declared else max(_MAX_LOST, 1 / cells.n_filled)) or (too_many and not declared):
        raise Declined(f"{cells.counts[others].sum():,} of its {cells.n_filled:,} values are not {what}")
    # Beside empty cells, a word such as `None` says something else, and stays a word.
    gap = None
    if gaps.any() and not cells.has_gaps:
        usual = np.where(gaps, cells.counts, 0).argmax()
        gap, gaps[usual] = text[usual].as_py(), False
    return Marks(gap, sorted(arrow.select(text, kept | (gaps & cells.common)).to_pylist()), int(lost.sum()))


@dataclass(kw_only=True)
class Marked(Column):
    """A column of quantities. If it has words, a last field tells which a cell holds, with 0 for none."""

    marks: Marks

    @property
    def fields(self) -> list[Field]:
        words = [self._field("word", n_levels=len(self.marks.words) + 1)] if self.marks.words else []
        return self._quantity_fields() + words

    def encode(self, cells: Cells) -> list[Array]:
        return self._encode(cells, unknown=np.nan)

    def encode_training(self, cells: Cells) -> list[Array]:
        return self._encode(cells, unknown=0.0)

    def _encode(self, cells: Cells, unknown: float) -> list[Array]:
        parts = self._split(cells.distinct)
        fields = [cells.per_row(part) for part in parts]
        if self.marks.words:
            words = arrow.floats(pc.index_in(cells.distinct.cast(pa.string()), pa.array(self.marks.words))) + 1
            words = np.where(np.isnan(words), np.where(np.isnan(parts[0]), unknown, 0), words)
            fields.append(cells.per_row(words, unknown))
        return fields

    def decode(self, block: Array, draws: Draws) -> pa.Array:
        values = self._write(block)
        if self.marks.words:
            # A quantity wins over a word, so that bounds on the first field alone are exact.
            words = pa.array([None, *self.marks.words], pa.string()).cast(values.type)
            values = pc.coalesce(values, words.take(codes_of(block[:, -1], len(words))))
        return values if self.marks.gap is None else values.fill_null(pa.scalar(self.marks.gap).cast(values.type))

    def gap(self) -> dict[int, list[tuple[float, float]]]:
        no_word = {self.span.stop - 1: [(0.0, 0.0)]} if self.marks.words else {}
        return {self.start: [(np.nan, np.nan)], **no_word}

    def place(self, positions: Array) -> Array:
        no_word = [np.zeros(len(positions))] if self.marks.words else []
        return np.column_stack(self._place(positions) + no_word)

    def _quantity_fields(self) -> list[Field]:
        raise NotImplementedError

    def _split(self, values: pa.Array) -> list[Array]:
        """The quantity's fields for some values."""
        return self._place(self._positions(values))

    def _place(self, positions: Array) -> list[Array]:
        raise NotImplementedError

    def _write(self, block: Array) -> pa.Array:
        raise NotImplementedError
