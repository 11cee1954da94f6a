"""Filling the empty cells of a user's rows, within the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bird.encoded import LARGEST, Array, Evidence, State
from bird.table.encoder import Encoder
from bird.table.incomplete import IncompleteTable
from bird.table.rules.base import Derivation
from bird.table.rules.formulas import Formula
from bird.table.rules.lookups import Blank
from bird.table.rules.rows import RuleRows, is_label, side_by_side, stand_in_code
from bird.table.rules.ruleset import RuleSet, construct
from bird.table.rules.searching import search

_MANY = 50


class Completion:
    """One table to complete. Draw candidates for its `evidence`, keep the `consistent` ones, and `fill` it.

    A cell is *known* if the user gave it or the rules settle it, and *empty* if the user left it so.
    """

    def __init__(
        self, table: Any, fitted_kind: State, encoder: Encoder, rules: RuleSet, allows: Callable[[RuleRows], Array]
    ) -> None:
        self._table = IncompleteTable(table, fitted_kind, encoder)
        self._encoder, self._rules, self._allows = encoder, rules, allows
        self._rows = RuleRows(encoder.columns, list(self._table.blocks))
        self._known = np.column_stack([self._read(index) for index in range(len(encoder.columns))])
        self._has_ranges = any(step.kind in ("formula", "offset") for step in rules.steps)
        self._given = self._known.copy()
        self._deduce()
        self._correct()
        self.evidence = self._evidence()

    def __len__(self) -> int:
        return len(self._table)

    def _read(self, index: int) -> Array:
        """Which of a column's cells the model can be told. A label that it lacks counts as a rare one."""
        column, empty = self._encoder.columns[index], self._table.empty[:, index]
        if not column.fields:
            return np.ones(len(self), bool)
        if is_label(column):
            self._rows.write(index, np.full(len(self), stand_in_code(column), float), self._rows.empty(index) & ~empty)
        return ~empty & ~self._rows.empty(index)

    def _deduce(self) -> None:
        """A product is solved last, since the rounding of its result makes the answer less sure than a sum's."""
        rows, known, steps = self._rows, self._known, self._rules.steps
        rows.offsets = {column: offset.measure(rows) for column, offset in self._rules.offsets.items()}
        exact = [step for step in steps if not (isinstance(step, Formula) and step.expression.operations - {"+", "-"})]
        while steps:
            n_known = known.sum()
            for step in steps:
                settled = known[:, step.sources].all(axis=1) & ~known[:, step.target] & ~self._may_be_blanked(step)
                if settled.any() and (settled := settled & step.decides(rows)).any():
                    rows.write(step.target, step.derive(rows)[0], settled)
                    known[:, step.target] |= settled
            for step in exact:
                step.solve(rows, known, alone=True)
            if known.sum() == n_known:
                for step in steps:
                    step.solve(rows, known, alone=True)
            if known.sum() == n_known:
                return

    def _may_be_blanked(self, step: Derivation) -> Array:
        """The rows in which a rule on gaps overrules the step, or may yet."""
        rows = np.zeros(len(self), bool)
        for blank in () if isinstance(step, Blank) else self._rules.steps:
            if isinstance(blank, Blank) and blank.target == step.target:
                rows |= blank.decides(self._rows) | ~self._known[:, blank.sources[0]]
        return rows

    def _correct(self) -> None:
        """A source deduced from a rounded result can be slightly off, which shows when it breaks another formula."""
        rows, known = self._rows, self._known
        formulas = [step for step in self._rules.steps if step.kind == "formula"]
        suspect = np.zeros(len(self), bool)
        for step in formulas:
            suspect |= ~step.holds(rows) & ~self._given[:, step.columns].all(axis=1)
        if not suspect.any():
            return
        searched = rows.take(np.arange(len(self)))
        search(formulas, searched, self._given)
        columns = sorted({column for step in formulas for column in step.columns})
        is_solved = suspect & np.all([step.holds(searched) for step in formulas], axis=0)
        is_solved &= np.all([searched.empty(c) == rows.empty(c) for c in columns], axis=0)
        for column in columns:
            rows.write_block(column, searched.blocks[column], is_solved & known[:, column])

    def _evidence(self) -> Evidence:
        rules, known = self._rules, self._known
        values = rules.reduce(self._rows)
        low, high = np.full(values.shape, -LARGEST), np.full(values.shape, LARGEST)
        for rule in rules.rules:
            for column, lowest, highest in rule.ranges(self._rows):
                if column not in rules.derived and rules.columns[column].fields:
                    field, place = rules.spans[column].start, rules.columns[column].place
                    low[:, field] = np.fmax(low[:, field], place(lowest)[:, 0])
                    high[:, field] = np.fmin(high[:, field], place(highest)[:, 0])
        crossed = low > high
        low[crossed], high[crossed] = -LARGEST, LARGEST
        undecided = self._undecided_gaps()
        for column, span in rules.spans.items():
            pinned, free = known[:, column], undecided[:, column]
            low[free, span], high[free, span] = -np.inf, np.inf
            low[pinned, span] = high[pinned, span] = values[pinned, span]
            if column in rules.offsets:
                unsure = pinned & ~known[:, rules.offsets[column].sources[0]] & ~self._rows.empty(column)
                low[unsure, span.start], high[unsure, span.start] = -LARGEST, LARGEST
        return Evidence(low, high)

    def _undecided_gaps(self) -> Array:
        """The cells that a rule may yet say are empty, depending on what is drawn for others."""
        undecided = np.zeros(self._known.shape, bool)
        for step in self._rules.steps:
            open_gap = undecided[:, step.sources].any(axis=1)
            if isinstance(step, Blank) and step.when.lows:
                open_gap |= ~self._known[:, step.sources[0]]
            if isinstance(step, Blank) or not step.keeps:
                undecided[:, step.target] |= open_gap & ~self._known[:, step.target]
        return undecided

    def _whole(self, index: Array, matrix: Array, way: str, *, lenient: bool) -> RuleRows:
        """Candidates for the rows at `index`, with the known cells in place and the rules applied around them.

        The `way` to meet a known result is to solve for its "finest" or "coarsest" source, or to "search". A search
        trusts only the user's cells, since what was deduced from a rounded result may be slightly off.
        """
        rows, steps = self._rules.unpack(matrix), self._rules.steps
        rows.given = known = (self._given if way == "search" else self._known)[index]
        rows.lenient = lenient
        for column, block in enumerate(self._rows.blocks):
            rows.write_block(column, block[index], known[:, column])
        if way == "search":
            search(steps, rows, known)
            return rows
        construct(steps, rows, known)
        fixed = known.copy()
        for step in reversed(steps):
            step.solve(rows, fixed, alone=False, finest=way == "finest")
        construct(steps, rows, fixed)
        return rows

    def _attempts(self, index: Array, matrix: Array, *, lenient: bool) -> Iterator[tuple[Array, RuleRows]]:
        """The candidates that each way of solving the formulas makes consistent, where no earlier way did."""
        pending = np.arange(len(index))
        ways = ["finest", "coarsest"] if self._has_ranges else ["finest"]
        for way in [*ways, "search"] if lenient else ways:
            rows = self._whole(index[pending], matrix[pending], way, lenient=lenient)
            passes = self._allows(rows)
            yield pending[passes], rows.take(passes)
            pending = pending[~passes]

    def consistent(self, index: Array, matrix: Array) -> Array:
        """Which candidates obey the rules. Row i of `matrix` is a candidate for the table's row `index[i]`.

        A rule that a row's known cells break by themselves does not count against its candidates. Known cells can
        also force a value beyond its usual range, so ranges are waived for a row with many candidates and none inside.
        """
        index, passes = np.asarray(index), np.zeros(len(index), bool)
        matrix = self.evidence.take(index).hold(matrix)  # An order can ask for a value beyond all that the model draws.
        for passed, _ in self._attempts(index, matrix, lenient=False):
            passes[passed] = True
        stuck = np.flatnonzero(((np.bincount(index) >= _MANY) & (np.bincount(index, passes) == 0))[index])
        if self._has_ranges and len(stuck):
            for passed, _ in self._attempts(index[stuck], matrix[stuck], lenient=True):
                passes[stuck[passed]] = True
        return passes

    def _best(self, matrix: Array) -> RuleRows:
        """One candidate for each row, solved in the first way that makes it consistent."""
        pending = np.arange(len(self))
        best = self._whole(pending, matrix, "finest", lenient=False)
        for lenient in (False, True) if self._has_ranges else ():
            whole = side_by_side(best.blocks, len(self))
            attempts = list(self._attempts(pending, matrix[pending], lenient=lenient))
            for passed, rows in attempts:
                whole[pending[passed]] = side_by_side(rows.blocks, len(rows))
            pending = np.delete(pending, np.concatenate([passed for passed, _ in attempts]))
            best = RuleRows.of(self._encoder.columns, whole)
        return best

    def fill(self, matrix: Array, *, seed: int) -> Any:
        """The user's table, with its empty cells and absent columns taken from one candidate for each row."""
        return self._table.filled(self._best(self.evidence.hold(matrix)), seed)
