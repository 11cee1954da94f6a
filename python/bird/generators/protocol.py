"""What BIRD asks of a generator."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, runtime_checkable
from uuid import UUID, uuid4

import numpy as np

from bird import _core
from bird.budget import Budget
from bird.encoded import Array, Evidence, State
from bird.space import Space

PINNED: float = _core.PINNED


@dataclass(frozen=True, eq=False)
class Rows:
    """Encoded rows with positive weights, and perhaps the rows to validate on."""

    values: Array
    weights: Array
    validation: Rows | None = None
    key: UUID = field(default_factory=uuid4)
    """Tells a generator whether these are the rows of its last slice, also on another process."""

    @classmethod
    def of(cls, values: Array, validation: Rows | None = None) -> Rows:
        return cls(values, np.ones(len(values)), validation)

    def __len__(self) -> int:
        return len(self.values)

    def where(self, members: Array, validation: Rows | None = None) -> Rows:
        """Some of these rows. Validation rows are dropped if there are none."""
        return Rows(self.values[members], self.weights[members], validation or None)

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return draw_by_weight(self.weights, n, rng)

    def some(self, n: int, rng: np.random.Generator) -> Array:
        """The values of up to `n` rows, drawn by weight."""
        return self.values[self.draw(min(n, len(self)), rng)]

    def at_most(self, n: int, rng: np.random.Generator) -> Rows:
        """These rows, or about `n` of them that stand for them all."""
        if len(self) <= n:
            return self
        order = rng.permutation(len(self))
        picks, counts = np.unique(draw_by_weight(self.weights[order], n, rng), return_counts=True)
        return Rows(self.values[order[picks]], counts.astype(float), self.validation)


def draw_by_weight(weights: Array, n: int, rng: np.random.Generator) -> Array:
    """`n` indices, in random order, each as often as its weight asks to within one."""
    total = np.cumsum(weights)
    picks = np.searchsorted(total[:-1], (np.arange(n) + rng.random()) * (total[-1] / max(n, 1)), "right")
    return rng.permutation(picks)


def deal(n: int, weights: Array, rng: np.random.Generator) -> list[tuple[int, Array]]:
    """Share `n` rows out among the parts of a mixture: each part that gets any, with the places of its rows."""
    chosen = draw_by_weight(weights, n, rng) if len(weights) > 1 else np.zeros(n, int)
    return [(k, mine) for k in range(len(weights)) if len(mine := np.flatnonzero(chosen == k))]


class Generator(ABC):
    """A model of encoded rows that trains in slices.

    The constructor only stores settings. BIRD copies the object for each region, and calls `start` on the copy.
    A generator must survive `pickle` between slices, to be trained on another process.
    """

    name: ClassVar[str]

    startup_seconds: ClassVar[float] = 0.0
    """What the first use in a process costs. A budget that cannot afford it leaves the generator out."""

    space: Space
    seed: int

    def start(self, space: Space, seed: int) -> None:
        """Learn the columns. All randomness in training must come from `seed`."""
        self.space, self.seed = space, seed

    @abstractmethod
    def train(self, rows: Rows, budget: Budget) -> bool:
        """Train on while `budget.left` is positive, telling `budget.spend` of the work, and be ready to sample.

        Returns whether more training on these rows would be of no use.
        """

    def refit(self, rows: Rows, budget: Budget) -> None:  # noqa: B027
        """Take in the validation rows too, which `rows` now includes, keeping the choices made on them. Optional."""

    @abstractmethod
    def sample(self, n: int, seed: int) -> Array:
        """`n` encoded rows. The same seed gives the same rows, and several threads may call this at once."""

    def row_seconds(self) -> float:
        """The work of sampling one row."""
        return 1e-6

    @abstractmethod
    def state(self) -> State:
        """All that sampling needs, as JSON values and numeric arrays, and no training row."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Take on a `state`, after `start`. It comes from a file, so raise ValueError if it makes no sense."""


@runtime_checkable
class Conditional(Protocol):
    """A generator that can sample given evidence. For the others, BIRD conditions a stand-in fitted to their rows."""

    def sample_given(self, evidence: Evidence, seed: int, effort: int = 1) -> tuple[Array, Array]:
        """One row for each row of the evidence, and the log of its weight.

        The weight's mean is the evidence's probability, and the weighted rows follow the conditional distribution.
        A known continuous cell counts as the interval of scores within `PINNED` of its own. A generator that is not
        exact may spend `effort` times the work of a row on each, to even out the weights.
        """
        ...
