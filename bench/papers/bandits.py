"""How often a bandit names the true generator, and whether rewards rise as it assumes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
from bench.papers import published, tables
from bench.papers.layout import comparison, markdown, panels, picture
from bench.papers.methods import GENERATORS, space_of
from bench.papers.study import Study
from bench.papers.toys import Gaussian, Gumbel, StudentT
from scipy.stats import spearmanr

from bird import generators
from bird.budget import Budget
from bird.encoded import Array, State
from bird.generators import Rows
from bird.mixture.arm import Arm
from bird.mixture.bandit import RULES
from bird.mixture.race import Race
from bird.mixture.recipe import PAPER
from bird.mixture.reward import TrainingReward
from bird.seeds import derive, stream

FAMILIES = (Gaussian, StudentT, Gumbel)
N_ROWS, N_COLUMNS = 1000, 5
N_SLICES, SLICE_SECONDS, N_DRAWS = 16, 0.03, 10


def accuracy(study: Study) -> Iterator[str]:
    rows = [(rule, runs(study, rule), published.BANDITS.get(rule, ())) for rule in RULES]
    yield comparison("How often the true generator wins (Table 18)", rows)


def runs(study: Study, rule: str) -> list[State]:
    seeds = range(study.bandit_seeds)
    return [study.stored(partial(_accuracy, rule, study.tests, seed), rule, study.tests, seed) for seed in seeds]


def _accuracy(rule: str, n_tests: int, seed: int) -> State:
    shares = {
        family.name: np.mean([_is_named(family(), rule, derive(seed, family.name, k)) for k in range(n_tests)])
        for family in FAMILIES
    }
    return {**shares, "Overall": np.mean(list(shares.values()))}


def _is_named(truth: Gaussian, rule: str, seed: int) -> bool:
    rng = stream(seed, "parameters")
    factor = np.tril(rng.uniform(-1, 1, (N_COLUMNS, N_COLUMNS)), -1) + np.diag(rng.uniform(0.5, 2, N_COLUMNS))
    truth.restore({"centre": rng.uniform(-5, 5, N_COLUMNS), "factor": factor})
    rows = Rows.of(truth.sample(N_ROWS, seed))
    space = space_of(rows.values)
    arms = [Arm(FAMILIES[k](), "all", space, seed) for k in rng.permutation(len(FAMILIES))]
    race = Race(arms, rows, TrainingReward(space, rows, seed), rule, PAPER.n_pulls).run(Budget(2))
    return race.finishers()[0].name == truth.name


def rewards(study: Study) -> Iterator[str]:
    figure, lines = panels(["CTGAN", "The others"]), []
    seconds = SLICE_SECONDS * np.arange(1, N_SLICES + 1)
    for name in GENERATORS:
        curves = [study.stored(partial(_curve, study, name, s), name, "rewards", s) for s in range(study.side_seeds)]
        curve = np.mean(curves, axis=0)
        axes = figure.axes[name != "ctgan"]
        axes.plot(seconds, curve, label=name)
        axes.set(xlabel="seconds of work", ylabel="-MMD²")
        marks = (f"{1e3 * curve[k]:.1f}" for k in (0, N_SLICES // 2 - 1, -1))
        lines.append([name, *marks, f"{spearmanr(seconds, curve).statistic:.2f}"])
    figure.axes[1].legend(fontsize=8)
    header = ["Generator", "First slice", "Halfway", "Last slice", "Rank correlation with time"]
    yield f"### Rewards on Banknote, times 1,000 (Figure 4)\n\n{markdown(header, lines)}"
    yield picture(study, "rewards", "Rewards against training", figure)


def _curve(study: Study, name: str, seed: int) -> Array:
    rows = Rows.of(tables.draw(study.data, "banknote", seed)[0].to_numpy())
    space, entry = space_of(rows.values), GENERATORS[name]
    arm = Arm(generators.create(entry) if isinstance(entry, str) else entry, "all", space, seed)
    reward, curve = TrainingReward(space, rows, seed), np.empty(N_SLICES)
    for k in range(N_SLICES):
        arm.train(rows, Budget(SLICE_SECONDS, horizon=PAPER.seconds))
        curve[k] = np.mean([reward(arm, Budget(0)) for _ in range(N_DRAWS)])
    return curve
