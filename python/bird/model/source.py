"""Proposing rows, and keeping those that obey the rules and meet a condition."""

from __future__ import annotations

import itertools
from collections.abc import Callable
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
from bird.seeds import derive
from bird.space import Space
from bird.table.conditions import Where
from bird.table.rules.ruleset import RuleSet
from bird.table.schema import Schema

PAGE_ROWS = 65_536
FIRST_BLOCK = 2048
# Drawing stops with an error once this many proposals have given under one row in as many as `RAREST`.
PATIENCE = 300_000
RAREST = 20_000
# A bound that only a rule implies is not drawn within if this share of the rows meets it.
LOOSE = 0.6
# A balanced draw has as many halvings as this much work allows.
BALANCING_SECONDS = 0.8
THINNING_SECONDS = 2e-6
MAX_HALVINGS = 4


class Source:
    """An endless supply of rows that obey the rules and meet one condition."""

    def __init__(self, schema: Schema, mixture: Mixture | None, where: Any, n: int, seed: int) -> None:
        self._condition = schema.condition(where) if where else None
        self._accept = partial(schema.accept, condition=self._condition)
        self._aim: Aim | None = None
        self._mend = Mend(schema.rules, mixture.space) if mixture else None
        self._propose: Callable[[int, int], Array] = mixture.propose if mixture else _no_fields
        self._rate = mixture.acceptance if mixture else 1.0
        self._mixture = mixture
        self._n_fields = len(schema.fields)
        if mixture and self._condition:
            self._lean_towards(self._condition, schema.rules, mixture, n, seed)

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
        if n_halvings == 0:
            return rows
        return rows[_core.thin(self._mixture.space.bins(rows), n_halvings, derive(seed, "thin"))]

    def _draw(self, n: int, seed: int) -> Array:
        """Blocks start small and grow, so that a few rows cost little.

        Without a condition they do not depend on `n`, so a larger draw begins with the rows of a smaller one.
        """
        result, n_kept, n_tried = np.empty((n, self._n_fields)), 0, 0
        seeds = (derive(seed, block) for block in itertools.count(1))
        while n_kept < n:
            wanted = (n if self._condition else PAGE_ROWS) - n_kept
            enough = int(1.02 * wanted / (n_kept / n_tried if n_kept else self._rate))
            size = max(min(2 * n_tried, enough, BLOCK_CELLS // (self._n_fields + 1)), FIRST_BLOCK)
            block_seed = next(seeds)
            rows = self._repaired(self._propose(size, block_seed), block_seed)
            kept = np.flatnonzero(self._accept(rows, seed=block_seed))
            room = result[n_kept : n_kept + len(kept)]
            np.take(rows, kept[: len(room)], axis=0, out=room, mode="clip")  # the default mode makes a copy first
            n_kept, n_tried = n_kept + len(kept), n_tried + size
            if n_tried > PATIENCE and n_kept * RAREST < n_tried:
                raise self._refusal()
        return result

    def _lean_towards(self, condition: Where, rules: RuleSet, mixture: Mixture, n: int, seed: int) -> None:
        """Propose rows that are likely to meet the condition."""
        joints = solutions(rules, mixture.space, condition)
        self._aim = Aim(rules, mixture.space, condition, joints)
        bounds = {j: mixture.space.within_range(j, parts) for j, parts in self._aim.widened(condition.bounds).items()}
        if not all(bounds.values()):
            raise self._refusal()
        bounds = _without_loose(bounds, condition, rules, mixture.space)
        # A condition that bounds no field can still be leant towards, but is not worth a stand-in.
        if bounds or joints or all(isinstance(part.generator, Conditional) for part in mixture.components):
            boxes = Boxes(mixture.space, bounds, list(joints.values()))
            conditioned = Conditioned(mixture, boxes, self._would_pass, n, derive(seed, "pilot"))
            if conditioned.rate == 0:
                raise self._refusal()
            self._propose, self._rate = conditioned.propose, conditioned.rate

    def _repaired(self, rows: Array, seed: int) -> Array:
        """Changes `rows`."""
        if self._mend:
            self._mend(rows, seed)
        if self._aim:
            self._aim(rows)
        return rows

    def _would_pass(self, rows: Array) -> Array:
        return self._accept(self._repaired(rows.copy(), 0))

    def _refusal(self) -> ValueError:
        if self._condition is None:
            return ValueError("almost no generated row obeys the rules; switch off or loosen one of them")
        return ValueError(f"no row can meet the condition {self._condition}: the model gives it almost no chance")


def _without_loose(bounds: Condition, condition: Where, rules: RuleSet, space: Space) -> Condition:
    """A bound that only a rule implies, and most rows meet, is left to the final check."""
    spans = [rules.spans[column] for column in condition.limits if column in rules.spans]
    asked = {j for span in spans for j in range(span.start, span.stop)}
    return {j: parts for j, parts in bounds.items() if j in asked or marginal_masses(space, j, parts).sum() < LOOSE}


def _no_fields(n: int, seed: int) -> Array:
    return np.empty((n, 0))
