"""The rules that users declare, and their text."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bird.table.rules.expression import quoted
from bird.table.rules.parser import Parser


class Declaration:
    """A rule as the user states it."""


@dataclass(frozen=True)
class Order(Declaration):
    """`low <= high` between two columns, or `low < high` if `strict`, wherever both are filled."""

    low: Hashable
    high: Hashable
    strict: bool = False


@dataclass(frozen=True)
class Range(Declaration):
    """A column's filled cells lie from `low` to `high`. None leaves an end open."""

    column: Hashable
    low: Any = None
    high: Any = None


@dataclass(frozen=True)
class Formula(Declaration):
    """A column is computed from others, as in `Formula("total", "price * quantity")`, and rounded as it is."""

    column: Hashable
    expression: str


@dataclass(frozen=True)
class Lookup(Declaration):
    """The values of the `keys` columns fix a column."""

    column: Hashable
    keys: Sequence[Hashable]


@dataclass(frozen=True)
class Combinations(Declaration):
    """Some columns hold only the `allowed` tuples of values; by default, those that enough real rows have."""

    columns: Sequence[Hashable]
    allowed: Sequence[Sequence[Any]] | None = None


@dataclass(frozen=True)
class EmptyWhen(Declaration):
    """A column is empty exactly when a condition on one other column holds, as in `{"status": "open"}`."""

    column: Hashable
    where: dict[Any, Any] | str


@dataclass(frozen=True)
class Predicate(Declaration):
    """`function` takes a pandas frame and tells for each row whether it is allowed.

    A model file holds only the `name`, so give the predicate again when loading.
    """

    function: Callable[[pd.DataFrame], Any]
    name: str = ""

    def __str__(self) -> str:
        return self.name or getattr(self.function, "__name__", "predicate")


@dataclass(frozen=True, init=False)
class Off(Declaration):
    """Switches off the found rules that involve all of these columns. With no columns, it switches off the search."""

    columns: tuple[Hashable, ...]

    def __init__(self, *columns: Hashable) -> None:
        object.__setattr__(self, "columns", columns)


@dataclass(frozen=True)
class Inequality(Declaration):
    """A comparison, or a chain of them, such as `0 <= paid + due <= total`."""

    text: str


def parse(text: str) -> Declaration:
    """The declaration that a rule's text makes."""
    if gaps := re.fullmatch(r"\s*(.+?)\s+is empty when\s+(.+)", text):
        return EmptyWhen(gaps[1].strip("`"), gaps[2])
    parser = Parser(text)
    match parser.tree:
        case ast.Name() if parser.name(parser.tree) == "off":
            return Off()
        case ast.Call(func=ast.Name() as function, args=arguments, keywords=[]):
            match [parser.name(function), *map(parser.name, arguments)]:
                case ["off", *columns]:
                    return Off(*columns)
                case ["combinations", *columns]:
                    return Combinations(columns)
                case ["lookup", target, *keys]:
                    return Lookup(target, keys)
        case ast.Compare(left=ast.Name() as left, ops=[ast.Eq()]):
            return Formula(parser.name(left), re.sub(r"^\s*(`[^`]*`|\w+)\s*==?", "", text).strip())
        case ast.Compare():
            return Inequality(text)
    raise ValueError(
        "it is no rule; write one like `a <= b`, `c = a * b`, `lookup(c, a, b)`, `combinations(a, b)`, "
        "`a is empty when b = x` or `off(a, b)`"
    )


def describe(declaration: object) -> str:
    """A declaration as an error names it."""
    if isinstance(declaration, Formula):
        return f"{quoted(declaration.column)} = {declaration.expression}"
    return declaration.text if isinstance(declaration, Inequality) else str(declaration)
