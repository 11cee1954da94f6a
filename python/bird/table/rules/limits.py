"""Reading a user's condition, as a dict or as text: what it allows each column to hold."""

from __future__ import annotations

import contextlib
import csv
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bird.encoded import LARGEST
from bird.table.columns.base import Column
from bird.table.columns.category import Category
from bird.table.columns.marks import Marked
from bird.table.encoder import Encoder
from bird.table.rules.allowed import ANYTHING, EMPTY, FILLED, Allowed, no_limits
from bird.table.rules.rows import check_values

_TEST = re.compile(r"\s+is\s+(?P<negated>not\s+)?empty\s*$|\s*(?P<sign>[<>!=]=|[<>=])\s*(?P<value>.*?)\s*$", re.DOTALL)


def limits_of(encoder: Encoder, where: Any) -> tuple[str, dict[int, Allowed], dict[int, int]]:
    """A condition's text, what it allows each column that it names, and the words that it asks of numbers or dates."""
    texts, limits = [], no_limits()
    words: dict[int, int] = {}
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
        position = encoder.index(column.label)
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
    check_values(column, "ask only if it is empty")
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
