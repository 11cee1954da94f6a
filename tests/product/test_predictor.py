"""The networks that give most likely values, against answers that are known."""

import numpy as np
import pytest

import bird
from bird import threads
from bird.budget import Budget
from bird.encoded import LARGEST, Evidence, Field
from bird.mixture.mixture import Component, Mixture
from bird.model import predictor
from bird.model.predictor import learn_predictor
from bird.space.fitting import fit_space
from product.common import Independent, patients, quick


def curved(n, seed):
    """x, a skewed parabola of it with gaps, the label of its third, and a count that is mostly 0 below the middle."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, n)
    y = np.where(rng.random(n) < 0.1, np.nan, x**2 + 0.2 * rng.exponential(size=n))
    label = np.where(rng.random(n) < 0.3, rng.integers(3, size=n), np.digitize(x, [-1 / 3, 1 / 3]))
    return np.column_stack([x, y, label, rng.binomial(4, np.where(x < 0, 0.05, 0.75))])


class Truth(Independent):
    def sample(self, n, seed):
        return curved(n, seed)


@pytest.fixture(scope="module")
def mixture():
    generator = Truth()
    generator.start(fit_space(curved(5000, 0), [Field("x"), Field("y"), Field("k", 3), Field("n", step=1)], None, 5), 0)
    return Mixture(generator.space, [Component(generator, 1.0, "")])


def given(x):
    low, high = np.full((len(x), 4), -LARGEST), np.full((len(x), 4), LARGEST)
    low[:, 0] = high[:, 0] = x
    return Evidence(low, high)


def test_it_gives_medians_and_modes_within_the_bounds(mixture):
    x, predict = np.array([-0.9, -0.6, -0.15, 0.15, 0.6, 0.9]), learn_predictor(mixture, Budget(0.1), 0)
    rows, is_answered = predict(evidence := given(x))
    assert is_answered.all()
    np.testing.assert_array_equal(rows[:, [0, 2, 3]].T, [x, [0, 0, 1, 1, 2, 2], [0, 0, 0, 3, 3, 3]])
    np.testing.assert_allclose(rows[:, 1], x**2 + 0.2 * np.log(2), atol=0.04)  # the mean is 0.06 higher
    evidence.high[:, 1] = 0.1
    assert (predict(evidence)[0][:, 1] <= 0.1).all()


def test_it_has_no_answer_where_a_label_without_a_flag_may_win(mixture, monkeypatch):
    monkeypatch.setattr(predictor, "MAX_LABELS", 2)
    monkeypatch.setattr(predictor, "SURE", 0.5)
    evidence = given(np.array([-0.7, 0, 0.7]))
    evidence.low[:, 3] = evidence.high[:, 3] = 0
    predict = learn_predictor(mixture, Budget(0.03), 0)
    assert predict(evidence)[1].sum() == 2
    monkeypatch.setattr(predictor, "SURE", 0.95)
    assert predict(evidence)[1].sum() == 0


def test_threads_change_nothing_and_the_work_keeps_to_the_budget(mixture):
    parameters = []
    for n_jobs in (1, 2):
        with threads.limited(n_jobs):
            parameters.append(learn_predictor(mixture, budget := Budget(0.02), 0).state["parameters"])
        assert 0.018 < budget.spent <= 0.02
    np.testing.assert_array_equal(*parameters)
    assert learn_predictor(mixture, Budget(0.001), 0) is None


def test_a_loaded_model_gives_the_same_values_without_its_generators(tmp_path, monkeypatch):
    model, holed = quick().fit(patients(1000)), patients(200, seed=1).drop(columns=["id", "weight"])
    model.save(tmp_path / "m")
    loaded = bird.load(tmp_path / "m")
    holed = holed[holed["ward"].notna()]
    monkeypatch.delattr(Mixture, "sample_given")
    first, second = (each.complete(holed, most_likely=True, random_state=0) for each in (model, loaded))
    assert first.equals(second)
    assert (first["weight"] - 45 - first["age"] / 2).abs().mean() < 0.5
