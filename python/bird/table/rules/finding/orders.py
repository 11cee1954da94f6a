"""Finding columns that are in order in every row, although their ranges overlap."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from bird.encoded import Array
from bird.table.columns.date import Date
from bird.table.rules.checks import Comparison
from bird.table.rules.expression import Expression, apply, column
from bird.table.rules.finding.survey import MIN_SUPPORT, Survey
from bird.table.rules.rows import CombinationIndex, RuleRows
from bird.table.rules.ruleset import construct, in_order

_SCREEN_ROWS = 256
_MIN_CHANCE = 0.01  # An order that unrelated rows break less often than this only says that one column is larger.
_LEAST_DATES = 6  # Dates are so often in order that this many rows are evidence enough.
_MAX_ORDERS = 500
_MAX_DATES = 12  # So many are tried in pairs, day against day.


def find(survey: Survey) -> None:
    """Accept the orders between the closest columns first, and none that those imply."""
    pooled = survey.pooled
    # Unrelated cells that obey the rules found so far: what they never break needs no rule.
    shuffled = RuleRows(survey.columns, [block[survey.random.permutation(len(block))] for block in pooled.blocks])
    construct(in_order(survey.rules), shuffled)
    groups = {survey.columns[c].kind for c in survey.quantities}
    candidates = [
        pair
        for kind in sorted(groups)
        for pair in _screen(survey, shuffled, [c for c in survey.quantities if survey.columns[c].kind == kind])
    ]
    below = np.eye(len(survey.columns), dtype=bool)  # Which orders follow from those accepted.
    for rule in survey.rules:
        if isinstance(rule, Comparison) and rule.pair:
            _record(survey, below, *rule.pair)
    n_tried = 0
    for _, low, high in sorted(candidates):
        if below[low, high] or (pooled[low] > pooled[high]).any():
            continue
        if (found := _verified(survey, shuffled, column(low), column(high))) and survey.add(found):
            _record(survey, below, low, high)
        if (n_tried := n_tried + 1) == _MAX_ORDERS:
            break
    _by_day(survey, shuffled, below)


def _by_day(survey: Survey, shuffled: RuleRows, below: Array) -> None:
    """A date without a time counts as midnight, and yet may follow a time on the same day."""
    dates = [(c, converter.has_times) for c, converter in enumerate(survey.columns) if isinstance(converter, Date)]
    for (low, is_timed), (high, also_timed) in itertools.permutations(dates[:_MAX_DATES], 2):
        if is_timed and not also_timed and not below[low, high]:
            day = apply("date", column(low)).in_zones(survey.zones)
            if found := _verified(survey, shuffled, day, column(high)):
                survey.add(found)


def _record(survey: Survey, below: Array, low: int, high: int) -> None:
    """An order carries over a column only if that is never empty."""
    lower = below[:, low] if not survey.n_gaps[low] else np.arange(len(below)) == low
    higher = below[high] if not survey.n_gaps[high] else np.arange(len(below)) == high
    below[np.ix_(lower, higher)] = True


def _screen(survey: Survey, shuffled: RuleRows, group: list[int]) -> Iterator[tuple[float, int, int]]:
    """Pairs in order on a few rows, and often not in unrelated rows, with their mean distance."""
    group = sorted(group, key=lambda c: -survey.n_gaps[c])  # Each pair is seen on the rows of its emptier column.
    real, chance = survey.pool[:, group], np.column_stack([shuffled[c] for c in group])
    for slot, own in enumerate(group[:-1]):
        rows, others = (np.flatnonzero(~np.isnan(cells[:, slot]))[:_SCREEN_ROWS] for cells in (real, chance))
        first = real[rows[:16], slot:]
        for breaks, is_low in ((np.greater, True), (np.less, False)):
            slots = slot + 1 + np.flatnonzero(~breaks(first[:, :1], first[:, 1:]).any(axis=0))
            slots = slots[~breaks(real[rows, slot, None], real[np.ix_(rows, slots)]).any(axis=0)]
            shares = breaks(chance[others, slot, None], chance[np.ix_(others, slots)]).sum(axis=0) / max(len(others), 1)
            slots = slots[(shares >= _MIN_CHANCE) | (survey.columns[own].kind == "date")]
            distances = np.abs(real[np.ix_(rows, slots)] / 2 - real[rows, slot, None] / 2) / _SCREEN_ROWS
            for other, distance in zip(slots.tolist(), np.nansum(distances, axis=0).tolist(), strict=True):
                yield (distance, own, group[other]) if is_low else (distance, group[other], own)


def _verified(survey: Survey, shuffled: RuleRows, low: Expression, high: Expression) -> Comparison | None:
    """The order, if no real row breaks it and unrelated rows would."""
    if (low.evaluate(survey.pooled) > high.evaluate(survey.pooled)).any():
        return None
    first, second = low.evaluate(survey.rows), high.evaluate(survey.rows)
    if (first > second).any():
        return None
    lows, highs = low.evaluate(shuffled), high.evaluate(shuffled)
    share = np.sum(lows > highs) / max(int(np.sum(~np.isnan(lows + highs))), 1)
    compared = first <= second
    n_cases = int(np.count_nonzero(compared))
    if n_cases and survey.people is not None:  # A person's rows that repeat both values are one case.
        n_cases = len(CombinationIndex([survey.people[compared], first[compared], second[compared]]))
    if share * n_cases >= MIN_SUPPORT:
        return order(survey, low, high, strict=not (first == second).any())
    is_likely = survey.columns[high.columns[0]].kind == "date" and share > 0 and n_cases >= _LEAST_DATES
    return order(survey, low, high, strict=False) if is_likely else None


def order(survey: Survey, low: Expression, high: Expression, *, strict: bool) -> Comparison:
    text = f"{low.text(survey.names)} {'<' if strict else '<='} {high.text(survey.names)}"
    return Comparison(text=text, low=low, high=high, strict=strict)
