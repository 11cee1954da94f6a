"""Turning what a user declares into rules on positions."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bird.encoded import Array
from bird.table.encoder import Encoder
from bird.table.rules import declared
from bird.table.rules.allowed import EMPTY
from bird.table.rules.base import Derivation, Rule
from bird.table.rules.checks import Comparison, Listed, Named, Within
from bird.table.rules.expression import Expression, column, number
from bird.table.rules.finding import lookups, orders
from bird.table.rules.finding.formulas import formula
from bird.table.rules.finding.survey import Survey
from bird.table.rules.limits import allowed_values, limits_of
from bird.table.rules.lookups import Blank
from bird.table.rules.parser import Parser
from bird.table.rules.rows import CombinationIndex, check_values, has_words, stand_in_code

# Whether each comparison is strict, and whether its larger side comes first.
_COMPARISONS = {ast.Lt: (True, False), ast.LtE: (False, False), ast.Gt: (True, True), ast.GtE: (False, True)}


def check_real_rows(holds: Array) -> None:
    if len(broken := np.flatnonzero(~holds)):
        raise ValueError(
            f"{len(broken):,} of the {len(holds):,} real rows break it, the first being row {broken[0] + 1}; "
            "correct them or drop the rule"
        )


class Builder:
    def __init__(self, encoder: Encoder, survey: Survey) -> None:
        self.encoder, self.survey = encoder, survey

    def build(self, declaration: declared.Declaration) -> Iterable[Rule]:
        match declaration:
            case declared.Off(columns):
                self.survey.banned.append(set(map(self.encoder.index, columns)))
            case declared.Order(low, high, strict):
                sides = column(self._quantity(low)), column(self._quantity(high))
                return [orders.order(self.survey, *sides, strict=bool(strict))]
            case declared.Range(label, low, high):
                index = self._valued(label)
                allowed = allowed_values(self.survey.columns[index], (low, high)) | EMPTY
                ends = [f"{low} <= " * (low is not None), self.survey.names[index], f" <= {high}" * (high is not None)]
                return [Within(text="".join(ends), column=index, allowed=allowed)]
            case declared.Inequality(text):
                return self._inequalities(text)
            case declared.Formula(label, text):
                return [self._formula(self._quantity(label), text)]
            case declared.Lookup(label, keys):
                return [self._lookup(self._valued(label), self._several(keys, 1))]
            case declared.Combinations(labels, allowed):
                return [self._combinations(self._several(labels, 2), allowed)]
            case declared.EmptyWhen(label, where):
                return [self._blank(self.encoder.index(label), where)]
            case declared.Predicate():
                return [Named(text=str(declaration))]
        return []

    def _valued(self, label: Hashable) -> int:
        check_values(self.encoder.column(label), "no rule can use them")
        return self.encoder.index(label)

    def _quantity(self, label: Hashable) -> int:
        converter = self.survey.columns[index := self._valued(label)]
        if converter.kind == "category":
            raise ValueError(f"column {label!r} holds labels, and not numbers or dates; set its type with `columns`")
        return index

    def _several(self, labels: Sequence[Hashable], least: int) -> list[int]:
        columns = list(dict.fromkeys(map(self._valued, [labels] if isinstance(labels, str) else labels)))
        if len(columns) < least:
            raise ValueError("it names too few columns")
        return columns

    def _derivable(self, rule: Derivation) -> Derivation:
        name = self.survey.names[rule.target]
        if not self.survey.downstream(rule.target).isdisjoint(rule.sources):
            raise ValueError(f"{name} would be derived from itself; put another column on the left")
        if rule.target in self.survey.valued and not isinstance(rule, Blank):
            raise ValueError(f"another rule derives {name} already; put another column on the left")
        if has_words(self.survey.columns[rule.target]):
            rule.keeps = True
        return rule

    def _formula(self, target: int, text: str) -> Rule:
        parser = Parser(text)
        expression = parser.expression(parser.tree, self._quantity).in_zones(self.survey.zones)
        if not expression.columns or not self.survey.columns[target].fields:
            raise ValueError("a formula needs columns that vary on both sides")
        return self._derivable(formula(self.survey, target, expression))

    def _lookup(self, target: int, keys: list[int]) -> Rule:
        cells = [self.survey.rows[index] for index in (*keys, target)]
        real = ~np.isnan(sum(cells))
        for index in keys:
            real &= self.survey.rows[index] != stand_in_code(self.survey.columns[index])
        known = CombinationIndex([positions[real] for positions in cells[:-1]])
        holds = np.ones(len(real), bool)
        holds[real] = cells[-1][real] == cells[-1][real][known.first][known.codes]
        check_real_rows(holds)
        if rule := lookups.lookup(self.survey, target, keys, strict=False):
            return self._derivable(rule)
        raise ValueError(f"no key is held by {self.survey.min_count} people, so none can be stored; drop the rule")

    def _combinations(self, columns: list[int], allowed: Sequence[Sequence[Any]] | None) -> Rule:
        values = self._shared(columns) if allowed is None else self._listed(columns, allowed)
        text = f"combinations({', '.join(self.survey.names[index] for index in columns)})"
        return Listed(text=text, among=columns, values=values[:, np.lexsort(values)].tolist(), forbidden=False)

    def _shared(self, columns: list[int]) -> Array:
        cells = np.array([self.survey.rows[index] for index in columns])
        filled = ~np.isnan(cells).any(axis=0)
        seen = CombinationIndex(list(cells[:, filled]))
        shared = seen.first[self.survey.holders(seen.codes, filled) >= self.survey.min_count]
        if not len(shared):
            raise ValueError(f"no combination is held by {self.survey.min_count} people; list those allowed")
        return cells[:, filled][:, shared]

    def _listed(self, columns: list[int], allowed: Sequence[Sequence[Any]]) -> Array:
        """The positions of the user's tuples. A label that the model withholds, or never saw, counts as a stand-in."""
        if not len(allowed) or any(isinstance(row, str) or len(row) != len(columns) for row in allowed):
            raise ValueError(f"give the allowed combinations as tuples of {len(columns)} values")
        listed = zip(columns, zip(*allowed, strict=True), strict=True)
        values = np.array([self.survey.columns[index].comparable(pd.Series(cells)) for index, cells in listed])
        return values[:, ~np.isnan(values).any(axis=0)]

    def _blank(self, target: int, where: dict[Any, Any] | str) -> Rule:
        text, limits, words = limits_of(self.encoder, where)
        if len(limits) != 1 or words:
            raise ValueError("its condition must be on the values or gaps of one column")
        ((source, when),) = limits.items()
        text = f"{self.survey.names[target]} is empty when {text}"
        return self._derivable(Blank(text=text, target=target, sources=[source], keeps=True, when=when))

    def _inequalities(self, text: str) -> Iterator[Rule]:
        parser = Parser(text)
        chain = parser.tree
        if not isinstance(chain, ast.Compare) or any(type(op) not in _COMPARISONS for op in chain.ops):
            raise ValueError("compare with <, <=, > or >=, or put one column on the left of =")
        for sides, op in zip(itertools.pairwise([chain.left, *chain.comparators]), chain.ops, strict=True):
            strict, flipped = _COMPARISONS[type(op)]
            low, high = sides[::-1] if flipped else sides
            low_side, high_side = self._side(parser, low, high), self._side(parser, high, low)
            if not low_side.columns + high_side.columns:
                raise ValueError("it names no column")
            shown = [
                repr(node.value) if isinstance(node, ast.Constant) else side.text(self.survey.names)
                for node, side in ((low, low_side), (high, high_side))
            ]
            yield Comparison(
                text=(" < " if strict else " <= ").join(shown), low=low_side, high=high_side, strict=strict
            )

    def _side(self, parser: Parser, node: ast.expr, other: ast.expr) -> Expression:
        """One side of a comparison. Text in quotes is a value of the column on the other side, such as a date."""
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return number(self.survey.columns[self._quantity(parser.name(other))].position(node.value))
        return parser.expression(node, self._quantity).in_zones(self.survey.zones)
