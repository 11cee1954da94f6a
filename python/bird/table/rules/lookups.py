"""A column whose value, or whose being empty, is looked up from others."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bird.encoded import Array
from bird.table.rules.allowed import EMPTY, FILLED, Allowed, Limits
from bird.table.rules.base import Derivation
from bird.table.rules.rows import CombinationIndex, RuleRows, stand_in_code
from bird.table.stored import require

MAX_VARIANTS = 4


@dataclass(kw_only=True)
class Lookup(Derivation):
    """A list of entries: one list of `keys` for each source, and their `values`.

    A key with several values gives the one nearest to the drawn value. A key that is not listed leaves the drawn
    value alone if it has a gap or a stand-in, and is otherwise refused if the list is `closed`. Only a list that
    matches one column's values one to one is not kept in the model: elsewhere, the target helps to model other columns.
    """

    kind = "lookup"

    keys: list[list[float]]
    values: list[float]
    closed: bool
    stand_ins: list[float | None]

    def __post_init__(self) -> None:
        require(len(self.sources) == len(self.keys) == len(self.stand_ins) > 0, "a lookup's columns")
        require(self.values and all(len(keys) == len(self.values) for keys in self.keys), "a lookup's entries")
        require(np.bincount(self._index.codes).max() <= MAX_VARIANTS, "a lookup's entries")

    @cached_property
    def _index(self) -> CombinationIndex:
        return CombinationIndex([np.array(keys) for keys in self.keys])

    @cached_property
    def _variants(self) -> Array:
        """Each key's values in a row, padded with its first."""
        codes, values = self._index.codes, np.array(self.values)
        table = np.repeat(values[self._index.first, None], np.bincount(codes).max(), axis=1)
        order = np.argsort(codes, kind="stable")
        table[codes[order], np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])] = values[order]
        return table

    def _find(self, rows: RuleRows) -> Array:
        return rows.find(self._index, self.sources)

    def derive(self, rows: RuleRows) -> tuple[Array, Array | None]:
        found = self._find(rows)
        if not self.keeps:
            return np.where(np.isnan(rows[self.sources[0]]), np.nan, self._variants[found, 0]), None
        options, drawn = self._variants[found], rows[self.target]
        nearest = np.abs(options - drawn[:, None]).argmin(axis=1)
        return options[np.arange(len(rows)), nearest], (found >= 0) & ~np.isnan(drawn)

    def holds(self, rows: RuleRows) -> Array:
        found, actual = self._find(rows), rows[self.target]
        return self._excused(
            rows, (found < 0) | np.isnan(actual) | (self._variants[found] == actual[:, None]).any(axis=1)
        )

    def plausible(self, rows: RuleRows) -> Array:
        if not self.closed:
            return np.ones(len(rows), bool)
        passes = (self._find(rows) >= 0) | np.isnan(rows[self.target]) | ~rows.drawn(self.sources)
        for source in self.sources:
            passes |= np.isnan(rows[source]) | (rows[source] == stand_in_code(rows.columns[source]))
        return self._excused(rows, passes)

    def _excused(self, rows: RuleRows, passes: Array) -> Array:
        """Those that pass, and those whose given cells agree with no entry, and so break the rule by themselves."""
        if rows.given is not None and not passes.all():
            passes[~passes] = self._entries(rows.take(~passes), rows.given[~passes])[1] == 0
        return passes

    def _entries(self, rows: RuleRows, known: Array) -> tuple[Array, Array]:
        """For each row, the first entry that agrees with its known cells, and how many do."""
        cells, columns = np.array([self.values, *self.keys]), np.array(self.columns)
        first, counts = np.zeros(len(rows), int), np.full(len(rows), len(self.values))
        patterns = CombinationIndex(list(known[:, columns].T))
        for k, pattern in enumerate(known[patterns.first][:, columns]):
            if pattern.any():
                listed, mine = CombinationIndex(list(cells[pattern])), patterns.codes == k
                found = listed.find([rows[column][mine] for column in columns[pattern].tolist()])
                first[mine], counts[mine] = listed.first[found], np.bincount(listed.codes)[found] * (found >= 0)
        return first, counts

    def solve(self, rows: RuleRows, fixed: Array, *, alone: bool, finest: bool = True) -> None:
        """A value that only one entry has gives its key, unless other keys are common."""
        pending = fixed[:, self.target] & ~fixed[:, self.sources].all(axis=1)
        if not (self.closed and pending.any()):
            return
        first, counts = self._entries(rows, fixed)
        for source, keys in zip(self.sources, self.keys, strict=True):
            chosen = pending & (counts == 1) & ~fixed[:, source]
            rows.write(source, np.array(keys)[first], chosen)
            fixed[:, source] |= chosen

    def narrow(self, limits: Limits) -> None:
        keys, values = np.array(self.keys), np.array(self.values)
        wanted = limits[self.target]
        if not self.keeps:
            source = self.sources[0]
            limits[source] &= Allowed.among(np.append(keys[0, wanted.contains(values)], [np.nan] * wanted.gap))
            return
        # What passes without an entry: a gap, a stand-in and, unless the list is closed, any other key.
        unlisted = [
            limits[source] & (Allowed.among(np.array([code, None], float)) if self.closed else ~Allowed.among(listed))
            for source, code, listed in zip(self.sources, self.stand_ins, keys, strict=True)
        ]
        if not wanted.gap and (self.closed or len(keys) == 1):
            inside = np.all([limits[s].contains(listed) for s, listed in zip(self.sources, keys, strict=True)], axis=0)
            inside &= wanted.contains(values)
            for index, source in enumerate(self.sources):
                if not any(unlisted[:index] + unlisted[index + 1 :]):
                    limits[source] &= Allowed.among(keys[index, inside]) | unlisted[index]


@dataclass(kw_only=True)
class Blank(Derivation):
    """The target is empty exactly when the source holds something in `when`."""

    kind = "gaps"

    when: Allowed

    def __post_init__(self) -> None:
        require(len(self.sources) == 1 and self.keeps, "a rule on gaps")

    def derive(self, rows: RuleRows) -> tuple[Array, Array | None]:
        return np.full(len(rows), np.nan), self.decides(rows)

    def decides(self, rows: RuleRows) -> Array:
        return self.when.contains(rows[self.sources[0]])

    def holds(self, rows: RuleRows) -> Array:
        return np.isnan(rows[self.target]) == self.decides(rows)

    def plausible(self, rows: RuleRows) -> Array:
        return self.holds(rows) | ~rows.drawn(self.columns)

    def solve(self, rows: RuleRows, fixed: Array, *, alone: bool, finest: bool = True) -> None:
        """Of two columns that are never both filled, a filled one settles the other."""
        if self.when == FILLED:
            chosen = fixed[:, self.target] & ~rows.empty(self.target) & ~fixed[:, self.sources[0]]
            rows.write(self.sources[0], np.full(len(rows), np.nan), chosen)
            fixed[:, self.sources[0]] |= chosen

    def narrow(self, limits: Limits) -> None:
        source = self.sources[0]
        if not limits[self.target].gap:
            limits[source] &= ~self.when
        if not limits[self.target].lows:
            limits[source] &= self.when
        if not limits[source] & self.when:
            limits[self.target] &= FILLED
        if not limits[source] & ~self.when:
            limits[self.target] &= EMPTY
