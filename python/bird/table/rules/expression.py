"""Arithmetic on columns, as a tree."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from bird.encoded import Array
from bird.table.rules.dates import DATE_PARTS, YEAR, age, date, moment, on_the_wall
from bird.table.stored import require


class Values(Protocol):
    def __getitem__(self, column: int, /) -> Array: ...


# Each operation's function and its number of arguments.
OPERATIONS: dict[str, tuple[Callable[..., Array], int]] = {
    "+": (np.add, 2),
    "-": (np.subtract, 2),
    "*": (np.multiply, 2),
    "/": (np.divide, 2),
    "//": (np.floor_divide, 2),
    "%": (np.mod, 2),
    "**": (np.power, 2),
    "abs": (np.abs, 1),
    "floor": (np.floor, 1),
    "ceil": (np.ceil, 1),
    "sqrt": (np.sqrt, 1),
    "log": (np.log, 1),
    "min": (np.minimum, 2),
    "max": (np.maximum, 2),
    "round": (lambda value, digits: np.rint(value * 10.0**digits) / 10.0**digits, 2),
    "moment": (moment, 5),
    "date": (date, 1),
    "age": (age, 2),
    **{name: (part, 1) for name, part in DATE_PARTS.items()},
}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "//": 2, "%": 2, "**": 3}
FLOORED = {"floor", "age"}
# Given an operation's result and its other argument: its left argument, and its right one.
_INVERSES: dict[str, tuple[Callable[..., Array], Callable[..., Array]]] = {
    "+": (np.subtract, np.subtract),
    "-": (np.add, lambda result, left: left - result),
    "*": (np.divide, np.divide),
    "/": (np.multiply, lambda result, left: left / result),
    "**": (lambda result, right: result ** (1 / right), lambda result, left: np.log(result) / np.log(left)),
}


@dataclass(frozen=True)
class Expression:
    """An operation on `arguments`, or a leaf: the "number" `value`, or the "column" of that index.

    An operation on the calendar reads its arguments on the clocks of `zone`, and in UTC without one.
    """

    operation: str
    arguments: list[Expression] = field(default_factory=list)
    value: float = 0.0
    zone: str = ""

    def __post_init__(self) -> None:
        expected = 0 if self.operation in ("number", "column") else OPERATIONS[self.operation][1]
        require(len(self.arguments) == expected, "a formula")

    @property
    def columns(self) -> list[int]:
        """The columns that it reads, with repeats."""
        own = [int(self.value)] if self.operation == "column" else []
        return own + [column for argument in self.arguments for column in argument.columns]

    @property
    def constants(self) -> list[float]:
        own = [self.value] if self.operation == "number" else []
        return own + [constant for argument in self.arguments for constant in argument.constants]

    @property
    def operations(self) -> set[str]:
        return {self.operation}.union(*(argument.operations for argument in self.arguments)) - {"number", "column"}

    @property
    def has_zone(self) -> bool:
        return bool(self.zone) or any(argument.has_zone for argument in self.arguments)

    def evaluate(self, values: Values) -> Array:
        """Its value in each row; NaN where a cell is empty or the result is undefined."""
        with np.errstate(all="ignore"):
            return _finite(self._evaluate(values))

    def _evaluate(self, values: Values) -> Any:
        if not self.arguments:
            return values[int(self.value)] if self.operation == "column" else np.float64(self.value)
        arguments = [argument._evaluate(values) for argument in self.arguments]
        if self.zone:
            arguments = [on_the_wall(seconds, self.zone) for seconds in arguments]
        return OPERATIONS[self.operation][0](*arguments)

    def in_zones(self, zones: Sequence[str]) -> Expression:
        """The same, with each date's parts read in its column's zone."""
        zone = zones[self.columns[0]] if self.operation in (*DATE_PARTS, "date", "age") and self.columns else ""
        return replace(self, arguments=[argument.in_zones(zones) for argument in self.arguments], zone=zone)

    def can_solve(self, column: int) -> bool:
        if self.columns.count(column) != 1 or not self.arguments:
            return self.columns == [column]
        if self.operation == "%":
            return self.arguments[0].can_solve(column)
        return self.operation in {*_INVERSES, *FLOORED} and any(
            argument.can_solve(column) for argument in self.arguments
        )

    def solve(self, column: int, result: Array, values: Values) -> Array:
        """What a column must hold for the expression to give `result`.

        Many values give one floor. The answer keeps the fraction that the column's present value gives.
        Many give one remainder too, and the answer is the nearest to the present value.
        """
        if not self.arguments:
            return _finite(result)
        if self.operation == "%":
            present, period = (argument.evaluate(values) for argument in self.arguments)
            with np.errstate(all="ignore"):
                return self.arguments[0].solve(column, result + period * np.rint((present - result) / period), values)
        if self.operation in FLOORED:
            exact = self.arguments[0] if self.operation == "floor" else years(*self.arguments)
            return exact.solve(column, result + exact.evaluate(values) % 1, values)
        side = int(column in self.arguments[1].columns)
        with np.errstate(all="ignore"):
            inner = _INVERSES[self.operation][side](result, self.arguments[1 - side].evaluate(values))
        return self.arguments[side].solve(column, inner, values)

    def text(self, names: Sequence[str], binding: int = 0) -> str:
        if not self.arguments:
            return names[int(self.value)] if self.operation == "column" else f"{self.value:.15g}"
        if self.operation not in _BINDING:
            return f"{self.operation}({', '.join(argument.text(names) for argument in self.arguments)})"
        own, (left, right) = _BINDING[self.operation], self.arguments
        text = f"{left.text(names, own + (own == 3))} {self.operation} {right.text(names, own + 1)}"
        return f"({text})" if own < binding else text


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nan)


def number(value: float) -> Expression:
    return Expression("number", value=float(value))


def column(index: int) -> Expression:
    return Expression("column", value=float(index))


def apply(operation: str, *arguments: Expression) -> Expression:
    return Expression(operation, list(arguments))


def quoted(label: object) -> str:
    """A column's name as a rule's text has it."""
    return str(label) if str(label).isidentifier() else f"`{label}`"


def years(first: Expression, second: Expression) -> Expression:
    """The years of average length from one date to another."""
    return apply("/", apply("-", second, first), number(YEAR))
