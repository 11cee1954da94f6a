"""Users' conditions on rows: bounding the modelled fields by them, and checking them exactly."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bird.encoded import LARGEST, Array, Condition
from bird.table.columns.base import Column
from bird.table.encoder import Encoder
from bird.table.rules.allowed import ANYTHING, FILLED, Allowed, no_limits
from bird.table.rules.limits import limits_of
from bird.table.rules.rows import RuleRows, has_values, is_label
from bird.table.rules.ruleset import RuleSet

_FAR = 1e200  # An open end, with room to do arithmetic on it.
_PASSES = 3  # Limits travel from rule to rule, in both directions.


@dataclass(frozen=True)
class Where:
    """A condition. `mask` tells exactly which rows meet it.

    They lie within `bounds`, but for those in which a rule overrules the drawn value or a source is at an extreme.
    """

    text: str
    limits: dict[int, Allowed]
    words: dict[int, int]
    bounds: Condition

    def __str__(self) -> str:
        return self.text

    def mask(self, rows: RuleRows) -> Array:
        passes = np.ones(len(rows), bool)
        for column, allowed in self.limits.items():
            if column in self.words:
                passes &= np.isnan(rows[column]) & (rows.blocks[column][:, -1] == self.words[column])
            else:
                passes &= np.where(
                    rows.empty(column), allowed.gap, allowed.contains(rows[column]) & (rows[column] < np.inf)
                )
        return passes


def condition(encoder: Encoder, rules: RuleSet, never_empty: Iterable[int], where: Any) -> Where:
    text, asked, words = limits_of(encoder, where)
    limits = no_limits()
    limits.update(asked)
    whole = set(never_empty)
    for column in whole & {*asked, *(column for rule in rules.rules for column in rule.columns)}:
        limits[column] &= FILLED
    _refuse_if_empty(text, rules, limits, "")
    for _ in range(_PASSES):
        for rule in [*rules.checks, *reversed(rules.steps)]:
            # A rule none of whose columns is limited yet has nothing to add that `accept` would not see to.
            if any(limits[c] not in (ANYTHING, FILLED) or c in asked for c in rule.columns):
                rule.narrow(limits)
                _refuse_if_empty(text, rules, {c: limits[c] for c in rule.columns}, rule.text)
    bounds: Condition = {}
    blanked = {step.target for step in rules.steps if step.kind == "gaps"}
    for column, allowed in limits.items():
        # A cell that a rule blanks may have been drawn with any value.
        if allowed == ANYTHING or (allowed == FILLED and column in whole) or (allowed.gap and column in blanked):
            continue
        if column in rules.offsets and not allowed.gap:
            bounds[rules.spans[column].start] = [(-LARGEST, LARGEST)]
        elif column in rules.offsets and not allowed.lows:
            bounds[rules.spans[column].start] = [(np.nan, np.nan)]
        elif column not in rules.derived:
            shift = rules.spans[column].start - rules.columns[column].start
            bounds |= {field + shift: parts for field, parts in (_bounds(rules.columns[column], allowed) or {}).items()}
    for column, word in words.items():
        bounds[rules.spans[column].stop - 1] = [(word, word)]
    return Where(text, asked, words, bounds)


def _refuse_if_empty(text: str, rules: RuleSet, limits: Mapping[int, Allowed], rule: str) -> None:
    for column, allowed in limits.items():
        if allowed != ANYTHING and _bounds(rules.columns[column], allowed) is None:
            reason = f"no value of {rules.columns[column].label!r} fits it" + f" and the rule {rule}" * bool(rule)
            raise ValueError(f"no row can meet the condition {text}: {reason}")


def _bounds(column: Column, allowed: Allowed) -> Condition | None:
    """Bounds on the encoder's fields, or None if the column can hold nothing that is allowed."""
    parts: list[Condition | None] = [column.gap()] if allowed.gap else []
    for low, high in allowed.intervals:
        if is_label(column):
            low, high = np.ceil(max(low, 0)), np.floor(min(high, column.fields[0].n_levels - 1))
            parts.append({column.start: [(low, high)]} if low <= high else None)
        elif has_values(column):
            parts.append(column.bounds(*np.clip([low, high], -_FAR, _FAR).tolist()))
        else:
            parts.append({column.start: [(-LARGEST, LARGEST)]} if column.fields else {})
    possible = [part for part in parts if part is not None]
    if not possible:
        return None
    bounds = {}
    for field in set(possible[0]).intersection(*possible):
        intervals = [interval for part in possible for interval in part[field]]
        gap = any(np.isnan(low) for low, _ in intervals)
        opened = [(-LARGEST if a < -_FAR / 2 else a, LARGEST if b > _FAR / 2 else b) for a, b in intervals]
        bounds[field] = Allowed.union(opened).intervals + [(np.nan, np.nan)] * gap
    return bounds
