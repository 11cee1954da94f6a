"""Drawing exactly the rows that were asked for, a page at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from bird import _core
from bird.encoded import Array, Condition
from bird.generators import Conditional
from bird.mixture.boxes import Boxes, marginal_masses
from bird.mixture.conditioning import BLOCK_CELLS, Conditioned
from bird.mixture.mixture import Mixture
from bird.model.aiming import Aim
from bird.model.mending import Mend
from bird.model.solving import solutions
from bird.seeds import derive, stream
from bird.space import Space
from bird.table.schema import Schema

PAGE_ROWS = 65_536
FIRST_BLOCK = 2048
# Drawing stops with an error once this many proposals have given under one row in as many as `RAREST`.
PATIENCE = 300_000
RAREST = 20_000
LOOSE = 0.6
# A model carries the sampling error of its table, and an independent draw of that size would double it. So draws
# of up to twice a small table's size are balanced, with as many halvings as this much work allows.
BALANCED_TABLE_ROWS = 16_000
BALANCING_SECONDS = 0.8
THINNING_SECONDS = 2e-6
MAX_HALVINGS = 4


class Source:
    """An endless supply of rows that obey the rules and meet one condition."""

    def __init__(self, schema: Schema, mixture: Mixture | None, where: Any, n: int, seed: int) -> None:
        self._condition = schema.condition(where) if where else None
        self._accept = partial(schema.accept, condition=self._condition)
        self._aim: Callable[[Array], Array] = np.asarray
        self._mend = Mend(schema.rules, mixture.space) if mixture else None
        self._propose: Callable[[int, int], Array] = mixture.propose if mixture else _no_fields
        self._rate = mixture.acceptance if mixture else 1.0
        self._mixture = mixture
        self._n_fields = len(schema.fields)
        if mixture and self._condition:
            joints = solutions(schema.rules, mixture.space, self._condition)
            self._aim = aim = Aim(schema.rules, mixture.space, self._condition, joints)
            bounds = self._bounds(schema, mixture.space, aim.widened(self._condition.bounds))
            # A condition that bounds no field can still be leant towards, but is not worth a stand-in.
            if not (bounds or joints or all(isinstance(part.generator, Conditional) for part in mixture.components)):
                return
            boxes = Boxes(mixture.space, bounds, list(joints.values()))
            conditioned = Conditioned(mixture, boxes, self._would_pass, n, derive(seed, "pilot"))
            if conditioned.rate == 0:
                raise self._refusal()
            self._propose, self._rate = conditioned.propose, conditioned.rate

    def take(self, n: int, seed: int, *, is_balanced: bool) -> Array:
        """`n` rows. Balanced ones are picked from a few times as many, so that the draw adds little noise."""
        if not (is_balanced and self._mixture and n > 1):
            return self._draw(n, seed)
        row_seconds = THINNING_SECONDS + self._mixture.row_seconds() / self._rate
        n_halvings = int(np.clip(np.log2(BALANCING_SECONDS / (n * row_seconds)), 0, MAX_HALVINGS))
        # A slow condition gets fewer, so that it costs at most about twice what a plain draw of this size may.
        affordable = MAX_HALVINGS + 1 + np.log2(self._rate / self._mixture.acceptance)
        n_halvings = min(n_halvings, int(max(affordable, 0)))
        rows = self._draw(n << n_halvings, seed)
        return (
            rows[_core.thin(self._mixture.space.bins(rows), n_halvings, derive(seed, "thin"))] if n_halvings else rows
        )

    def _draw(self, n: int, seed: int) -> Array:
        """Blocks start small and grow, so that a few rows cost little.

        Without a condition they do not depend on `n`, so a larger draw begins with the rows of a smaller one.
        """
        blocks, n_kept, n_tried = [np.empty((0, self._n_fields))], 0, 0
        while n_kept < n:
            wanted = (n if self._condition else PAGE_ROWS) - n_kept
            enough = int(1.02 * wanted / (n_kept / n_tried if n_kept else self._rate))
            size = max(min(2 * n_tried, enough, BLOCK_CELLS // (self._n_fields + 1)), FIRST_BLOCK)
            rows = self._repaired(self._propose(size, derive(seed, len(blocks))), derive(seed, len(blocks)))
            passes = self._accept(rows, seed=derive(seed, len(blocks)))
            blocks.append(rows if passes.all() else rows[passes])
            n_kept, n_tried = n_kept + len(blocks[-1]), n_tried + size
            if n_tried > PATIENCE and n_kept * RAREST < n_tried:
                raise self._refusal()
        return np.concatenate(blocks)[:n]

    def _bounds(self, schema: Schema, space: Space, wanted: Condition) -> Condition:
        """The bounds to draw within. One that only a rule implies, and most rows meet, is left to the final check."""
        bounds = {j: space.within_range(j, parts) for j, parts in wanted.items()}
        if not (self._condition and all(bounds.values())):
            raise self._refusal()
        spans = [schema.rules.spans[column] for column in self._condition.limits if column in schema.rules.spans]
        asked = {j for span in spans for j in range(span.start, span.stop)}
        return {j: parts for j, parts in bounds.items() if j in asked or marginal_masses(space, j, parts).sum() < LOOSE}

    def _repaired(self, rows: Array, seed: int) -> Array:
        return self._aim(self._mend(rows, seed) if self._mend else rows)

    def _would_pass(self, rows: Array) -> Array:
        return self._accept(self._repaired(rows, 0))

    def _refusal(self) -> ValueError:
        if self._condition is None:
            return ValueError("almost no generated row obeys the rules; switch off or loosen one of them")
        return ValueError(f"no row can meet the condition {self._condition}: the model gives it almost no chance")


def _no_fields(n: int, seed: int) -> Array:
    return np.empty((n, 0))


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
    if not all(share >= 0 for share in parts.values()) or abs(sum(parts.values()) - 1) > 1e-6:
        raise ValueError(f"the shares of {column!r} are {list(parts.values())}; give shares that add up to 1")
    parts = {None if value == "" else value: share for value, share in parts.items()}
    if not where or isinstance(where, Mapping):
        if column in (where or {}):
            raise ValueError(f"{column!r} is in both `where` and `shares`; keep it in one")
        return [({**(where or {}), column: value}, share) for value, share in parts.items() if share]
    texts = [where] if isinstance(where, str) else list(where)
    tests = {value: " is empty" if value is None else f"={value}" for value in parts}
    return [([*texts, f"{column}{tests[value]}"], share) for value, share in parts.items() if share]


def _apportion(shares: Array, n: int) -> Array:
    return np.diff(np.rint(np.cumsum(shares) / shares.sum() * n).astype(np.int64), prepend=0)
