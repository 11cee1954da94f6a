"""Numbers and dates that are computed from other columns."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from bird.encoded import Array
from bird.table.rules.allowed import Allowed, Limits
from bird.table.rules.base import Derivation
from bird.table.rules.dates import DATE_PARTS, DAY, MOMENT_PARTS
from bird.table.rules.expression import FLOORED, Expression, Values
from bird.table.rules.rows import RuleRows, spacing
from bird.table.stored import require

_MAX_POINTS = 300_000  # So many combinations of the sources are tried one by one.
_MAX_CORNERS = 8
_ZONE_STEP = 900.0  # In any zone, a day starts at a quarter hour of UTC.


@dataclass(frozen=True)
class Span:
    """A column's range, with ends that rest on several people, and the step between its positions (0 for none)."""

    low: float
    high: float
    step: float

    def __post_init__(self) -> None:
        require(self.low <= self.high and self.step >= 0, "a range")

    @property
    def n_points(self) -> float:
        if self.low == self.high:
            return 1
        return (self.high - self.low) / self.step + 1 if self.step else math.inf

    def excludes(self, positions: Array, lenient: bool) -> Array:
        """If `lenient`, only the sign has to be right."""
        if lenient:
            return (positions < 0) & (self.low >= 0) | (positions > 0) & (self.high <= 0)
        return (positions < self.low) | (positions > self.high)

    def hull(self, allowed: Allowed) -> tuple[float, float]:
        """The ends of what is allowed, with its own in place of those that are open."""
        low, high = (allowed.lows[0], allowed.highs[-1]) if allowed.lows else (self.low, self.high)
        return min(self.low, high) if low < -1e300 else low, max(self.high, low) if high > 1e300 else high


@dataclass(kw_only=True)
class Formula(Derivation):
    """The target is the expression, rounded as the column is. `spans` go with `columns`.

    `changes` and `shifts` add a number of seconds that changes at some moments, as a time zone's offset does.
    `partial` tells that the expression is undefined in some real rows, as a ratio to 0 is.
    """

    kind = "formula"

    expression: Expression
    spans: list[Span]
    changes: list[float] = field(default_factory=list)
    shifts: list[float] = field(default_factory=list)
    partial: bool = False

    def __post_init__(self) -> None:
        require(set(self.sources) == set(self.expression.columns) and self.sources, "a formula's columns")
        require(len(self.spans) == len(self.columns), "a formula's ranges")
        require(max(len(self.shifts), 1) == len(self.changes) + 1, "a time zone")

    def compute(self, values: Values) -> Array:
        result = self.expression.evaluate(values)
        return result + self._shift(result) if self.shifts else result

    def _shift(self, moments: Array) -> Array:
        return np.array(self.shifts or [0.0])[np.searchsorted(self.changes, moments, side="right")]

    def derive(self, rows: RuleRows) -> tuple[Array, Array | None]:
        result = self.compute(rows)
        return result, ~np.isnan(result + rows[self.target]) if self.keeps else None

    def decides(self, rows: RuleRows) -> Array:
        return ~np.isnan(self.compute(rows)) | (not self.keeps)

    def holds(self, rows: RuleRows) -> Array:
        return agrees(rows, self.target, self.compute(rows))

    def plausible(self, rows: RuleRows) -> Array:
        target = rows[self.target]
        wrong = self.spans[0].excludes(target, rows.lenient) & rows.drawn([self.target])
        if not self.partial and not self.keeps and np.isnan(target).any():
            wrong |= np.isnan(target) & ~np.isnan(sum(rows[source] for source in self.sources))
        if rows.given is not None:
            for source, span in zip(self.sources, self.spans[1:], strict=True):
                wrong |= span.excludes(rows[source], rows.lenient) & rows.drawn([source]) & ~rows.drawn([self.target])
        return ~wrong

    def solve(self, rows: RuleRows, fixed: Array, *, alone: bool, finest: bool = True) -> None:
        pending = fixed[:, self.target].copy()
        if self.expression.operation == "moment":
            self._solve_moment(rows, fixed)
        if alone:
            self._solve_digits(rows, fixed)
            pending &= np.count_nonzero(~fixed[:, self.sources], axis=1) == 1
        dates = [source for source in self.sources if rows.columns[source].kind == "date"]
        sizes = [span.n_points for span in self.spans[1:]]
        for _, source in sorted(zip(sizes, self.sources, strict=True), reverse=finest):
            if self.expression.can_solve(source) and (chosen := pending & ~fixed[:, source]).any():
                solution = self._solution(rows, source)
                chosen &= ~np.isnan(solution)
                rows.write(source, solution, chosen)
                # Its other dates are held too, or an offset between two of them would undo the answer.
                fixed[:, [source, *dates]] |= chosen[:, None]
                pending &= ~chosen

    def _solve_moment(self, rows: RuleRows, fixed: Array) -> None:
        """A known date gives all of its parts."""
        pending = fixed[:, self.target] & ~fixed[:, self.sources].all(axis=1) & ~np.isnan(rows[self.target])
        if not pending.any():
            return
        local = rows[self.target]
        for _ in range(2):  # The shift goes by the local time, which the first round only comes near.
            local = rows[self.target] - self._shift(local)
        for name, part in zip(MOMENT_PARTS, self.expression.arguments, strict=True):
            if part.operation == "column" and (chosen := pending & ~fixed[:, part.columns[0]]).any():
                rows.write(part.columns[0], DATE_PARTS[name](local), chosen)
                fixed[:, part.columns[0]] |= chosen

    def _solve_digits(self, rows: RuleRows, fixed: Array) -> None:
        """A sum settles a term whose steps are wider than the whole range of the other, as hours are to minutes."""
        pending = fixed[:, self.target] & ~fixed[:, self.sources].any(axis=1)
        if len(self.sources) != 2 or not pending.any() or not _is_linear(self.expression):
            return
        for (coarse, own), (fine, span) in itertools.permutations(zip(self.sources, self.spans[1:], strict=True)):
            if own.step and self.expression.can_solve(coarse):
                ends = ({fine: np.full(len(rows), end)} for end in (span.low, span.high))
                first, last = (self.expression.solve(coarse, rows[self.target], end) for end in ends)
                solution, reach = rows.rounded(coarse, (first + last) / 2), np.abs(last - first)
                chosen = pending & (reach < own.step) & (np.abs(2 * solution - first - last) <= reach + 1e-9 * own.step)
                rows.write(coarse, solution, chosen)
                fixed[:, coarse] |= chosen

    def _solution(self, rows: RuleRows, source: int) -> Array:
        """Of the many values that give one remainder, it is the one in the source's range, if there is just one."""
        result, span = rows[self.target], self.spans[1 + self.sources.index(source)]
        solution = self.expression.solve(source, result, rows)
        if "%" not in self.expression.operations:
            return solution
        others = {column: rows[column] for column in self.sources}
        lowest, middle, highest = (
            self.expression.solve(source, result, others | {source: np.full(len(rows), start)})
            for start in (span.low, (span.low + span.high) / 2, span.high)
        )
        is_alone = [(other == middle) | span.excludes(other, lenient=False) for other in (lowest, highest)]
        return np.where(is_alone[0] & is_alone[1], middle, solution)

    def narrow(self, limits: Limits) -> None:
        if self.keeps and any(limits[source].gap for source in self.sources):
            return
        if not self.keeps and not self.partial and not any(limits[source].gap for source in self.sources):
            limits[self.target] &= Allowed.between()
        limits[self.target] &= Allowed.between(self.spans[0].low, self.spans[0].high, gap=True)
        wanted = limits[self.target]
        if wanted.gap and not wanted.lows and not (self.keeps or self.partial):
            gapped = [source for source in self.sources if limits[source].gap]
            if len(gapped) == 1:
                limits[gapped[0]] &= Allowed([], [], gap=True)
        elif wanted.lows and not wanted.gap:
            for source in self.sources:
                limits[source] &= Allowed.between()
            if wanted.intervals != [(self.spans[0].low, self.spans[0].high)]:
                self._narrow_sources(limits, wanted)

    def _narrow_sources(self, limits: Limits, wanted: Allowed) -> None:
        spans, wanted = self.spans[1:], wanted.widened(self.spans[0].step / 2)
        if self.expression.operations & (set(DATE_PARTS) - {"hour", "minute"}) and len(spans) == 1:
            step = _ZONE_STEP if self.expression.has_zone else DAY
            spans = [Span(spans[0].low // step * step, spans[0].high, step)]
        if math.prod(span.n_points for span in spans) <= _MAX_POINTS:
            self._narrow_by_trying(limits, wanted, spans)
        elif len(spans) <= _MAX_CORNERS and all(limits[source].lows for source in self.sources):
            self._narrow_by_corners(limits, wanted)

    def _narrow_by_trying(self, limits: Limits, wanted: Allowed, spans: list[Span]) -> None:
        grids = [span.low + span.step * np.arange(round(span.n_points)) for span in spans]
        points = dict(zip(self.sources, np.meshgrid(*grids, indexing="ij"), strict=True))
        fits = wanted.contains(self.compute(points))
        for source, span in zip(self.sources, spans, strict=True) if len(spans) > 1 else ():
            # The first and the last point stand for all that lies beyond them.
            cells, allowed = points[source], limits[source]
            below = (cells <= span.low) & bool(allowed & Allowed.between(high=span.low))
            above = (cells > span.high - span.step / 2) & bool(allowed & Allowed.between(low=span.high))
            fits &= below | above | allowed.widened(span.step / 2).contains(cells)
        for axis, (source, grid, span) in enumerate(zip(self.sources, grids, spans, strict=True)):
            used = np.moveaxis(fits, axis, 0).reshape(len(grid), -1).any(axis=1)
            edges = np.concatenate([[-np.inf], grid[1:] - 1e-9 * span.step, [np.inf]])
            limits[source] &= Allowed.union(zip(edges[:-1][used], edges[1:][used], strict=True))

    def _narrow_by_corners(self, limits: Limits, wanted: Allowed) -> None:
        """An expression that only rises or falls with each column has its extremes at the corners."""
        hulls = {source: span.hull(limits[source]) for source, span in zip(self.sources, self.spans[1:], strict=True)}
        hulls[self.target] = wanted.lows[0], wanted.highs[-1]
        positive = all(low > 0 for low, _ in hulls.values()) and not self.expression.operations & {"+", "-"}
        solvable = all(map(self.expression.can_solve, self.sources))
        if (
            not solvable
            or self.expression.operations & {*FLOORED, "%"}
            or not (positive or _is_linear(self.expression))
        ):
            return
        corners = dict(zip(hulls, np.array(list(itertools.product(*hulls.values()))).T, strict=True))
        for source in self.sources:
            ends = self.expression.solve(source, corners[self.target], corners)
            if not np.isnan(ends).any():
                slack = 1e-12 * np.abs(ends).max()
                limits[source] &= Allowed.between(ends.min() - slack, ends.max() + slack)


def _is_linear(expression: Expression) -> bool:
    parts = expression.arguments
    varying = [bool(part.columns) for part in parts]
    scaled = {"+": True, "-": True, "*": not all(varying), "/": not any(varying[1:])}
    return not any(varying) or (scaled.get(expression.operation, False) and all(map(_is_linear, parts)))


def agrees(rows: RuleRows, target: int, result: Array) -> Array:
    """Whether each cell is the result as the column rounds it; a tie may go either way, and a gap passes."""
    actual, step = rows[target], spacing(rows.columns[target])
    sizes = np.abs(actual)
    if step == 0:
        # Such a column may have been computed in single precision, from terms larger than itself.
        slack = 1e-6 * sizes + 1e-7 * np.median(np.nan_to_num(sizes[:1000]))
    else:
        slack = 1e-13 * sizes + 1e-6 * (step or 0)
    return ~(np.abs(result - actual) > np.abs(result - rows.rounded(target, result)) + slack)
