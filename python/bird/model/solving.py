"""The values of a formula's sources that together give a wanted result.

Bounds on each source alone let in almost every row, as any time of departure can be met by some delay.
"""

from __future__ import annotations

import math

import numpy as np

from bird.encoded import LARGEST, Array, Condition, Evidence
from bird.mixture.boxes import Joint, box_masses, marginal_masses
from bird.space import Space
from bird.table.conditions import Where
from bird.table.rules.allowed import FILLED, Allowed
from bird.table.rules.formulas import Formula
from bird.table.rules.ruleset import RuleSet

MAX_POINTS = 4_000_000
MAX_BOXES = 50_000
# Boxes are worth their uneven weights if they hold less than this share of what the separate bounds do.
LOOSE = 0.2
# Boxes are proposed by this power of their marginal masses, since fields that go together can fill a rare one.
FLATTENING = 0.8
# How often a target that is drawn too, and then overruled, is proposed outside the condition.
OVERRULED_SHARE = 0.3


def solutions(rules: RuleSet, space: Space, condition: Where) -> dict[int, Joint]:
    """Boxes for the computed columns that the condition limits. They stand in for the bounds on their fields."""
    found: dict[int, Joint] = {}
    for step in rules.steps:
        wanted = condition.limits.get(step.target)
        if isinstance(step, Formula) and wanted and not wanted.gap:
            joint = _solve(rules, space, step, wanted, condition.bounds)
            if joint and all(set(joint.fields).isdisjoint(other.fields) for other in found.values()):
                found[step.target] = joint
    return found


def _solve(rules: RuleSet, space: Space, last: Formula, wanted: Allowed, bounds: Condition) -> Joint | None:
    """Tries every combination of the modelled columns that the result comes from."""
    steps, sources = _lineage(rules, last)
    if not all(_is_on_grid(rules, space, column) for column in sources):
        return None
    sources.sort(key=lambda column: _n_points(space, rules.spans[column].start))
    fields = [rules.spans[column].start for column in sources]
    if len(fields) < 2 or math.prod(_n_points(space, j) for j in fields) > MAX_POINTS:
        return None
    grids = [_grid(space, j) for j in fields]
    positions = [rules.columns[c].positions(grid[:, None]) for c, grid in zip(sources, grids, strict=True)]
    values = dict(zip(sources, np.ix_(*positions), strict=True))
    for step in steps:
        result, converter = step.compute(values), rules.columns[step.target]
        values[step.target] = converter.positions(converter.place(result.ravel())).reshape(result.shape)
    fits = wanted.contains(values[last.target])
    for j, grid in zip(fields, np.ix_(*grids), strict=True):
        if j in bounds:
            fits &= Allowed.union(bounds[j]).widened(space.fields[j].step / 4).contains(grid)
    boxes = _runs(space, fields, grids, fits)
    apart = math.prod(marginal_masses(space, j, bounds[j]).sum() for j in fields if j in bounds)
    if not 0 < len(boxes) <= MAX_BOXES or (masses := box_masses(space, fields, boxes)).sum() > LOOSE * apart:
        return None
    joint = Joint(fields, boxes, masses**FLATTENING + 1e-30)
    return _with_target(space, joint, rules.spans[last.target], bounds) if last.keeps else joint


def _lineage(rules: RuleSet, last: Formula) -> tuple[list[Formula], list[int]]:
    """The formulas that lead to a column, in order, and the columns that they start from."""
    steps, sources = [last], set(last.sources)
    for step in reversed(rules.steps):
        if isinstance(step, Formula) and step.target in sources and not step.keeps:
            steps, sources = [step, *steps], sources - {step.target} | set(step.sources)
    return steps, sorted(sources)


def _is_on_grid(rules: RuleSet, space: Space, column: int) -> bool:
    """Whether a column is drawn as it stands, as one field of whole steps."""
    if any(step.target == column and step.kind != "gaps" for step in rules.steps):
        return False
    span = rules.spans[column]
    return span.stop == span.start + 1 and space.fields[span.start].step > 0 and _n_points(space, span.start) > 0


def _n_points(space: Space, j: int) -> int:
    values = space.axes[j]["values"]
    return int(np.ptp(values) / space.fields[j].step) + 3 if len(values) else 0


def _grid(space: Space, j: int) -> Array:
    step = space.fields[j].step
    return (np.floor(space.axes[j]["values"][0] / step) + np.arange(_n_points(space, j))) * step


def _runs(space: Space, fields: list[int], grids: list[Array], fits: Array) -> Evidence:
    """A box for each run of fitting points along the last field.

    Boxes reach a little past their points. A lone value would count as a known cell, whose mass is only rough.
    """
    edges = np.nonzero(np.diff(fits, prepend=False, append=False))
    first, last = [index[::2] for index in edges], [index[1::2] for index in edges]
    last[-1] = last[-1] - 1
    low, high = (np.column_stack([grid[i] for grid, i in zip(grids, end, strict=True)]) for end in (first, last))
    margins = np.array([space.fields[j].step / 4 for j in fields])
    return Evidence(low - margins, high + margins)


def _with_target(space: Space, joint: Joint, target: slice, bounds: Condition) -> Joint | None:
    """The boxes for a target that is drawn too. That value stands if a source is empty, and is otherwise overruled.

    A good generator draws nearly the value that the formula gives, so most proposals bound it by the condition.
    """
    if target.stop != (j := target.start) + 1 or j not in bounds:
        return None
    inside = Allowed.union(bounds[j]).widened(space.fields[j].step / 4)
    ends, odds = [], []
    for parts, share in ((inside.intervals, 1 - OVERRULED_SHARE), ((FILLED & ~inside).intervals, OVERRULED_SHARE)):
        masses = marginal_masses(space, j, parts) + 1e-30
        for part, mass in zip(parts, masses / masses.sum(), strict=True):
            column = np.broadcast_to(np.reshape(part, (2, 1, 1)), (2, len(joint.boxes), 1))
            ends.append(np.concatenate([[joint.boxes.low, joint.boxes.high], column], axis=2))
            odds.append(share * mass * joint.odds / joint.odds.sum())
    for k in np.flatnonzero(gap_shares := space.gap_shares[joint.fields]).tolist():
        before, after = [(-LARGEST, LARGEST)] * k, [(-np.inf, np.inf)] * (len(joint.fields) - k - 1)
        ends += [np.transpose([*before, (np.nan, np.nan), *after, part])[:, None] for part in inside.intervals]
        odds.append(np.full(len(inside.lows), gap_shares[k] ** FLATTENING / len(inside.lows)))
    return Joint([*joint.fields, j], Evidence(*np.concatenate(ends, axis=1)), np.concatenate(odds))
