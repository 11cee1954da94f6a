"""What every rule offers. A rule names its columns by index and sees their cells as positions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bird.encoded import Array
from bird.table.rules.allowed import Limits
from bird.table.rules.rows import RuleRows


@dataclass(kw_only=True)
class Rule:
    """Rows that break a plain rule are drawn again."""

    kind: ClassVar[str]

    text: str
    declared: bool = False

    @property
    def columns(self) -> list[int]:
        raise NotImplementedError

    def holds(self, rows: RuleRows) -> Array:
        """Which rows obey it."""
        raise NotImplementedError

    def narrow(self, limits: Limits) -> None:
        """Take from a condition's limits what the rule excludes. Leaving too much in is safe."""

    def ranges(self, rows: RuleRows) -> Iterator[tuple[int, Array, Array]]:
        """A column, and the lowest and highest positions that each row's other cells allow it, or NaN."""
        return iter(())


@dataclass(kw_only=True)
class Derivation(Rule):
    """A rule that holds by construction: it writes the target column from the sources.

    The target is modelled all the same if `keeps` is set, and its drawn value stands wherever the rule says nothing.
    """

    target: int
    sources: list[int]
    keeps: bool = False

    @property
    def columns(self) -> list[int]:
        return [self.target, *self.sources]

    def derive(self, rows: RuleRows) -> tuple[Array, Array | None]:
        """The target's positions, and the rows to which they apply (None for all)."""
        raise NotImplementedError

    def plausible(self, rows: RuleRows) -> Array:
        """What is left to check once the target is written."""
        return np.ones(len(rows), bool)

    def decides(self, rows: RuleRows) -> Array:
        """The rows in which the sources alone settle the target."""
        return np.full(len(rows), not self.keeps)

    def solve(self, rows: RuleRows, fixed: Array, *, alone: bool, finest: bool = True) -> None:
        """Where the target is fixed, write a source that is not, so that the rule holds, and mark it in `fixed`.

        With `alone`, do so only if the other sources are fixed, which makes the answer certain. Otherwise, `finest`
        tells whether to write the source with the finest steps or that with the coarsest.
        """
