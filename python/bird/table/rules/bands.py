"""A label that tells in which band a number lies, or that names a part of a date."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bird.encoded import Array
from bird.table.rules.allowed import EMPTY, Allowed, Limits
from bird.table.rules.base import Derivation
from bird.table.rules.expression import Expression
from bird.table.rules.rows import RuleRows
from bird.table.stored import require


@dataclass(kw_only=True)
class Bands(Derivation):
    """`edges` cut the `key` into bands, and each starts one. `values` has each band's target, or None for any.

    The target stays in the model, where it helps with other columns, and a gap in it or in the key is left alone.
    """

    kind = "bands"

    key: Expression
    edges: list[float]
    values: list[float | None]

    def __post_init__(self) -> None:
        require(self.keeps and len(self.sources) == 1 and self.key.columns == self.sources, "a band's columns")
        require(self.edges == sorted(self.edges) and len(self.values) == len(self.edges) + 1, "a list of bands")

    def _results(self, rows: RuleRows) -> Array:
        keys = self.key.evaluate(rows)
        return np.array(self.values, float)[np.searchsorted(self.edges, keys, side="right")] + keys * 0

    def derive(self, rows: RuleRows) -> tuple[Array, Array | None]:
        results = self._results(rows)
        return results, ~np.isnan(results + rows[self.target])

    def decides(self, rows: RuleRows) -> Array:
        return ~np.isnan(self._results(rows))

    def holds(self, rows: RuleRows) -> Array:
        return ~(np.abs(self._results(rows) - rows[self.target]) > 0)

    def narrow(self, limits: Limits) -> None:
        wanted, values = limits[self.target], np.array(self.values, float)
        if self.key.operation == "column" and not wanted.gap:
            fits = wanted.contains(values) | np.isnan(values)
            lows, highs = np.append(-np.inf, self.edges), np.append(np.nextafter(self.edges, -np.inf), np.inf)
            limits[self.sources[0]] &= Allowed.union(zip(lows[fits], highs[fits], strict=True)) | EMPTY
