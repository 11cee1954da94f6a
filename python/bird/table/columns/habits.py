"""What a column's numbers prefer within their grid: the steps of a ruler, and round counts of them."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

import numpy as np

from bird.encoded import Array
from bird.table.cells import Cells
from bird.table.columns import rulers
from bird.table.columns.grid import Grid
from bird.table.columns.lattice import FIRST_HEAP, MAX_PULL, NEARLY_ALL, Lattice, Ruler
from bird.table.columns.rulers import LEAST_VALUES, SINGLE_NOISE, Readings

_NOISE = 2e-14
_FULL = 0.7  # With more of the values next to another on the grid, no coarser step hides among them.
_HEAPS = sorted({base * 10**power for base in (1, 5) for power in range(9)} - {1})
_LEAST_HEAPED = 0.05  # of all rows
_LEAST_RARE = 0.002
_SPARSE = 50  # points of the grid to a step of a ruler
_LEAST_SIGMAS = 5.0
_WEIGHED = 5000
_MAX_ROWS_EACH = 10


@dataclass(frozen=True)
class _Rare:
    """Some of the values that few people hold, the rows of each, and the share of all rows that hold such a value.

    Models keep common values as they are, so it is these that need the habits.
    """

    values: Array
    weights: Array
    share: float

    @classmethod
    def of(cls, numbers: Array, usable: Array, cells: Cells) -> _Rare:
        rows_each = 1 if cells.people is None else len(cells.people) / (cells.people.max() + 1)
        rare = np.flatnonzero(usable & (cells.counts < cells.min_count * min(rows_each, _MAX_ROWS_EACH)))
        some = rare[:: len(rare) // _WEIGHED + 1]
        return cls(numbers[some], cells.counts[some], cells.share(rare))


def fit(grid: Grid, numbers: Array, cells: Cells) -> Grid:
    """The grid with the column's habits, given the number that each of its distinct values stands for."""
    usable = np.abs(numbers) < 1e30
    if grid.sentinels or usable.sum() < LEAST_VALUES or not cells.shared(usable):
        return grid
    rare, is_plain = _Rare.of(numbers, usable, cells), bool(grid.step) and not (grid.digits or grid.single)
    lattice = _on_ruler(grid, numbers[usable], rare, is_plain)
    if lattice and not lattice.ruler.origin:
        lattice = _with_heaps(lattice, rare)
    elif not lattice and is_plain and not grid.offset:
        plain = Lattice(**asdict(grid), ruler=Ruler(float(grid.stride), 10.0 ** (grid.decimals or 0)))
        lattice = heaped if (heaped := _with_heaps(plain, rare)).heaps else None
    if is_plain and not lattice and (grid.decimals or 0) <= 2:
        return grid  # Nobody wants the noise on a sum of cents.
    common = usable & cells.common
    return _with_exact(lattice or grid, numbers[common][np.argsort(-cells.counts[common], kind="stable")])


def _readings(grid: Grid, values: Array) -> Readings:
    sizes = np.abs(values)
    noise = _NOISE * (sizes + sizes[len(sizes) // 4] + sizes[-1 - len(sizes) // 4])
    was_single = bool(grid.single) or grid.digits in (7, 8)
    return Readings(values, grid.resolution(values) / 2 + noise + SINGLE_NOISE * sizes * was_single + 1e-100)


def _on_ruler(grid: Grid, values: Array, rare: _Rare, is_plain: bool) -> Lattice | None:
    values = np.sort(values)
    noise = _NOISE * (np.abs(values) + np.median(np.abs(values)))
    # Values that differ only by the noise of arithmetic count once.
    readings = _readings(grid, values[np.diff(values, prepend=-np.inf) > 100 * noise])
    if len(readings.values) < LEAST_VALUES or np.mean(np.diff(readings.values) < 3 * readings.errors[1:]) > _FULL:
        return None
    if (ruler := rulers.find(readings)) is None:
        return None
    counts = np.rint(ruler.counts(values))
    options = [Lattice(**asdict(grid), ruler=ruler, ties_up=ties_up) for ties_up in (False, True)]
    misses = [np.count_nonzero(~(np.abs(option.points(counts) - values) <= noise)) for option in options]
    lattice = options[int(np.argmin(misses))]
    if min(misses):
        if is_plain and ruler.unit < _SPARSE * grid.step and not ruler.curve and readings.share(ruler) < NEARLY_ALL:
            return None  # Heaps describe such a column better.
        if len(rare.values) >= LEAST_VALUES:
            readings = _readings(grid, np.sort(np.repeat(rare.values, rare.weights)))
        lattice = replace(lattice, pull=_rough(readings.share(ruler)))
    return lattice if lattice.step or rare.share >= _LEAST_RARE else None


def _with_heaps(lattice: Lattice, rare: _Rare) -> Lattice:
    """Add each round count that more of the rare values are multiples of than the finer ones explain."""
    counts = np.rint(lattice.ruler.counts(rare.values))
    counts, weights = counts[~np.isnan(counts)].astype(np.int64), rare.weights[~np.isnan(counts)]
    if rare.share < _LEAST_HEAPED or len(counts) < 2 * LEAST_VALUES:
        return lattice
    widest = np.ptp(np.quantile(counts, [0.25, 0.75])) / 4
    heaps, shares = [1], []
    for heap in (heap for heap in _HEAPS if heap <= widest):
        large, chance = np.abs(counts) > (FIRST_HEAP - 0.5) * heap, heaps[-1] / heap
        finer = large & (counts % heaps[-1] == 0)
        excess = (counts[finer] % heap == 0) - chance
        share = excess @ weights[finer] / (1 - chance) / max(weights[large].sum(), 1)
        is_sure = excess.sum() > max(_LEAST_SIGMAS * (len(excess) * chance * (1 - chance)) ** 0.5, LEAST_VALUES / 2)
        if is_sure and share * rare.share >= _LEAST_HEAPED:
            heaps.append(heap)
            shares.append(min(share, MAX_PULL))
    # A share counts the values of all coarser heaps too, and a pull acts on those that they leave.
    pulls = [_rough((own - coarser) / (1 - coarser)) for own, coarser in zip(shares, [*shares[1:], 0], strict=False)]
    kept = [at for at, pull in enumerate(pulls) if pull]
    return replace(lattice, heaps=[heaps[at + 1] for at in kept], heap_pulls=[pulls[at] for at in kept])


def _rough(share: float) -> float:
    return min(round(max(float(share), 0.0), 2), MAX_PULL)


def _with_exact(grid: Grid, common: Array) -> Grid:
    """Of common values that decode alike, the first stands for all."""
    images, first = np.unique(grid.from_field(grid.to_field(common)), return_index=True)
    return replace(grid, exact=common[first][images != common[first]].tolist())
