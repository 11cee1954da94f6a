import numpy as np
import pytest
from bench.papers.toys import blobs

from bird.mixture.weights import MIX_UCB_FIRST, mix_ucb_weights, qp_weights

CENTRES = 4 * np.eye(3)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def made(rng, n=1000):
    return [rng.normal(centre, 1, (n, 3)) for centre in CENTRES]


def test_the_qp_corrects_wrong_weights(rng):
    real, _ = blobs([700, 300, 0], CENTRES, [1] * 3, rng)
    assert qp_weights(real, made(rng), np.full(3, 1 / 3)) == pytest.approx([0.7, 0.3, 0], abs=0.03)


def test_the_qp_leaves_a_small_cluster_its_share_when_few_rows_miss_it(rng):
    real, _ = blobs([50, 50, 0], CENTRES, [1] * 3, rng)
    assert qp_weights(real, made(rng), np.array([0.49, 0.49, 0.02]))[2] > 0.006


def test_the_qp_splits_equal_generators_as_the_prior_does(rng):
    real, same = rng.normal(size=(2, 500, 3))
    assert qp_weights(real, [same, same], np.array([0.5, 0.5])) == pytest.approx([0.5, 0.5], abs=1e-3)


def test_mix_ucb_nears_the_best_weights_and_still_tries_every_generator(rng):
    real, _ = blobs([700, 300, 0], CENTRES, [1] * 3, rng)
    weights = mix_ucb_weights(real, made(rng), rng)
    assert weights == pytest.approx([0.7, 0.3, 0], abs=0.15)
    assert weights.sum() == pytest.approx(1)
    assert weights.min() > 0


def test_mix_ucb_starts_with_equal_draws(rng):
    assert mix_ucb_weights(rng.normal(size=(50, 3)), made(rng, MIX_UCB_FIRST), rng) == pytest.approx(1 / 3)
