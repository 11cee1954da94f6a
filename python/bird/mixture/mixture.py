"""A fitted mixture: generators, their weights, and perhaps a critic."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field

import numpy as np

from bird.encoded import Array, Evidence, State
from bird.generators import Conditional, Generator
from bird.generators.protocol import deal
from bird.generators.stand_in import stand_in
from bird.mixture.arm import Arm, checked_sample
from bird.mixture.critic import Critic
from bird.mixture.islands import Islands
from bird.seeds import derive, stream
from bird.space import Space


@dataclass
class Component:
    generator: Generator
    weight: float
    region: str
    _stand_in: Conditional | None = field(default=None, repr=False)

    def conditional(self) -> Conditional:
        if isinstance(self.generator, Conditional):
            return self.generator
        if self._stand_in is None:
            self._stand_in = stand_in(self.generator.space, lambda n, seed: checked_sample(self.generator, n, seed))
        return self._stand_in

    def state(self) -> State:
        generator = self.generator
        try:
            state = generator.state()
        except NotImplementedError:
            generator = stand_in(generator.space, lambda n, seed: checked_sample(self.generator, n, seed))
            state = generator.state()
        return {"generator": generator.name, "weight": self.weight, "region": self.region, "state": state}


@dataclass
class Mixture:
    space: Space
    components: list[Component]
    critic: Critic | None = None
    islands: Islands | None = None
    balances_draws: bool = False

    @classmethod
    def of(cls, arms: Sequence[Arm], weights: Iterable[float] = (1.0,)) -> Mixture:
        pairs = zip(arms, weights, strict=True)
        return cls(arms[0].generator.space, [Component(a.generator, float(w), a.region) for a, w in pairs if w > 0])

    @property
    def weights(self) -> Array:
        weights = np.array([component.weight for component in self.components])
        return weights / weights.sum()

    @property
    def acceptance(self) -> float:
        return (self.critic.acceptance if self.critic else 1.0) * (self.islands.acceptance if self.islands else 1.0)

    def sample(self, n: int, seed: int) -> Array:
        """`n` rows from the generators, before the critic."""
        if len(self.components) == 1:
            return checked_sample(self.components[0].generator, n, seed)
        rows = np.empty((n, len(self.space)))
        for k, mine in deal(n, self.weights, stream(seed, "components")):
            rows[mine] = checked_sample(self.components[k].generator, len(mine), derive(seed, k))
        return rows

    def propose(self, n: int, seed: int) -> Array:
        """Those of `n` rows that the critic and the islands keep."""
        rows = self.sample(n, seed)
        if self.critic:
            rows = rows[stream(seed, "critic").random(n) < self.critic.chances(self.space.bins(rows))]
        if self.islands:
            rows, chances = self.islands.land(self.space, rows)
            rows = rows[stream(seed, "islands").random(len(rows)) < chances]
        return rows

    def sample_given(self, evidence: Evidence, chosen: Array, seed: int, effort: int = 1) -> tuple[Array, Array]:
        """A row from the chosen component for each row of evidence, and its log weight.

        The weight is the component's, times its probability of the evidence, times the critic's chance.
        """
        rows, log_weights = np.empty(evidence.low.shape), np.log(self.weights)[chosen]
        for k in np.unique(chosen).tolist():
            mine = np.flatnonzero(chosen == k)
            part = evidence if len(mine) == len(chosen) else evidence.take(mine)
            rows[mine], log_probabilities = self.components[k].conditional().sample_given(part, derive(seed, k), effort)
            log_weights[mine] += log_probabilities
        if self.critic:
            log_weights += np.log(self.critic.chances(self.space.bins(rows)) + 1e-30)
        if self.islands:
            rows, chances = self.islands.land(self.space, rows, evidence)
            log_weights += np.log(chances)
        return rows, log_weights

    def row_seconds(self) -> float:
        return float(self.weights @ [component.generator.row_seconds() for component in self.components])

    def state(self) -> State:
        return {
            "space": self.space.axes,
            "components": [component.state() for component in self.components],
            "critic": self.critic and asdict(self.critic),
            "islands": self.islands and asdict(self.islands),
            "balances_draws": self.balances_draws,
        }

    @classmethod
    def restore(cls, state: State, create: Callable[[str], Generator]) -> Mixture:
        space, components = Space(state["space"]), []
        for saved in state["components"]:
            generator = create(saved["generator"])
            generator.start(space, 0)
            generator.restore(saved["state"])
            components.append(Component(generator, float(saved["weight"]), str(saved["region"])))
        if not components or not all(0 < component.weight <= 1 for component in components):
            raise ValueError("the mixture's weights are out of range")
        critic = Critic(**state["critic"]) if state["critic"] else None
        if critic and not (critic.offsets.shape == (len(space), 256) and 0.01 < critic.acceptance <= 1):
            raise ValueError("the critic does not fit the columns")
        islands = Islands(**state["islands"]) if state["islands"] else None
        if islands and not islands.fits(space):
            raise ValueError("the islands do not fit the columns")
        return cls(space, components, critic, islands, bool(state["balances_draws"]))
