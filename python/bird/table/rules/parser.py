"""The text of a rule as a syntax tree, and its arithmetic as an `Expression`. Text is never run."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from bird.table.rules.expression import OPERATIONS, Expression, apply, column, number

MAX_TEXT = 2000
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"}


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
            case ast.Call(func=ast.Name(), keywords=[]) if (name := self.name(node.func)) in OPERATIONS:
                arguments = [self.expression(argument, find) for argument in node.args]
                n_arguments = OPERATIONS[name][1]
                if name in ("round", "moment"):  # Their last arguments may be left out.
                    arguments += [number(0)] * (n_arguments - len(arguments))
                if len(arguments) == n_arguments:
                    return apply(name, *arguments)
        raise ValueError(f"a formula may use only columns, numbers and {' '.join(OPERATIONS)}")
