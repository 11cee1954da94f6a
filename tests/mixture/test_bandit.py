from collections import Counter
from math import sqrt

import numpy as np
import pytest
from bench.papers.toys import Gaussian, StudentT

from bird.budget import Budget
from bird.encoded import Field
from bird.generators import Rows
from bird.mixture import bandit
from bird.mixture.arm import Arm
from bird.mixture.race import Race
from bird.mixture.reward import TrainingReward
from bird.space.fitting import fit_space


def play(rule, curves, n_pulls):
    """The ranking, and the arms in the order in which they were pulled. A curve maps a count of pulls to a reward."""
    pulled = []

    def pull(arm):
        pulled.append(arm)
        return curves[arm](pulled.count(arm))

    return bandit.RULES[rule](pull, len(curves), n_pulls), pulled


def flat(*levels):
    return [lambda n, level=level: level for level in levels]


def test_the_schedule_is_that_of_mussi_et_al():
    assert bandit.schedule(6, 50) == [4, 5, 6, 8, 12]


@pytest.mark.parametrize("n_arms", range(2, 11))
def test_successive_rejects_keeps_to_its_pulls(n_arms):
    for n_pulls in (n_arms + 1, 2 * n_arms, 50, 137):
        _, pulled = play("r-sr", flat(*range(n_arms)), n_pulls)
        assert n_pulls - n_arms <= len(pulled) <= n_pulls


def test_successive_rejects_drops_the_worst_arm_after_each_phase():
    ranking, pulled = play("r-sr", flat(0.3, 0.6, 0.1, 0.5, 0.2, 0.4), 50)
    assert ranking == [1, 3, 5, 0, 4, 2]
    assert [pulled.count(arm) for arm in ranking] == [12, 12, 8, 6, 5, 4]


@pytest.mark.parametrize(
    ("rule", "n_others", "n_pulls", "n_each", "window"),
    [("r-sr", 0, 26, 12, 12), ("r-sr", 1, 50, 18, 9), ("r-sr-quarter", 0, 26, 12, 3)],
    ids=["the phase", "half, after a short phase", "a quarter"],
)
def test_successive_rejects_averages_its_window(rule, n_others, n_pulls, n_each, window):
    for level, winner in ((1 / (window + 0.5), 1), (1 / (window - 0.5), 0)):
        curves = [*flat(level), lambda n: float(n == n_each), *flat(-1) * n_others]
        assert play(rule, curves, n_pulls)[0][0] == winner


@pytest.mark.parametrize("rule", bandit.RULES)
def test_a_slow_starter_that_ends_highest_wins(rule):
    assert play(rule, [lambda n: 0.6, lambda n: 1 - 0.85**n, lambda n: 0.3], 60)[0] == [1, 0, 2]


@pytest.mark.parametrize("rule", bandit.RULES)
@pytest.mark.parametrize("n_pulls", [1, 6, 50])
def test_every_arm_is_tried_and_a_failed_one_comes_last(rule, n_pulls):
    ranking, pulled = play(rule, flat(-np.inf, -0.2, -0.1), n_pulls)
    assert ranking == [2, 1, 0]
    assert set(pulled) == {0, 1, 2}


def test_upper_confidence_follows_its_formula():
    rng, n_pulls = np.random.default_rng(0), 60
    table = 1 - rng.uniform(0.5, 0.9, (3, 1)) ** np.arange(n_pulls + 1) + rng.normal(0, 0.01, (3, n_pulls + 1))
    _, pulled = play("r-ucbe", [row.__getitem__ for row in table], n_pulls)

    def bound(x, n):
        h = n // 4
        window = range(n - h + 1, n + 1)
        rise = sum((n_pulls - tau) * (x[tau] - x[tau - h]) for tau in window) / h**2
        return x[window].mean() + rise + 0.01 * (n_pulls - n + h - 1) * sqrt(0.1 / h**3)

    assert pulled[:12] == [0, 1, 2] * 4
    assert len(pulled) == n_pulls
    for t in range(12, n_pulls):
        assert pulled[t] == np.argmax([bound(table[arm], pulled[:t].count(arm)) for arm in range(3)])


def test_the_equal_split_is_equal():
    ranking, pulled = play("equal", flat(0.2, 0.3, 0.1), 50)
    assert ranking == [1, 0, 2]
    assert Counter(pulled) == {0: 16, 1: 16, 2: 16}


@pytest.mark.parametrize("truth", [Gaussian(), StudentT()], ids=lambda truth: truth.name)
def test_a_race_names_the_true_generator_and_keeps_drawing_from_converged_arms(truth):
    rows = Rows.of(truth.noise((1000, 5), np.random.default_rng(0)))
    space = fit_space(rows.values, [Field(name) for name in "abcde"])
    arms = [Arm(generator, "all", space, 0) for generator in (Gaussian(), StudentT())]
    race = Race(arms, rows, TrainingReward(space, rows, 0), "r-sr", 50).run(Budget(1))
    assert race.finishers()[0].name == truth.name
    assert [len(set(arm.rewards)) for arm in race.arms] == [24, 24]
