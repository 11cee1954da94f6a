"""Modelling a column by its distance from another, which keeps two close columns in order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bird.encoded import Array, Field
from bird.table.columns.base import Column
from bird.table.rules.allowed import Allowed, Limits
from bird.table.rules.base import Derivation
from bird.table.rules.formulas import Span
from bird.table.rules.rows import RuleRows
from bird.table.stored import require


@dataclass(kw_only=True)
class Offset(Derivation):
    """`own` is the range of the target, and `distance` that of the target less the source.

    With `by_day`, two dates on one calendar differ only in their first fields, which count its days or weeks. The
    target's other fields stay in the model, and with them its weekdays and hours.
    """

    kind = "offset"

    own: Span
    distance: Span
    by_day: bool

    def __post_init__(self) -> None:
        require(len(self.sources) == 1 and not self.keeps, "an offset")

    def fields(self, columns: Sequence[Column]) -> list[Field]:
        """What is modelled in the target's place."""
        target, source = (columns[column] for column in self.columns)
        first = Field(f"{target.label} - {source.label}", step=1.0 if self.by_day else self.distance.step)
        return [first, *target.fields[1:]] if self.by_day else [first]

    def measure(self, rows: RuleRows) -> Array:
        """The block of those fields."""
        if self.by_day:
            return _shifted(rows.blocks[self.target], -rows.blocks[self.sources[0]][:, 0])
        distances, step = (rows[self.target] - rows[self.sources[0]])[:, None], self.distance.step
        return np.rint(distances / step) * step if step else distances

    def derive(self, rows: RuleRows) -> tuple[Array, Array | None]:
        source, block = self.sources[0], rows.offsets[self.target]
        if self.by_day:
            return rows.columns[self.target].positions(_shifted(block, rows.blocks[source][:, 0])), None
        return rows[source] + block[:, 0], None

    def decides(self, rows: RuleRows) -> Array:
        return np.isnan(rows[self.sources[0]])

    def holds(self, rows: RuleRows) -> Array:
        return np.ones(len(rows), bool)

    def plausible(self, rows: RuleRows) -> Array:
        return ~(
            self.own.excludes(rows[self.target], rows.lenient) & rows.drawn(self.sources) & rows.drawn([self.target])
        )

    def solve(self, rows: RuleRows, fixed: Array, *, alone: bool, finest: bool = True) -> None:
        if alone:
            return
        source, surplus = self.sources[0], self.measure(rows)[:, 0] - rows.offsets[self.target][:, 0]
        chosen = fixed[:, self.target] & ~fixed[:, source] & ~np.isnan(surplus)
        if self.by_day:
            rows.write_block(source, _shifted(rows.blocks[source], surplus), chosen)
        else:
            rows.write(source, rows[source] + surplus, chosen)
        fixed[:, source] |= chosen

    def narrow(self, limits: Limits) -> None:
        limits[self.target] &= Allowed.between(self.own.low, self.own.high, gap=True)
        if not limits[self.target].gap:
            least, most = self.distance.low, self.distance.high
            limits[self.sources[0]] &= Allowed.union((a - most, b - least) for a, b in limits[self.target].intervals)

    def ranges(self, rows: RuleRows) -> Iterator[tuple[int, Array, Array]]:
        yield self.sources[0], rows[self.target] - self.distance.high, rows[self.target] - self.distance.low


def _shifted(block: Array, by: Array) -> Array:
    return np.column_stack([block[:, 0] + by, block[:, 1:]])
