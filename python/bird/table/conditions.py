"""Users' conditions on rows: reading them, bounding the modelled fields by them, and checking them exactly."""

from __future__ import annotations

import contextlib
import csv
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bird.encoded import LARGEST, Array, Condition
from bird.table.columns.base import Column
from bird.table.columns.category import Category
from bird.table.encoder import Encoder
from bird.table.rules.allowed import ANYTHING, EMPTY, FILLED, Allowed, no_limits
from bird.table.rules.rows import Rows, is_label, is_quantity
from bird.table.rules.ruleset import RuleSet

_TEST = re.compile(r"\s+is\s+(?P<negated>not\s+)?empty\s*$|\s*(?P<sign>[<>!=]=|[<>=])\s*(?P<value>.*?)\s*$", re.DOTALL)
_PASSES = 3  # Limits travel from rule to rule, in both directions.


@dataclass(frozen=True)
class Where:
    """A condition. Every row that meets it lies within `bounds`, and `mask` tells exactly which do."""

    text: str
    limits: dict[int, Allowed]
    bounds: Condition

    def __str__(self) -> str:
        return self.text

    def mask(self, rows: Rows) -> Array:
        passes = np.ones(len(rows), bool)
        for column, allowed in self.limits.items():
            passes &= np.where(np.isnan(rows[column]), rows.empty(column) & allowed.gap, allowed.contains(rows[column]))
        return passes


def condition(encoder: Encoder, rules: RuleSet, never_empty: Iterable[int], where: Any) -> Where:
    text, asked = limits_of(encoder, where)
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
    for column, allowed in limits.items():
        if allowed == ANYTHING or (allowed == FILLED and column in whole):
            continue
        if column in rules.offsets and not allowed.gap:
            bounds[rules.spans[column].start] = [(-LARGEST, LARGEST)]
        elif column in rules.offsets and not allowed.lows:
            bounds[rules.spans[column].start] = [(np.nan, np.nan)]
        elif column not in rules.derived:
            shift = rules.spans[column].start - rules.columns[column].start
            bounds |= {field + shift: parts for field, parts in (_bounds(rules.columns[column], allowed) or {}).items()}
    return Where(text, asked, bounds)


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
        elif _has_values(column):
            parts.append(column.bounds(low, high))
        else:
            parts.append({column.start: [(-LARGEST, LARGEST)]} if column.fields else {})
    possible = [part for part in parts if part is not None]
    if not possible:
        return None
    bounds = {}
    for field in set(possible[0]).intersection(*possible):
        intervals = [interval for part in possible for interval in part[field]]
        gap = any(np.isnan(low) or low == -np.inf for low, _ in intervals)
        bounds[field] = Allowed.union(intervals).intervals + [(np.nan, np.nan)] * gap
    return bounds


def _has_values(column: Column) -> bool:
    """Whether its values are modelled, and not made up."""
    return is_label(column) or is_quantity(column) or column.kind in ("constant", "empty")


def limits_of(encoder: Encoder, where: Any) -> tuple[str, dict[int, Allowed]]:
    """A condition's text, and what it allows each column that it names."""
    texts, limits = [], no_limits()
    index = {id(column): position for position, column in enumerate(encoder.columns)}
    if not isinstance(where, Iterable):
        raise ValueError(f"where is {where!r}; give a dict of columns and values, or texts such as 'age>=30'")
    for term in where.items() if isinstance(where, Mapping) else [where] if isinstance(where, str) else where:
        if not isinstance(term, str) and not isinstance(where, Mapping):
            raise ValueError(f"where holds {term!r}; give a dict of columns and values, or texts such as 'age>=30'")
        texts.append(term.strip() if isinstance(term, str) else _show(*term))
        try:
            if isinstance(term, str):
                column, allowed = _parse(encoder, term.strip())
            else:
                column = encoder.column(term[0])
                allowed = allowed_values(column, term[1])
        except ValueError as error:
            raise ValueError(f"condition {texts[-1]}: {error}") from None
        limits[index[id(column)]] &= allowed
    return " and ".join(texts), dict(limits)


def _show(label: Any, value: Any) -> str:
    if isinstance(value, tuple) and len(value) == 2:
        low, high = value
        if low is None and high is None:
            return f"{label} is not empty"
        return f"{label} >= {low}" if high is None else f"{low} <= " * (low is not None) + f"{label} <= {high}"
    if pd.api.types.is_list_like(value):
        return f"{label} = {','.join(map(str, value))}"
    return f"{label} is empty" if pd.isna(value) else f"{label} = {value}"


def allowed_values(column: Column, value: Any) -> Allowed:
    """What a value, a list of them, a range `(low, high)` or None for a gap allows."""
    if isinstance(value, tuple):
        if len(value) != 2:
            raise ValueError("a tuple is a range (low, high); give several values as a list")
        return FILLED if value[0] is None and value[1] is None else _range(column, *value)
    if pd.api.types.is_list_like(value):
        parts = [allowed_values(column, item) for item in value]
        return Allowed.union((pair for part in parts for pair in part.intervals), gap=any(part.gap for part in parts))
    return EMPTY if pd.isna(value) else _range(column, value, value)


def _range(column: Column, low: Any, high: Any) -> Allowed:
    if not _has_values(column):
        raise ValueError(
            f"the values of the {column.kind} column {column.label!r} are made up; ask only if it is empty"
        )
    # A withheld label has no place in the order of labels.
    top = len(column.levels) - 1 if isinstance(column, Category) else LARGEST
    return Allowed.between(_end(column, low, -LARGEST), min(_end(column, high, LARGEST), top))


def _end(column: Column, value: Any, default: float) -> float:
    if value is None:
        return default
    return value if isinstance(value, float) and np.isinf(value) else column.position(value)


def _parse(encoder: Encoder, text: str) -> tuple[Column, Allowed]:
    column, test = _split(encoder, text)
    sign, value = test["sign"], test["value"]
    if sign is None:
        return column, FILLED if test["negated"] else EMPTY
    if not value:
        raise ValueError(f"it has no value; for a gap, write '{column.label} is empty'")
    if sign in ("=", "==", "!="):
        listed = _listed(column, value)
        return column, FILLED & ~listed if sign == "!=" else listed
    value = value.strip("\"'")
    allowed = _range(column, value, None) if sign[0] == ">" else _range(column, None, value)
    return column, allowed if sign[1:] else allowed & ~_range(column, value, value)


def _split(encoder: Encoder, text: str) -> tuple[Column, re.Match[str]]:
    """The column that a text starts with, and the test that follows. A name may itself hold a sign."""
    for column in sorted(encoder.columns, key=lambda column: -len(str(column.label))):
        for name in (str(column.label), f"`{column.label}`"):
            if text.startswith(name) and (test := _TEST.match(text, len(name))):
                return column, test
    if test := _TEST.search(text):
        return encoder.column(text[: test.start()].strip("`")), test
    raise ValueError("write it like 'age>=30', 'outcome=died', 'site=a,b' or 'note is empty'")


def _listed(column: Column, text: str) -> Allowed:
    with contextlib.suppress(ValueError):  # A value may itself hold commas.
        return allowed_values(column, text)
    return allowed_values(
        column, [item.strip() for item in next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))]
    )
