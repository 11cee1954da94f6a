"""Drawing exactly the rows that were asked for, a page at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from bird.encoded import Array
from bird.mixture.mixture import Mixture
from bird.model.source import PAGE_ROWS, Source
from bird.seeds import derive, stream
from bird.table.schema import Schema

# A model carries the sampling error of its table, and an independent draw of that size would double it. So draws
# of up to twice a small table's size are balanced.
BALANCED_TABLE_ROWS = 16_000


class Drawing:
    """One request for rows. Each page is a function of its index, so pages can be drawn anywhere, in any order."""

    def __init__(
        self,
        schema: Schema,
        mixture: Mixture | None,
        n_real: int,
        n: int,
        where: Any,
        shares: Mapping[Any, Any] | None,
        seed: int,
    ) -> None:
        if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 0:
            raise ValueError(f"the number of rows is {n!r}; give a whole number, 0 or more")
        self.n, self.seed = int(n), seed
        self.n_pages = max(-(-self.n // PAGE_ROWS), 1)
        self._is_balanced = bool(mixture and mixture.balances_draws) and n / 2 <= n_real <= BALANCED_TABLE_ROWS
        classes = _classes(where, shares)
        self._totals = _apportion(np.array([share for _, share in classes]), self.n)
        self._sources = [
            Source(schema, mixture, condition, total, derive(seed, k))
            for k, ((condition, _), total) in enumerate(zip(classes, self._totals.tolist(), strict=True))
        ]

    def page(self, index: int) -> Array:
        counts = self._counts_before((index + 1) * PAGE_ROWS) - self._counts_before(index * PAGE_ROWS)
        parts = [
            source.take(counts[k], derive(self.seed, index, k), is_balanced=self._is_balanced)
            for k, source in enumerate(self._sources)
        ]
        return parts[0] if len(parts) == 1 else stream(self.seed, "order", index).permutation(np.concatenate(parts))

    def _counts_before(self, row: int) -> Array:
        """How many of the first rows each class has. Each takes its part of what is left, so no count ever falls."""
        counts, row, left = [], min(row, self.n), self.n
        for total in self._totals.tolist():
            counts.append(row * total // max(left, 1))
            row, left = row - counts[-1], left - total
        return np.array(counts)


def _classes(where: Any, shares: Mapping[Any, Any] | None) -> list[tuple[Any, float]]:
    """The condition and share of each class that is asked for."""
    if not shares:
        return [(where, 1.0)]
    if not isinstance(shares, Mapping) or len(shares) != 1 or not isinstance(next(iter(shares.values())), Mapping):
        raise ValueError(f"shares is {shares!r}; give one column and its classes, as in {{'y': {{0: 0.5, 1: 0.5}}}}")
    ((column, parts),) = shares.items()
    are_numbers = all(isinstance(share, Real) and float(share) >= 0 for share in parts.values())
    if not are_numbers or abs(sum(parts.values()) - 1) > 1e-6:
        raise ValueError(f"the shares of {column!r} are {list(parts.values())}; give numbers that add up to 1")
    parts = {None if value == "" else value: share for value, share in parts.items()}
    if not where or isinstance(where, Mapping):
        if column in (where or {}):
            raise ValueError(f"{column!r} is in both `where` and `shares`; keep it in one")
        return [({**(where or {}), column: value}, share) for value, share in parts.items() if share]
    texts = list(where) if isinstance(where, Iterable) and not isinstance(where, str) else [where]
    tests = {value: " is empty" if value is None else f"=={value}" for value in parts}
    return [([*texts, f"{column}{tests[value]}"], share) for value, share in parts.items() if share]


def _apportion(shares: Array, n: int) -> Array:
    return np.diff(np.rint(np.cumsum(shares) / shares.sum() * n).astype(np.int64), prepend=0)
