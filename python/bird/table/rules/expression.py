"""Arithmetic on columns, as a tree. Text is parsed into one, and is never run."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from bird.encoded import Array
from bird.table.stored import require
from bird.table.temporal.moments import Moments

DAY = 86_400.0
YEAR = 365.25 * DAY
MAX_TEXT = 2000
_LAST_SECOND = 1e14  # Three million years from now, within what NumPy's calendar holds.


class Values(Protocol):
    def __getitem__(self, column: int, /) -> Array: ...


def _calendar(seconds: Array, unit: str) -> Array:
    """Whole units since 1970."""
    known = np.abs(seconds) < _LAST_SECOND
    whole = np.floor(np.where(known, seconds, 0)).astype(np.int64).astype("datetime64[s]")
    return np.where(known, whole.astype(f"datetime64[{unit}]").astype(np.int64), np.nan)


def _on_the_wall(seconds: Array, zone: str) -> Array:
    offsets = Moments.from_seconds(np.ravel(seconds)).in_zone(zone).offsets
    return np.asarray(seconds + offsets.reshape(np.shape(seconds)))


def _first_day(months: Array) -> Array:
    known = np.abs(months) < _LAST_SECOND / (31 * DAY)
    days = np.where(known, months, 0).astype(np.int64).astype("datetime64[M]").astype("datetime64[D]")
    return np.where(known, days.astype(np.int64), np.nan)


def _moment(year: Array, month: Array, day: Array, hour: Array, minute: Array) -> Array:
    months = (year - 1970) * 12 + month - 1
    days = _first_day(months) + day - 1
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (days < _first_day(months + 1))
    return np.where(exists, days * DAY + hour * 3600 + minute * 60, np.nan)


DATE_PARTS: dict[str, Callable[[Array], Array]] = {
    "year": lambda seconds: _calendar(seconds, "Y") + 1970,
    "quarter": lambda seconds: _calendar(seconds, "M") % 12 // 3 + 1,
    "month": lambda seconds: _calendar(seconds, "M") % 12 + 1,
    "day": lambda seconds: seconds // DAY - _first_day(_calendar(seconds, "M")) + 1,
    "weekday": lambda seconds: (seconds // DAY + 3) % 7,
    "hour": lambda seconds: seconds // 3600 % 24,
    "minute": lambda seconds: seconds // 60 % 60,
}


def _age(born: Array, then: Array) -> Array:
    """The birthdays from one date to another."""
    first, second = (31 * _calendar(seconds, "M") + DATE_PARTS["day"](seconds) for seconds in (born, then))
    return np.asarray((second - first) // (12 * 31))


# Each operation's function and its number of arguments.
_OPERATIONS: dict[str, tuple[Callable[..., Array], int]] = {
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
    "moment": (_moment, 5),
    "age": (_age, 2),
    **{name: (part, 1) for name, part in DATE_PARTS.items()},
}
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "//": 2, "%": 2, "**": 3}
MOMENT_PARTS = ("year", "month", "day", "hour", "minute")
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
        expected = 0 if self.operation in ("number", "column") else _OPERATIONS[self.operation][1]
        require(len(self.arguments) == expected, "a formula")

    @property
    def columns(self) -> list[int]:
        """The columns that it reads, with repeats."""
        own = [int(self.value)] if self.operation == "column" else []
        return own + [column for argument in self.arguments for column in argument.columns]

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
            arguments = [_on_the_wall(seconds, self.zone) for seconds in arguments]
        return _OPERATIONS[self.operation][0](*arguments)

    def in_zones(self, zones: Sequence[str]) -> Expression:
        """The same, with each date's parts read in its column's zone."""
        zone = zones[self.columns[0]] if self.operation in (*DATE_PARTS, "age") and self.columns else ""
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


class Parser:
    """The syntax tree of a rule's text, in which a name in backticks can be anything and `=` compares."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_TEXT:
            raise ValueError(f"it is over {MAX_TEXT:,} characters long")
        self._names: dict[str, str] = {}
        code = re.sub(r"""`[^`]*`|"[^"]*"|'[^']*'|[<>=!]?=|(?<![\w.])[^\W\d]\w*|\d[\w.]*""", self._token, text)
        try:
            self.tree = ast.parse(code.strip(), mode="eval").body
        except (SyntaxError, MemoryError, RecursionError):
            raise ValueError("it cannot be read; put names with spaces or signs in `backticks`") from None

    def _token(self, match: re.Match[str]) -> str:
        token = match[0]
        if token[0] in "\"'":
            return repr(token[1:-1])
        if token[0] in "<>=!" or re.fullmatch(r"[\d.]+([eE]\d*)?", token):
            return "==" if token == "=" else token
        # Every name is replaced, so that a column may be called `class` or `in`.
        self._names[name := f"_{len(self._names)}"] = token.strip("`")
        return f" {name} "

    def name(self, node: ast.expr) -> str:
        if not isinstance(node, ast.Name):
            raise ValueError("a name was expected; put names with spaces or signs in `backticks`")
        return self._names[node.id]

    def expression(self, node: ast.expr, find: Callable[[str], int]) -> Expression:
        """`find` gives the index of a named column."""
        match node:
            case ast.Name():
                return column(find(self.name(node)))
            case ast.Constant(value=int(value) | float(value)) if abs(value) < 1e308:
                return number(value)
            case ast.UnaryOp(op=ast.USub()):
                inner = self.expression(node.operand, find)
                return number(-inner.value) if inner.operation == "number" else apply("-", number(0), inner)
            case ast.BinOp() if type(node.op) in _SIGNS:
                return apply(_SIGNS[type(node.op)], self.expression(node.left, find), self.expression(node.right, find))
            case ast.Call(func=ast.Name(), keywords=[]) if (name := self.name(node.func)) in _OPERATIONS:
                arguments = [self.expression(argument, find) for argument in node.args]
                arguments += [number(0)] * ((_OPERATIONS[name][1] - len(arguments)) * (name in ("round", "moment")))
                if len(arguments) == _OPERATIONS[name][1]:
                    return apply(name, *arguments)
        raise ValueError(f"a formula may use only columns, numbers and {' '.join(_OPERATIONS)}")


def years(first: Expression, second: Expression) -> Expression:
    """The years of average length from one date to another."""
    return apply("/", apply("-", second, first), number(YEAR))
