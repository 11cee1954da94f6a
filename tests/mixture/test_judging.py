"""The reward and the critic, against generators whose faults are known."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bird.budget import Budget
from bird.encoded import Field
from bird.generators import Generator, Rows
from bird.mixture import critic
from bird.mixture.critic import fit_critic
from bird.mixture.fitting import Fit
from bird.mixture.mixture import Component, Mixture
from bird.mixture.recipe import Recipe
from bird.mixture.reward import TrainingReward, ValidationReward
from bird.space.fitting import fit_space
from bird.trees import area_under_curve, predict


def truth(n, seed, noise=0.3):
    """`y` follows `x`, and a class of 1% has large `x`."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    y = np.sqrt(1 - noise**2) * x + noise * rng.normal(size=n)
    return np.column_stack([x, y, rng.normal(size=(n, 2)), (x > 1.28) & (rng.random(n) < 0.1)])


REAL = truth(4000, 0)
SPACE = fit_space(REAL, [*map(Field, "xyab"), Field("rare", 2)])
ROWS = Rows.of(REAL[600:], Rows.of(REAL[:600]))


class Fixed(Generator):
    def __init__(self, name):
        self.name, self.space, self.seen = name, SPACE, ROWS.values

    def train(self, rows, budget):
        self.seen = rows.values
        return True

    def sample(self, n, seed):
        rng = np.random.default_rng(seed)
        if self.name == "copying":
            return self.seen[rng.integers(len(self.seen), size=n)]
        rows = truth(n, seed, 0.6 if self.name == "blurred" else 0.3)
        return rng.permuted(rows, axis=0) if self.name == "shuffled" else rows

    def state(self):
        return {}

    def restore(self, state):
        pass


def alone(name):
    return Mixture(SPACE, [Component(Fixed(name), 1.0, "")])


def criticise(name, rows=REAL, places=None):
    places = np.random.default_rng(0).random(len(rows)) if places is None else places
    return fit_critic(SPACE, Rows.of(rows), places, alone(name), Budget(9), 0)


def test_the_area_under_the_curve_is_scikit_learns():
    scores = np.random.default_rng(0).integers(0, 9, 300) + np.repeat([1, 0], [100, 200])
    expected = roc_auc_score(np.repeat([1, 0], [100, 200]), scores)
    assert area_under_curve(scores[:100], scores[100:]) == pytest.approx(expected)


def test_the_reward_ranks_the_truth_above_blurring_shuffling_and_copying():
    reward = ValidationReward(SPACE, ROWS, 3000, 0)
    true, blurred, shuffled, copying = (reward(alone(k), Budget(9)) for k in ("true", "blurred", "shuffled", "copying"))
    assert true - 3 * reward.noise > blurred > shuffled > copying


def test_the_papers_reward_cannot_see_copying():
    reward = TrainingReward(SPACE, ROWS, 0)
    assert np.mean([reward(alone("copying"), Budget(9)) for _ in range(20)]) == pytest.approx(0, abs=0.003)


def test_a_critic_sharpens_a_blurred_tie_and_keeps_marginals_and_rare_classes():
    mixture = alone("blurred")
    mixture.critic = criticise("blurred")
    rows = mixture.propose(200_000, 1)
    assert len(rows) / 200_000 == pytest.approx(mixture.acceptance, abs=0.01)
    assert np.corrcoef(rows[:, 0], rows[:, 1])[0, 1] > 0.92  # 0.8 without the critic, and 0.954 in truth
    assert rows[:, 4].mean() == pytest.approx(REAL[:, 4].mean(), rel=0.15)
    for column in range(4):
        deciles = np.quantile(REAL[:, column], np.linspace(0.1, 0.9, 9))
        np.testing.assert_allclose((rows[:, [column]] < deciles).mean(axis=0), np.linspace(0.1, 0.9, 9), atol=0.015)


def test_a_critic_is_cut_short_before_it_favours_training_rows_much(monkeypatch):
    def gap():
        trees = criticise("blurred", REAL[:400]).trees
        return predict(trees, SPACE.bins(REAL[:400])).mean() - predict(trees, SPACE.bins(truth(50_000, 1))).mean()

    limited = gap()
    monkeypatch.setattr(critic, "GAP_PER_COLUMN", np.inf)
    assert limited < 0.35 < gap()


def test_critics_are_seldom_kept_for_rows_that_are_right():
    assert sum(criticise("true", truth(1000, seed)) is not None for seed in range(10, 18)) <= 3


def test_a_persons_other_rows_do_not_bear_a_critic_out():
    def n_kept(places):
        return sum(criticise("true", np.repeat(truth(400, seed), 4, axis=0), places) is not None for seed in range(8))

    places = np.random.default_rng(0).random(1600)
    assert n_kept(np.repeat(places[:400], 4)) <= 3
    assert n_kept(places) == 8


def test_a_fit_keeps_only_the_best_member():
    arms = [Fixed(name) for name in ("copying", "shuffled", "true", "blurred")]
    mixture = Fit(SPACE, Rows.of(REAL), arms, Recipe(), Budget(3), 0, n_clusters=1).run()
    assert [component.generator.name for component in mixture.components] == ["true"]
