"""Rules that are enforced by drawing a row again. Unless they say otherwise, a row with a gap in them passes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bird.encoded import Array
from bird.table.rules.allowed import Allowed, Limits
from bird.table.rules.base import Rule
from bird.table.rules.dates import DAY, end_of_day
from bird.table.rules.expression import Expression
from bird.table.rules.rows import CombinationIndex, RuleRows, least_step
from bird.table.stored import require

_NOISE = 1e-13


@dataclass(kw_only=True)
class Comparison(Rule):
    """`low <= high`, or `low < high`."""

    kind = "order"

    low: Expression
    high: Expression
    strict: bool = False

    @property
    def columns(self) -> list[int]:
        return self.low.columns + self.high.columns

    @property
    def pair(self) -> list[int]:
        """The two columns, if it compares nothing else."""
        return self.columns if self.low.operation == self.high.operation == "column" else []

    def holds(self, rows: RuleRows) -> Array:
        low, high = self.low.evaluate(rows), self.high.evaluate(rows)
        slack = _NOISE * np.abs(high) if self.low.arguments or self.high.arguments else 0.0
        return ~(low >= high - slack if self.strict else low > high + slack)

    def narrow(self, limits: Limits) -> None:
        if self.pair:
            low, high = self.pair
            if limits[low].lows and not limits[low].gap:
                least = np.nextafter(limits[low].lows[0], np.inf) if self.strict else limits[low].lows[0]
                limits[high] &= Allowed.between(low=least, gap=True)
            if limits[high].lows and not limits[high].gap:
                limits[low] &= Allowed.between(high=limits[high].highs[-1], gap=True)

    def ranges(self, rows: RuleRows) -> Iterator[tuple[int, Array, Array]]:
        low, high = (np.broadcast_to(side.evaluate(rows), len(rows)) for side in (self.low, self.high))
        free = np.full(len(rows), np.nan)
        if self.low.operation == "column":
            yield self.low.columns[0], free, high - self._margin(rows, self.low.columns[0])
        elif self.low.operation == "date" and self.low.arguments[0].operation == "column":
            yield self.low.columns[0], free, end_of_day(high - DAY * self.strict, self.low.zone)
        if self.high.operation == "column":
            yield self.high.columns[0], low + self._margin(rows, self.high.columns[0]), free

    def _margin(self, rows: RuleRows, column: int) -> float:
        """What makes the end of a strict range round to the next number inside it."""
        return 0.51 * least_step(rows.columns[column]) * self.strict


@dataclass(kw_only=True)
class Within(Rule):
    kind = "range"

    column: int
    allowed: Allowed

    @property
    def columns(self) -> list[int]:
        return [self.column]

    def holds(self, rows: RuleRows) -> Array:
        return self.allowed.contains(rows[self.column])

    def narrow(self, limits: Limits) -> None:
        limits[self.column] &= self.allowed


@dataclass(kw_only=True)
class Listed(Rule):
    """Combinations of values, as one list for each column: the only ones allowed, or else those forbidden."""

    kind = "combinations"

    among: list[int]
    values: list[list[float]]
    forbidden: bool

    def __post_init__(self) -> None:
        require(len(self.among) == len(self.values) and len(set(map(len, self.values))) == 1, "a list of combinations")

    @property
    def columns(self) -> list[int]:
        return self.among

    @cached_property
    def _listed(self) -> CombinationIndex:
        return CombinationIndex([np.array(values) for values in self.values])

    def holds(self, rows: RuleRows) -> Array:
        listed = rows.find(self._listed, self.among) >= 0
        return ~listed if self.forbidden else listed | np.isnan(sum(rows[column] for column in self.among))

    def narrow(self, limits: Limits) -> None:
        values = np.array(self.values)
        inside = np.array([limits[column].contains(cells) for column, cells in zip(self.among, values, strict=True)])
        for index, column in enumerate(self.among):
            others = [limits[other] for other in self.among if other != column]
            met = Allowed.among(values[index, np.delete(inside, index, axis=0).all(axis=0)])
            if any(other.gap for other in others):
                continue
            if not self.forbidden:
                limits[column] &= Allowed(met.lows, met.highs, gap=True)
            elif all(len(other.lows) == 1 and other.lows == other.highs for other in others):
                limits[column] &= ~met


@dataclass(kw_only=True)
class Named(Rule):
    """The place of a user's predicate. It sees decoded rows, so the schema runs it."""

    kind = "predicate"

    @property
    def columns(self) -> list[int]:
        return []

    def holds(self, rows: RuleRows) -> Array:
        return np.ones(len(rows), bool)
