"""Keys and identifiers. Their values are made up, and the model learns only where they are empty."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bird.encoded import Array, Condition, Field
from bird.table import arrow
from bird.table.cells import Cells
from bird.table.columns.base import Column, Declined
from bird.table.columns.number import Native
from bird.table.draws import Draws
from bird.table.madeup import forms, integers
from bird.table.madeup.look import Look
from bird.table.madeup.maker import Maker


def fit(cells: Cells, reason: str, *, key: bool, is_name: bool = False, personal: bool = False) -> Identifier:
    """A key is unique in the output, and so is an identifier that is unique in the input."""
    if not (arrow.is_text(cells.distinct) or arrow.is_numeric(cells.distinct)):
        raise Declined("only text and numbers can be made up")
    look, withheld = Look(cells), len(cells.distinct)
    maker = forms.maker(look, key=key, is_name=is_name)
    if arrow.is_numeric(cells.distinct) or look.mostly(r"0|[1-9]\d{0,14}", 1.0):
        numbers = Native().read(cells.distinct)
        # Numbers from 1 say no more than a row's position does. Others may be known outside the table.
        if integers.is_counter(numbers, cells) and (numbers.min() < 100 or not personal):
            maker, withheld, key = integers.counter(numbers), 0, True
            reason += ", counted again"
    storage = replace(cells.storage, levels=None)
    converter = Key if key else Identifier
    return converter(storage=storage, reason=reason, withheld=withheld, maker=maker, has_gaps=cells.has_gaps)


@dataclass(kw_only=True)
class Identifier(Column):
    """With gaps, it has one field with one level. The position of every filled cell is 0."""

    kind = "identifier"

    maker: Maker
    has_gaps: bool

    @property
    def fields(self) -> list[Field]:
        return [self._field(n_levels=1)] * self.has_gaps

    def encode(self, cells: Cells) -> list[Array]:
        return [cells.per_row(self._positions(cells.distinct))] if self.has_gaps else []

    def decode(self, block: Array, draws: Draws) -> pa.Array:
        values = self.maker.make(draws)
        limit = integers.largest(self.storage.arrow_type)
        if arrow.is_numeric(values) and len(values) and pc.max(values).as_py() > limit:
            raise ValueError(
                f"column {self.label!r} is of type {self.storage.type}, which has too few values to stay unique over"
                f" {draws.rows[-1] + 1:,} rows; ask for fewer, or fit with a wider type"
            )
        return pc.if_else(pa.array(np.isnan(block[:, 0])), None, values) if self.has_gaps else values

    def positions(self, block: Array) -> Array:
        return block[:, 0] if self.has_gaps else np.zeros(len(block))

    def place(self, positions: Array) -> Array:
        return positions[:, None][:, : self.has_gaps]

    def position(self, value: object) -> float:
        raise ValueError(f"the values of column {self.label!r} are made up, so you can only ask whether it is empty")

    def bounds(self, low: float, high: float) -> Condition | None:
        return {self.start: [(0.0, 0.0)]} if self.has_gaps else {}

    def _positions(self, values: pa.Array) -> Array:
        return np.zeros(len(values))


@dataclass(kw_only=True)
class Key(Identifier):
    kind = "key"
