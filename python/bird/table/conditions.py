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
from bird.table.columns.marks import Marked
from bird.table.encoder import Encoder
from bird.table.rules.allowed import ANYTHING, EMPTY, FILLED, Allowed, no_limits
from bird.table.rules.rows import Rows, is_label, is_quantity
from bird.table.rules.ruleset import RuleSet

_TEST = re.compile(r"\s+is\s+(?P<negated>not\s+)?empty\s*$|\s*(?P<sign>[<>!=]=|[<>=])\s*(?P<value>.*?)\s*$", re.DOTALL)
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

    def mask(self, rows: Rows) -> Array:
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
        elif _has_values(column):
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


def _has_values(column: Column) -> bool:
    """Whether its values are modelled, and not made up."""
    return is_label(column) or is_quantity(column) or column.kind in ("constant", "empty")


def limits_of(encoder: Encoder, where: Any) -> tuple[str, dict[int, Allowed], dict[int, int]]:
    """A condition's text, what it allows each column that it names, and the words that it asks of numbers or dates."""
    texts, limits = [], no_limits()
    words: dict[int, int] = {}
    index = {id(column): position for position, column in enumerate(encoder.columns)}
    if not isinstance(where, Iterable):
        raise ValueError(f"where is {where!r}; give a dict of columns and values, or texts such as 'age>=30'")
    for term in where.items() if isinstance(where, Mapping) else [where] if isinstance(where, str) else where:
        if not isinstance(term, str) and not isinstance(where, Mapping):
            raise ValueError(f"where holds {term!r}; give a dict of columns and values, or texts such as 'age>=30'")
        texts.append(term.strip() if isinstance(term, str) else _show(*term))
        try:
            if isinstance(term, str):
                column, test = _split(encoder, term.strip())
                word = _word(column, test["value"] if test["sign"] in ("=", "==") else None)
                allowed = EMPTY if word else _parse(column, test)
            else:
                column = encoder.column(term[0])
                word = _word(column, term[1])
                allowed = EMPTY if word else allowed_values(column, term[1])
        except ValueError as error:
            raise ValueError(f"condition {texts[-1]}: {error}") from None
        position = index[id(column)]
        clashes = position in limits and words.get(position, 0) != word
        limits[position] &= ~ANYTHING if clashes else allowed
        words |= {position: word} if word else {}
    return " and ".join(texts), dict(limits), words


def _word(column: Column, value: Any) -> int:
    """The code of a word that stands in for a quantity, such as `<5`, or 0."""
    words = column.marks.words if isinstance(column, Marked) else []
    return words.index(str(value)) + 1 if str(value) in words else 0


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
    spells_gap = isinstance(column, Marked) and isinstance(value, str) and value == column.marks.gap
    return EMPTY if pd.isna(value) or spells_gap else _range(column, value, value)


def _range(column: Column, low: Any, high: Any) -> Allowed:
    if not _has_values(column):
        raise ValueError(
            f"the values of the {column.kind} column {column.label!r} are made up; ask only if it is empty"
        )
    # A withheld label has no place in the order of labels.
    top = len(column.levels) - 1 if isinstance(column, Category) else LARGEST
    first, last = _end(column, low, -LARGEST), min(_end(column, high, LARGEST), top)
    if column.kind == "time" and first > last:  # It runs past midnight.
        return Allowed.between(low=first) | Allowed.between(high=last)
    return Allowed.between(first, last)


def _end(column: Column, value: Any, default: float) -> float:
    if value is None:
        return default
    return value if isinstance(value, float) and np.isinf(value) else column.position(value)


def _parse(column: Column, test: re.Match[str]) -> Allowed:
    sign, value = test["sign"], test["value"]
    if sign is None:
        return FILLED if test["negated"] else EMPTY
    if not value:
        raise ValueError(f"it has no value; for a gap, write '{column.label} is empty'")
    if sign in ("=", "==", "!="):
        listed = _listed(column, value)
        return FILLED & ~listed if sign == "!=" else listed
    value = value.strip("\"'")
    allowed = _range(column, value, None) if sign[0] == ">" else _range(column, None, value)
    return allowed if sign[1:] else allowed & ~_range(column, value, value)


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
