"""Numbers that count something, such as minutes in a column of hours, and numbers that heap on round ones."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from bird.encoded import Array
from bird.table.columns.grid import Grid, round_digits
from bird.table.stored import require

Curve = Literal["", "log", "log10", "root"]

MAX_COUNT = 1e10
MAX_PULL = 0.99
NEARLY_ALL = 0.9
FIRST_HEAP = 2  # Nobody rounds 30 to the nearest hundred.
_STRAY_DIGITS = 12  # So many survive a push and a pull.
_CURVES: dict[str, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "": (np.asarray, np.asarray),
    "log": (np.log, np.exp),
    "log10": (np.log10, lambda numbers: 10.0**numbers),
    "root": (np.sqrt, lambda numbers: numbers * np.abs(numbers)),
}


@dataclass(frozen=True)
class Ruler:
    """Count k stands for `curve(k * size / parts + origin)`. Where it does not reach, both ways give NaN."""

    size: float = 1.0
    parts: float = 1.0
    origin: float = 0.0
    curve: Curve = ""

    def __post_init__(self) -> None:
        require(self.size > 0 and self.parts > 0 and 0 < self.unit < np.inf, "a number's unit")

    @property
    def unit(self) -> float:
        return self.size / self.parts

    def counts(self, numbers: Array) -> Array:
        with np.errstate(over="ignore"):
            counts = (_CURVES[self.curve][1](numbers) - self.origin) / self.unit
        return np.where((counts > (0.5 if self.curve else -MAX_COUNT)) & (counts < MAX_COUNT), counts, np.nan)

    def numbers(self, counts: Array) -> Array:
        with np.errstate(all="ignore"):
            return _CURVES[self.curve][0](counts * self.size / self.parts + self.origin)

    def __str__(self) -> str:
        is_fraction = self.size == 1 < self.parts and 4 * self.parts % 1 == 0 and np.log10(self.parts) % 1
        unit = f"1/{self.parts:.12g}" if is_fraction else f"{self.unit:.7g}"
        return f"as the {self.curve} of steps of {unit}" if self.curve else f"in steps of {unit}"


@dataclass(frozen=True, kw_only=True)
class Lattice(Grid):
    """Numbers that lie at a ruler's whole counts before they are rounded to the grid, or of which a share `pull` do.

    Counts may also heap on the multiples of each of `heaps`, which rise. A field is in the column's units, and decodes
    by a rising staircase: the middle `pull` of each step is flat, and the rest is stretched over the whole step. So a
    smooth model gives the right share of round numbers, and every other number still has a place of its own.
    """

    ruler: Ruler
    pull: float = 1.0
    heaps: list[int] = field(default_factory=list)
    heap_pulls: list[float] = field(default_factory=list)
    ties_up: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(len(self.heaps) == len(self.heap_pulls) and all(1 < heap < MAX_COUNT for heap in self.heaps), "a heap")
        require(0 <= self.pull <= 1 and all(0 <= pull <= MAX_PULL for pull in self.heap_pulls), "a heap's share")

    @property
    def step(self) -> float:
        return self.ruler.unit if self.pull == 1 and not (self.heaps or self.ruler.curve) else 0.0

    def points(self, counts: Array) -> Array:
        """The stored numbers at whole counts."""
        return self.rounded(self.ruler.numbers(counts) * (1 + 1e-13 * self.ties_up))

    def to_field(self, numbers: Array) -> Array:
        counts = self.ruler.counts(numbers)
        whole = np.rint(counts)
        if self.pull < 1:
            is_whole = np.abs(self.points(whole) - numbers) <= 10.0**-_STRAY_DIGITS * np.abs(numbers)
            whole = np.where(is_whole, whole, _pushed(counts, self.pull))
        for heap, pull in zip(self.heaps, self.heap_pulls, strict=True):
            whole = np.where(np.abs(whole) > (FIRST_HEAP - 0.5) * heap, heap * _pushed(whole / heap, pull), whole)
        return np.where(np.isnan(counts), numbers, whole * self.step if self.step else self.ruler.numbers(whole))

    def _decoded(self, values: Array) -> Array:
        counts = self.ruler.counts(values + self.ruler.origin if self.step else values)
        for heap, pull in zip(self.heaps[::-1], self.heap_pulls[::-1], strict=True):
            counts = np.where(np.abs(counts) > (FIRST_HEAP - 0.5) * heap, heap * _pulled(counts / heap, pull), counts)
        counts = _pulled(counts, self.pull) if self.pull < 1 else np.rint(counts)
        numbers = self.points(counts)
        strays, beyond = counts != np.rint(counts), np.isnan(counts)
        if strays.any():
            numbers[strays] = self.rounded(round_digits(self.ruler.numbers(counts[strays]), _STRAY_DIGITS))
            numbers[beyond] = self.rounded(values[beyond])
        return numbers

    def bounds(self, low: float, high: float) -> tuple[float, float]:
        first = self._first(lambda values: self.from_field(values) >= low, low)
        last = -self._first(lambda values: self.from_field(-values) <= high, -high)
        return first, last

    def _first(self, passes: Callable[[Array], Array], near: float) -> float:
        """The lowest field that passes a rising test, by narrowing a bracket around it."""
        if abs(near) > 1e30:
            return near
        reach = abs(near) + 2 * self.ruler.unit * max(self.heaps, default=1) + abs(self.ruler.origin) + self.spacing + 1
        below, above = near - reach, near + reach
        for _ in range(9):
            tried = np.linspace(below, above, 257)
            at = np.clip(np.count_nonzero(~passes(tried)), 1, 256)
            below, above = tried[at - 1 : at + 1].tolist()
        is_stepped = self.step and abs(above) < MAX_COUNT * self.step
        return float(np.ceil(above / self.step) * self.step) if is_stepped else above

    def __str__(self) -> str:
        steps = str(self.ruler) if self.pull == 1 else f"mostly {self.ruler}"
        heaps = ", ".join(f"{heap * self.ruler.unit:.7g}" for heap in self.heaps)
        return f"{steps}, heaped on multiples of {heaps}" if heaps else steps


def _pulled(counts: Array, pull: float) -> Array:
    whole = np.rint(counts)
    rests = counts - whole
    return whole + np.copysign(np.maximum(np.abs(rests) - pull / 2, 0) / (1 - pull), rests)


def _pushed(counts: Array, pull: float) -> Array:
    """What `_pulled` undoes. A whole count stays in the middle of its flat."""
    whole = np.rint(counts)
    rests = counts - whole
    return whole + np.sign(rests) * pull / 2 + rests * (1 - pull)
