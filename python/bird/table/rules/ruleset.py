"""A table's rules together: the order in which columns are derived, and which fields are left to the model."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from bird.encoded import Array, Field
from bird.table.columns.base import Column
from bird.table.rules.base import Derivation, Rule
from bird.table.rules.lookups import Blank
from bird.table.rules.offsets import Offset
from bird.table.rules.rows import RuleRows, side_by_side, stand_in_code
from bird.table.stored import require

_LEAST_CLASS = 20  # Fewer rows do not show how often their kind passes.
_LEAST_CHANCE = 0.1  # Evening out the gaps makes drawing at most ten times as slow.


def in_order(rules: Iterable[Rule]) -> list[Derivation]:
    """The derivations, each after those of its sources. A column gets its value before it is blanked."""
    steps = [rule for rule in rules if isinstance(rule, Derivation)]
    graph: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for step in steps:
        graph.add(step.target, *step.sources)
    rank = {column: index for index, column in enumerate(graph.static_order())}
    return sorted(steps, key=lambda step: (rank[step.target], isinstance(step, Blank)))


def construct(steps: Iterable[Derivation], rows: RuleRows, fixed: Array | None = None) -> None:
    """Write every derived cell that is not fixed."""
    for step in steps:
        positions, where = step.derive(rows)
        if fixed is not None:
            where = ~fixed[:, step.target] if where is None else where & ~fixed[:, step.target]
        rows.write(step.target, positions, where)


class RuleSet:
    """`spans` tells where each modelled column lies in the model's matrix."""

    def __init__(self, columns: Sequence[Column], rules: list[Rule]) -> None:
        require(all(0 <= column < len(columns) for rule in rules for column in rule.columns), "a rule's column")
        self.columns, self.rules = columns, rules
        self.steps = in_order(rules)
        self.checks = [rule for rule in rules if not isinstance(rule, Derivation)]
        self.offsets = {step.target: step for step in self.steps if isinstance(step, Offset)}
        self.derived = {step.target for step in self.steps if not step.keeps}
        self.fields: list[Field] = []
        self.spans: dict[int, slice] = {}
        for index, column in enumerate(columns):
            if index in self.offsets or index not in self.derived:
                fields = self.offsets[index].fields(columns) if index in self.offsets else column.fields
                self.spans[index] = slice(len(self.fields), len(self.fields) + len(fields))
                self.fields += fields

    def reduce(self, rows: RuleRows) -> Array:
        """The model's matrix of whole rows."""
        blocks = [self.offsets[c].measure(rows) if c in self.offsets else rows.blocks[c] for c in self.spans]
        return side_by_side(blocks, len(rows))

    def unpack(self, matrix: Array) -> RuleRows:
        """The rows of the model's matrix, with the derived columns still empty."""
        if matrix.ndim != 2 or matrix.shape[1] != len(self.fields):
            raise ValueError(f"matrix has shape {matrix.shape}, but this table has {len(self.fields)} modelled fields")
        blocks = [
            np.broadcast_to(np.nan, (len(matrix), len(column.fields)))
            if c in self.derived
            else matrix[:, self.spans[c]]
            for c, column in enumerate(self.columns)
        ]
        rows = RuleRows(self.columns, blocks)
        rows.offsets = {column: matrix[:, self.spans[column]] for column in self.offsets}
        return rows

    def expand(self, matrix: Array) -> RuleRows:
        """The whole rows of the model's matrix."""
        rows = self.unpack(matrix)
        construct(self.steps, rows)
        return rows

    def accept(self, rows: RuleRows) -> Array:
        """Which whole rows obey what construction does not guarantee, wherever the model had a say."""
        passes = np.ones(len(rows), bool)
        for step in self.steps:
            passes &= step.plausible(rows)
        for rule in self.checks if rows.given is None else self.rules:
            passes &= rule.holds(rows) | ~rows.drawn(rule.columns)
        for column in self._borrowing:
            passes &= (rows[column] != stand_in_code(self.columns[column])) | ~rows.drawn([column])
        return passes

    def evened(self, matrix: Array, rows: RuleRows, passes: Array, random: np.random.Generator) -> Array:
        """The rows that pass, less some, so that gaps are as common among them as among all that were drawn.

        A row with a gap escapes the rules on that cell, so rules alone would favour it.
        """
        blanks = [step for step in self.steps if isinstance(step, Blank)]
        free = {c for rule in self.rules for c in rule.columns} - {step.target for step in blanks}
        classes = [step.decides(rows) for step in blanks]
        classes += [
            np.isnan(matrix[:, span.start]) for c, span in self.spans.items() if c in free and span.stop > span.start
        ]
        chances = passes.astype(float)
        for inside in classes:
            if min(np.count_nonzero(inside), np.count_nonzero(~inside)) >= _LEAST_CLASS:
                rates = np.array([chances[~inside].mean(), chances[inside].mean()])
                if rates.min() > 0:
                    evened = chances * (rates.min() / rates)[inside.astype(int)]
                    chances = evened / evened.max()
        return np.asarray(random.random(len(rows)) < np.fmax(chances, _LEAST_CHANCE) * passes)

    @cached_property
    def _borrowing(self) -> list[int]:
        """Ruled columns of codes whose stand-ins are other real codes, which would break the rules when decoded."""
        ruled = sorted({column for rule in self.rules for column in rule.columns})
        labels = [(c, getattr(self.columns[c], "stand_ins", ()), getattr(self.columns[c], "levels", ())) for c in ruled]
        return [column for column, stand_ins, levels in labels if set(stand_ins) & set(levels)]
