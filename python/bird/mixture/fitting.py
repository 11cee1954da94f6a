"""The BIRD algorithm from end to end. `docs/architecture.md` gives the reasons for each step."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from bird.budget import Budget
from bird.encoded import Array, State
from bird.generators import Generator, Rows
from bird.mixture.arm import WHOLE, Arm
from bird.mixture.clustering import cluster
from bird.mixture.critic import fit_critic
from bird.mixture.em import LEAST_ROWS, Clusters
from bird.mixture.executor import Executor
from bird.mixture.islands import find_islands
from bird.mixture.joining import join
from bird.mixture.mixture import Mixture
from bird.mixture.race import Race
from bird.mixture.recipe import Recipe
from bird.mixture.refining import run_em, train_leaders
from bird.mixture.reward import Reward, TrainingReward, ValidationReward
from bird.seeds import derive, stream
from bird.space import Space

VALIDATION_SHARE = 0.15
MAX_VALIDATION_ROWS = 5000
LEAST_VALIDATION_ROWS = 5
# Of the budget: what clusters get before they have shown that they pay, and what the last steps keep.
TRIAL_SHARE = 0.08
CRITIC_SHARE = 0.17
REFIT_SHARE = 0.08
# On a small table a win within the noise is more likely luck, and a weaker member would dilute the mixture. So all but
# the first generator on the whole table lose this many times the reward's noise.
HANDICAP = 4
LEAST_SECONDS_FOR_CLUSTERS = 4
# Above this many rows, the validation rows would add little.
MAX_REFIT_ROWS = 50_000
# Among fewer, a critic finds little but the people themselves.
CRITIC_PEOPLE = 300


def empty_history() -> State:
    return {"clusters": [], "races": [], "em_weights": [], "components": [], "failures": [], "seconds": {}}


@dataclass
class Fit:
    """One run. The steps share its fields, and `history` tells afterwards what each did."""

    space: Space
    rows: Rows
    generators: Sequence[Generator]
    recipe: Recipe
    budget: Budget
    seed: int
    n_clusters: int | None = None
    labels: Array | None = None
    people: Array | None = None
    executor: Executor = field(default_factory=Executor)
    on_stage: Callable[[str], None] = lambda stage: None

    def run(self) -> Mixture:
        self.history: State = empty_history()
        self._arms: list[Arm] = []
        self._split()
        with self._stage("clustering"):
            labels = self._cluster()
        with self._stage("racing"):
            whole, clusters = self._race(labels)
        with self._stage("refining"):
            candidates = self._refine(whole, clusters, labels)
        with self._stage("weighing"):
            mixture = self._weigh(candidates, whole)
        with self._stage("refitting"):
            self._refit(mixture)
        if self._has_critic:
            with self._stage("criticising"):
                mixture.critic = fit_critic(self.space, self.rows, self._places, mixture, self.budget, self.seed)
        if self._has_islands and not (self.budget.wall and self.budget.left <= 0):
            with self._stage("weighing"):
                mixture.islands = find_islands(
                    self.space, self.rows, self.people, mixture.propose, self.budget, self.seed
                )
        mixture.balances_draws = self.recipe.balanced_draws and not self._is_alone
        self._record(mixture, clusters)
        return mixture

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        self.on_stage(name)
        start = time.perf_counter()
        yield
        self.history["seconds"][name] = self.history["seconds"].get(name, 0) + time.perf_counter() - start

    def _split(self) -> None:
        """Set validation rows aside, keeping each person on one side."""
        n = len(self.rows)
        people = np.arange(n) if self.people is None else np.unique(self.people, return_inverse=True)[1]
        self._places = stream(self.seed, "validation").permutation(people.max() + 1)[people] / (people.max() + 1)
        self._is_unseen = self._places < min(VALIDATION_SHARE, MAX_VALIDATION_ROWS / n)
        if not self.recipe.validate or min(self._is_unseen.sum(), np.sum(~self._is_unseen)) < LEAST_VALIDATION_ROWS:
            self._is_unseen[:] = False
        self._training = self._region(np.ones(n, bool))
        self._is_alone = len(self.generators) == 1 and self.n_clusters == 1
        self._has_critic = self.recipe.critic and not self._is_alone and people.max() + 1 >= CRITIC_PEOPLE
        self._has_islands = self.recipe.islands and not self._is_alone
        self._will_refit = self._training.validation is not None and n <= MAX_REFIT_ROWS
        self._reserve = self.budget.left * (0.04 + CRITIC_SHARE * self._has_critic + REFIT_SHARE * self._will_refit)

    def _region(self, members: Array) -> Rows:
        return self.rows.where(members & ~self._is_unseen, self.rows.where(members & self._is_unseen))

    def _cluster(self) -> Array:
        """A label for each row. Clusters too small to model join the largest."""
        labels = self.labels
        if labels is None:
            most = min(self.n_clusters or self.recipe.max_clusters, len(self.rows) // (2 * LEAST_ROWS))
            is_optional = self.recipe.whole_table and self.n_clusters is None
            if most < 2 or (is_optional and self.budget.left < LEAST_SECONDS_FOR_CLUSTERS):
                return np.zeros(len(self.rows), int)
            sizes = range(most if self.n_clusters else 2, most + 1)
            labels = cluster(self.space.embed(self.rows.values), self.recipe.embedding, sizes, self.seed)
            self.budget.spend(0.04 + 3e-8 * self.rows.values.size)
        counts = np.bincount(labels, ~self._is_unseen)
        return np.unique(np.where(counts[labels] >= LEAST_ROWS, labels, counts.argmax()), return_inverse=True)[1]

    def _race(self, labels: Array) -> tuple[Race | None, Clusters | None]:
        n_clusters = labels.max() + 1
        whole, available = None, self.budget.left - self._reserve
        seconds = self.recipe.race_share * available
        if self.recipe.whole_table or n_clusters == 1:
            race = self._entry(WHOLE, self._training, 8000)
            (whole,) = self.executor.run([race.run], np.ones(1), self.budget.part(seconds, horizon=available))
            self._note(whole)
            seconds = available = TRIAL_SHARE * available
        if n_clusters == 1 or (whole and self.budget.left - self._reserve < 2 * seconds):
            return whole, None
        races = [self._entry(f"cluster {k + 1}", self._region(labels == k), 600) for k in range(n_clusters)]
        shares = np.bincount(labels, self.rows.weights) / self.rows.weights.sum()
        races = self.executor.run([r.run for r in races], np.sqrt(shares), self.budget.part(seconds, horizon=available))
        for race in races:
            self._note(race)
        if not all(race.finishers() for race in races):
            return whole, None
        return whole, Clusters([race.finishers()[0] for race in races], shares, self.space, self.recipe, self.seed)

    def _entry(self, region: str, rows: Rows, n_judged: int) -> Race:
        """The race of one region, ready to run."""
        rule, entrants, seed = self.recipe.bandit, list(enumerate(self.generators)), derive(self.seed, region)
        if rule in ("random", "shared"):
            entrants = [entrants[stream(seed if rule == "random" else self.seed, "entrant").integers(len(entrants))]]
        arms = [Arm(generator, region, self.space, derive(self.seed, k)) for k, generator in entrants]
        if region != WHOLE:
            rows = rows.at_most(max(round(self.recipe.race_rows * len(rows)), 2 * LEAST_ROWS), stream(seed, "rows"))
        return Race(arms, rows, self._reward(rows, n_judged, seed), rule, max(self.recipe.n_pulls, 2 * len(arms)))

    def _reward(self, rows: Rows, n_judged: int, seed: int) -> Reward:
        if rows.validation is None or len(rows.validation) < LEAST_VALIDATION_ROWS:
            return TrainingReward(self.space, rows, seed)
        n_affordable = int(max(4e4 * self.budget.seconds / (30 + len(self.space)), 300))
        return ValidationReward(self.space, rows, min(n_judged, n_affordable), seed)

    def _note(self, race: Race) -> None:
        self._arms += race.arms
        winners = [arm.name for arm in race.finishers()]
        rewards = {arm.name: arm.rewards for arm in race.arms}
        self.history["races"].append(
            {"region": race.arms[0].region, "winner": (winners or ["none"])[0], "rewards": rewards}
        )

    def _refine(self, whole: Race | None, clusters: Clusters | None, labels: Array) -> list[tuple[Mixture, float]]:
        """Train on, and return the candidates with their rewards."""
        candidates = []
        whole = whole if whole and whole.finishers() else None
        handicap = HANDICAP * whole.reward.noise if whole else 0.0
        if clusters:
            seconds = (self.budget.left - self._reserve) * (TRIAL_SHARE * self.recipe.n_rounds / 2 if whole else 1)
            budget = self.budget.part(seconds, horizon=seconds)
            reward = run_em(clusters, self._training, labels[~self._is_unseen], whole, budget, self.executor)
            self._arms += [arm for arm in clusters.arms if arm not in self._arms]
            if reward is not None:
                candidates.append((Mixture.of(clusters.arms, clusters.weights), reward - handicap))
        if whole is None:
            return candidates
        if self.recipe.weights == "mix-ucb":
            for k, arm in enumerate(arms := whole.finishers()):
                arm.train(whole.rows, self.budget.part(self.budget.left / (len(arms) - k), closing=True))
            return candidates + [(Mixture.of([arm]), 0.0) for arm in whole.finishers()]
        names = [generator.name for generator in self.generators]
        train_leaders(whole, names, self.budget.part(self.budget.left - self._reserve), has_rival=bool(candidates))
        rewards = [
            (arm, whole.last_reward(arm, self.budget) - handicap * (arm.name != names[0])) for arm in whole.finishers()
        ]
        return candidates + [(Mixture.of([arm]), reward) for arm, reward in rewards if not arm.failure]

    def _weigh(self, candidates: list[tuple[Mixture, float]], whole: Race | None) -> Mixture:
        if not candidates:
            failed = next(arm for arm in self._arms if arm.failure)
            raise ValueError(f"no generator could be fitted: {failed.failure}: {failed.error}") from failed.error
        judge = whole.reward if whole else None
        return join(candidates, judge, self._training, self.recipe.weights, self.budget, self.seed)

    def _refit(self, mixture: Mixture) -> None:
        """Let the whole table's generators take in the validation rows."""
        members = [component for component in mixture.components if component.region == WHOLE]
        budget = self.budget.part(REFIT_SHARE / (REFIT_SHARE + CRITIC_SHARE * self._has_critic) * self.budget.left)
        for k, component in enumerate(members if self._will_refit else []):
            arm = next(arm for arm in self._arms if arm.generator is component.generator)
            arm.refit(self.rows, budget.part(0.8 * budget.left / (len(members) - k), closing=True))
            component.generator = arm.generator

    def _record(self, mixture: Mixture, clusters: Clusters | None) -> None:
        if clusters:
            pairs = zip(clusters.arms, clusters.weights.tolist(), strict=True)
            self.history["clusters"] = [{"region": arm.region, "share": share} for arm, share in pairs]
            self.history["em_weights"] = [weights.tolist() for weights in clusters.history]
        for race in self.history["races"][:1]:
            # Training after the whole table's race may have changed its order.
            scored = {name: rewards for name, rewards in race["rewards"].items() if rewards}
            if race["region"] == WHOLE and scored:
                ranked = dict(sorted(scored.items(), key=lambda entry: -entry[1][-1]))
                race.update(winner=next(iter(ranked)), rewards=ranked | race["rewards"])
        self.history["failures"] = sorted({arm.failure for arm in self._arms if arm.failure})
        self.history["components"] = [
            {"region": component.region, "generator": component.generator.name, "weight": float(weight)}
            for component, weight in zip(mixture.components, mixture.weights, strict=True)
        ]
