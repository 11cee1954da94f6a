"""Which numbers a column can hold: its decimals, step and significant digits."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from bird.encoded import Array
from bird.table import arrow
from bird.table.cells import Cells
from bird.table.stored import require

MAX_DECIMALS = 12
_EXACT = 1e14  # up to here, a float64 with a little rounding noise still tells a whole number from others
_WINDOW = 8  # so many numbers seldom share a divisor by chance
_STRAY_SHARE = 0.005
_MAX_SENTINELS = 4


@dataclass(frozen=True)
class Grid:
    """Numbers are (offset + k * stride) / 10**decimals, or anything if `decimals` is None.

    A field holds the number less the offset. A sentinel is a common code off the grid, such as -999 among hundreds;
    the field holds it at a free point of the grid beside it, its seat. `single` marks numbers that were once float32,
    and were then widened, printed in the fewest digits, or rounded to the grid. `exact` lists the common values whose
    last bits would otherwise change.
    """

    decimals: int | None = None
    stride: int = 1
    offset: int = 0
    digits: int = 0
    single: Literal["", "widened", "printed", "rounded"] = ""
    sentinels: list[float] = field(default_factory=list)
    seats: list[int] = field(default_factory=list)
    exact: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        require(0 <= (self.decimals or 0) <= MAX_DECIMALS and 0 <= self.digits <= 17, "a number's precision")
        require(0 <= self.offset < self.stride and len(self.sentinels) == len(self.seats), "a number's grid")

    @property
    def step(self) -> float:
        """What the field is a multiple of."""
        return self.spacing

    @property
    def spacing(self) -> float:
        """What the distance between two numbers is a multiple of, sentinels aside."""
        return 0.0 if self.decimals is None else self.stride / self._scale

    @property
    def _scale(self) -> float:
        return 10.0 ** (self.decimals or 0)

    def to_field(self, numbers: Array) -> Array:
        if self.decimals is None:
            return numbers
        points = np.rint((np.clip(numbers, -1e200, 1e200) * self._scale - self.offset) / self.stride)
        for sentinel, seat in zip(self.sentinels, self.seats, strict=True):
            points[numbers == sentinel] = seat
        return np.where(np.abs(points) < 2**53, points * self.stride / self._scale, numbers)

    def from_field(self, values: Array) -> Array:
        numbers = self._decoded(values)
        if not self.exact:
            return numbers
        images, exact = self._images
        at = np.searchsorted(images[:-1], numbers)
        return np.where(images[at] == numbers, exact[at], numbers)

    @cached_property
    def _images(self) -> tuple[Array, Array]:
        exact = np.sort(self.exact)
        return self._decoded(self.to_field(exact)), exact

    def _decoded(self, values: Array) -> Array:
        numbers = values = _through_single(values, "widened") if self.single == "rounded" else values
        if self.spacing == 1 and not self.sentinels and not self.offset:
            numbers = np.rint(values)
        elif self.decimals is not None:
            points = np.rint(np.clip(values, -1e200, 1e200) / self.spacing)
            numbers = np.where(np.abs(points) < 2**53, (points * self.stride + self.offset) / self._scale, values)
            for sentinel, seat in zip(self.sentinels, self.seats, strict=True):
                numbers[points == seat] = sentinel
        if self.digits and self.single == "rounded":  # Rounding twice would change some last digits.
            numbers = np.where(np.abs(values) >= self.spacing * 10.0**self.digits, values, numbers)
        if self.digits:
            numbers = round_digits(numbers, self.digits)
        if self.single in ("widened", "printed"):
            numbers = _through_single(numbers, self.single)
        return numbers + 0.0  # no negative zero

    def rounded(self, numbers: Array) -> Array:
        """The numbers as a column without sentinels stores them."""
        return Grid._decoded(self, numbers - self.offset / self._scale)

    def resolution(self, numbers: Array) -> Array:
        """How far apart the stored numbers lie around each."""
        sizes = np.maximum(np.abs(numbers), 1e-30)
        last_digits = 10.0 ** (np.floor(np.log10(sizes)) + 1 - self.digits) if self.digits else np.zeros(len(sizes))
        last_bits = np.spacing(sizes.astype(np.float32)) if self.single else 0.0
        return np.asarray(np.maximum(last_digits, self.spacing) + last_bits * (1 + (self.single == "printed")))

    def bounds(self, low: float, high: float) -> tuple[float, float]:
        """The field's range for the numbers from `low` to `high`."""
        ends = np.array([low, high])
        if self.digits or self.single:
            # Values a little outside are rounded into the range.
            slack = 10.0 ** (1 - (self.digits or 7)) / 2
            ends += np.where(np.abs(ends) < 1e300, np.abs(ends), 0) * [-slack, slack]
        if self.decimals is None:
            return float(ends[0]), float(ends[1])
        near = self.to_field(ends)
        if self.digits or self.single:
            return float(near[0]), float(near[1])
        # The nearest point may lie outside, and a sentinel's seat lies up to a step from it.
        around = self.to_field(near[:, None] + self.offset / self._scale + self.step * np.arange(-2, 3))
        numbers = self.from_field(around)
        first, last = around[0][numbers[0] >= low], around[1][numbers[1] <= high]
        return float(first.min(initial=around[0, -1])), float(last.max(initial=around[1, 0]))

    def __str__(self) -> str:
        habits = [f"in steps of {self.step:.12g}"] if self.step else []
        habits += [f"to {self.digits} significant digits"] if self.digits else []
        habits += ["in single precision"] if self.single else []
        return ", ".join(habits) or "at full precision"


def fit(numbers: Array, cells: Cells) -> Grid:
    """The grid of a column, given the number that each of its distinct values stands for (NaN for none)."""
    values = np.unique(numbers[np.isfinite(numbers)])
    grid = Grid(_decimals(values))
    if grid.decimals is not None and len(values) >= _WINDOW:
        grid = _with_stride(grid, values, numbers, cells)
    return _with_precision(grid, values[(np.abs(values) > 1e-30) & (np.abs(values) < 1e30)])


def _decimals(values: Array) -> int | None:
    pending = values[np.abs(values) < _EXACT]
    typical = np.quantile(np.abs(pending), 0.9, method="lower") if len(pending) else 0.0
    for decimals in range(MAX_DECIMALS + 1):
        if decimals and typical * 10.0**decimals > _EXACT:
            break
        scaled = pending * 10.0**decimals
        # Sums and differences leave noise, as in 0.1 + 0.2.
        noise = 4e-16 * np.maximum(np.abs(scaled), typical * 10.0**decimals) + 1e-10 * (np.abs(scaled) > 0.5)
        pending = pending[np.abs(scaled - np.rint(scaled)) > noise]
        if not len(pending):
            return decimals
    return None


def _with_stride(grid: Grid, values: Array, numbers: Array, cells: Cells) -> Grid:
    values = values[np.abs(values) < 2**53 / grid._scale]
    if len(values) < _WINDOW:
        return grid
    whole = np.rint(values * grid._scale).astype(np.int64)
    gaps = np.diff(whole)
    windows = np.lib.stride_tricks.sliding_window_view(gaps, _WINDOW - 1)
    usual = _mode(np.gcd.reduce(windows[:: len(windows) // 200 + 1], axis=1))
    # Finer steps than cents come from a limit on digits, under which small numbers are no strays.
    if usual > 1 and usual / grid._scale >= 0.01 and len(values) >= 2 * _WINDOW:
        loose = replace(grid, stride=usual, offset=_mode(whole % usual))
        if seated := _with_sentinels(loose, values, whole, numbers, cells):
            return seated
    stride = max(int(np.gcd.reduce(gaps)), 1)
    return replace(grid, stride=stride, offset=int(whole[0] % stride))


def _with_sentinels(grid: Grid, values: Array, whole: Array, numbers: Array, cells: Cells) -> Grid | None:
    """The grid with seats for the common values off it, or None if too much is off it. Rare strays get rounded."""
    points, rests = np.divmod(whole - grid.offset, grid.stride)
    off = np.flatnonzero(rests)
    if len(off) > _MAX_SENTINELS + _STRAY_SHARE * len(values):
        return None
    common = np.isin(values[off], numbers[cells.common]) if len(off) else np.zeros(0, bool)
    if common.sum() > _MAX_SENTINELS or cells.share(np.isin(numbers, values[off[~common]])) > _STRAY_SHARE:
        return None
    taken, seats = set(points[rests == 0].tolist()), []
    for below in points[off[common]].tolist():
        free = [seat for seat in (below, below + 1) if seat not in taken]
        if not free:
            return None
        seats.append(free[0])
        taken.add(free[0])
    return replace(grid, sentinels=values[off[common]].tolist(), seats=seats)


def _with_precision(grid: Grid, values: Array) -> Grid:
    """Add a limit on significant digits, if the column has one that its step does not explain."""
    values = np.setdiff1d(values, grid.sentinels, assume_unique=True)
    if len(values) < 4 * _WINDOW:
        return grid
    sample = values[:: len(values) // 500 + 1]
    digits = next((n for n in range(1, 16) if all(_has_digits(part, n) for part in (sample, values))), 17)
    limited = np.sum(np.abs(values) >= grid.step * 10.0**digits) >= 2 * _WINDOW
    fine = np.sum(np.abs(values) >= grid.step * 2**25) >= 2 * _WINDOW
    if fine and digits > 7:
        for single in ("widened", "printed"):
            option = replace(grid, single=single, decimals=grid.decimals if grid.step >= 1 else None)
            if all(_is_near(_through_single(part, single), part) for part in (sample, values)):
                return option
    grid = replace(grid, digits=digits) if limited and digits <= 15 else grid
    return replace(grid, single="rounded") if _was_single(grid, sample) and _was_single(grid, values) else grid


def _was_single(grid: Grid, values: Array) -> bool:
    """Whether each value is a float32, rounded to a grid that is fine enough to tell."""
    single, resolution = values.astype(np.float32), grid.resolution(values)
    tells = np.sum(2 * resolution < np.spacing(np.abs(single))) >= 3 * _WINDOW and not (grid.offset or grid.sentinels)
    return bool(tells and np.all(np.abs(single - values) <= resolution / 2 + 5e-16 * np.abs(values)))


def _is_near(rounded: Array, values: Array) -> bool:
    """Equal, but for the last bits, which fast readers of text get wrong."""
    return bool(np.all(np.abs(rounded - values) <= 5e-16 * np.abs(values)))


def _has_digits(values: Array, digits: int) -> bool:
    return _is_near(round_digits(values, digits), values)


def round_digits(values: Array, digits: int) -> Array:
    sizes = np.abs(values)
    shifts = digits - 1 - np.floor(np.log10(np.where(sizes > 1e-280, sizes, 1.0)))
    # Whole powers of ten are exact, and their inverses are not.
    up, down = 10.0 ** np.maximum(shifts, 0), 10.0 ** np.maximum(-shifts, 0)
    return np.rint(values * up / down) * down / up


def _through_single(values: Array, how: str) -> Array:
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    return np.where(np.isinf(single), values, arrow.floats(pa.array(single)) if how == "printed" else single)


def _mode(values: Array) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])
