"""Sets of positions: what a condition or a rule allows one column to hold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bird.encoded import LARGEST, Array
from bird.table.stored import require


@dataclass(frozen=True)
class Allowed:
    """Disjoint closed intervals in rising order, and perhaps a gap."""

    lows: list[float]
    highs: list[float]
    gap: bool = False

    def __post_init__(self) -> None:
        require(len(self.lows) == len(self.highs), "a set of values")

    @classmethod
    def union(cls, intervals: Iterable[tuple[float, float]], *, gap: bool = False) -> Allowed:
        lows: list[float] = []
        highs: list[float] = []
        for low, high in sorted((max(float(a), -LARGEST), min(float(b), LARGEST)) for a, b in intervals if a <= b):
            if highs and low <= highs[-1]:
                highs[-1] = max(highs[-1], high)
            else:
                lows.append(low)
                highs.append(high)
        return cls(lows, highs, gap)

    @classmethod
    def between(cls, low: float = -LARGEST, high: float = LARGEST, *, gap: bool = False) -> Allowed:
        return cls.union([(low, high)], gap=gap)

    @classmethod
    def among(cls, positions: Array) -> Allowed:
        """These positions, of which NaN is the gap."""
        return cls.union(((value, value) for value in np.unique(positions)), gap=bool(np.isnan(positions).any()))

    @property
    def intervals(self) -> list[tuple[float, float]]:
        return list(zip(self.lows, self.highs, strict=True))

    def __bool__(self) -> bool:
        return self.gap or bool(self.lows)

    def __and__(self, other: Allowed) -> Allowed:
        return ~(~self | ~other)

    def __or__(self, other: Allowed) -> Allowed:
        return Allowed.union(self.intervals + other.intervals, gap=self.gap or other.gap)

    def __invert__(self) -> Allowed:
        with np.errstate(over="ignore"):
            lows, highs = np.nextafter(self.highs, np.inf), np.nextafter(self.lows, -np.inf)
        return Allowed.union(zip([-LARGEST, *lows], [*highs, LARGEST], strict=True), gap=not self.gap)

    def widened(self, margin: float) -> Allowed:
        return Allowed.union(((low - margin, high + margin) for low, high in self.intervals), gap=self.gap)

    def contains(self, positions: Array) -> Array:
        if len(self.lows) == 1:
            inside = (positions >= self.lows[0]) & (positions <= self.highs[0])
        else:
            inside = positions <= np.array([np.nan, *self.highs])[np.searchsorted(self.lows, positions, side="right")]
        return inside | np.isnan(positions) if self.gap else inside


ANYTHING = Allowed.between(gap=True)
FILLED = Allowed.between()
EMPTY = Allowed([], [], gap=True)

# What each column, by its index, may hold.
Limits: TypeAlias = defaultdict[int, Allowed]


def no_limits() -> Limits:
    return defaultdict(lambda: ANYTHING)
