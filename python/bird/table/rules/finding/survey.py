"""The real rows as the searches see them, and the rules accepted so far."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bird import seeds
from bird.encoded import Array
from bird.table.cells import count_people
from bird.table.columns.date import Date
from bird.table.rules.base import Derivation, Rule
from bird.table.rules.expression import quoted
from bird.table.rules.formulas import Span
from bird.table.rules.lookups import Blank
from bird.table.rules.rows import RuleRows, has_words, is_label, is_quantity, spacing

SAMPLE_ROWS = 4000
MIN_SUPPORT = 20  # Chance would have to break a rule in so many rows before its holding counts.
HUGE = 1e50  # Larger numbers are left out of sums of squares.
_EXTRA_ROWS = 32


class Survey:
    """Searches screen on `sample`, a few thousand rows in random order, and verify on all of `rows`.

    `pool` holds the sample's positions as a matrix, followed by some rows for each column that is seldom empty or
    seldom filled.
    """

    def __init__(self, rows: RuleRows, people: Array | None, min_count: int, seed: int) -> None:
        self.rows, self.people, self.min_count = rows, people, min_count
        self.columns = rows.columns
        self.names = [quoted(column.label) for column in self.columns]
        self.zones = [column.notation.zone if isinstance(column, Date) else "" for column in self.columns]
        self.random = seeds.stream(seed, "rules")
        self.rules: list[Rule] = []
        self.banned: list[set[int]] = []
        self.valued: set[int] = set()  # Columns whose value a rule writes.
        self._readers: defaultdict[int, set[int]] = defaultdict(set)
        self._spans: dict[int, Span] = {}

        self.labels = [c for c, column in enumerate(self.columns) if is_label(column)]
        self.quantities = [c for c, column in enumerate(self.columns) if is_quantity(column)]
        self.n_gaps = [np.count_nonzero(np.isnan(block[:, :1])) for block in rows.blocks]
        chosen = self.random.choice(len(rows), min(len(rows), SAMPLE_ROWS), replace=False)
        self.sample = rows.take(chosen)
        self.pooled = rows.take(pd.unique(np.concatenate([chosen, *self._unusual_rows()])))
        self.pool = np.column_stack([self.pooled[c] for c in range(len(self.columns))])
        self.n_distinct = [len(pd.unique(self.sample[c])) for c in range(len(self.columns))]

    def _unusual_rows(self) -> Iterable[Array]:
        for block, n_gaps in zip(self.rows.blocks, self.n_gaps, strict=True):
            if 0 < min(n_gaps, len(block) - n_gaps) < 0.02 * len(block):
                yield np.flatnonzero(np.isnan(block[:, 0]) == (2 * n_gaps < len(block)))[:_EXTRA_ROWS]

    def add(self, rule: Rule) -> bool:
        """Accept a rule, unless the user switched it off."""
        if not rule.declared and any(columns <= set(rule.columns) for columns in self.banned):
            return False
        self.rules.append(rule)
        if isinstance(rule, Derivation):
            if not isinstance(rule, Blank):
                self.valued.add(rule.target)
            for source in rule.sources:
                self._readers[source].add(rule.target)
        return True

    def downstream(self, column: int) -> set[int]:
        """The column and all that is derived from it. None of them can be its source."""
        found, pending = {column}, [column]
        while pending:
            new = self._readers[pending.pop()] - found
            found |= new
            pending += new
        return found

    def can_derive(self, target: int, sources: Iterable[int] = ()) -> bool:
        free = target not in self.valued and not has_words(self.columns[target])
        return free and bool(self.columns[target].fields) and self.downstream(target).isdisjoint(sources)

    def holders(self, codes: Array, rows: Array | slice = slice(None)) -> Array:
        """How many people have each code, given a code from 0 up for each of some rows."""
        return count_people(codes, codes.max(initial=-1) + 1, None if self.people is None else self.people[rows])

    def span(self, column: int) -> Span:
        if column not in self._spans:
            span = self.span_of(self.rows[column], spacing(self.columns[column]))
            low, high = sorted(self.rows.rounded(column, np.array([span.low, span.high])).tolist())
            self._spans[column] = Span(low, high, span.step) if low <= high else span
        return self._spans[column]

    def span_of(self, positions: Array, step: float | None) -> Span:
        """The range of some positions, without the ends that too few people reach. A step of None is measured."""
        filled = ~np.isnan(positions)
        values = positions[filled]
        if not len(values):
            return Span(0.0, 0.0, 0.0)
        people = None if self.people is None else self.people[filled]
        step = _common_step(values) if step is None else step
        high, low = _safe_top(values, people, self.min_count, step), -_safe_top(-values, people, self.min_count, step)
        return Span(min(low, high), max(low, high), step)


def _common_step(values: Array) -> float:
    whole = np.abs(values).max() < 2**53 and np.array_equal(values, np.rint(values))
    return float(np.gcd.reduce(np.diff(values).astype(np.int64))) if whole and len(values) > 1 else 0.0


def _safe_top(values: Array, people: Array | None, min_count: int, step: float) -> float:
    """A value that `min_count` people reach: one that they share, or else one between two real ones."""
    tops = values if people is None else pd.Series(values).groupby(people).max().to_numpy()
    rank = max(len(tops) - min_count, 0)
    top = float(np.partition(tops, rank)[rank])
    below = float(values[values < top].max(initial=-np.inf))
    sharing = np.count_nonzero(values == top) if people is None else len(np.unique(people[values == top]))
    if sharing >= min_count or below == -np.inf:
        return top
    return top - step * math.floor((top - below) / step / 2) if step else (top + below) / 2


def is_varied(positions: Array) -> bool:
    """Whether enough filled cells differ from the commonest for a rule about them not to be chance."""
    values = positions[~np.isnan(positions)]
    return len(values) > 0 and int(np.count_nonzero(values != np.median(values))) >= MIN_SUPPORT


def information(counts: Array) -> float:
    """The nats needed to tell which row has which value, given how many rows have each."""
    counts = counts[counts > 0]
    return float(-(counts * np.log(counts / counts.sum())).sum())
