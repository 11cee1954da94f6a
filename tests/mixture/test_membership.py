import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit

from bird.mixture.membership import calibrated, inverse_energy, mean_kernel, memberships


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_calibrated_similarities_are_near_the_true_posterior(rng):
    samples = [rng.normal([centre, 0], 1, (1500, 2)) for centre in (-1, 1)]
    points = rng.normal(0, 1.3, (300, 2))
    assert np.abs(calibrated(points, samples)[:, 1] - expit(2 * points[:, 0])).mean() < 0.04


def test_a_tight_cluster_inside_a_wide_one_keeps_its_rows(rng):
    samples = [rng.normal(0, scale, (600, 4)) for scale in (1, 0.1)]
    points = np.vstack([rng.normal(0, scale, (100, 4)) for scale in (1, 0.1)])
    assert np.mean(calibrated(points, samples).argmax(axis=1) == np.repeat([0, 1], 100)) > 0.97


def test_generators_of_one_constant_row_share_every_point():
    assert calibrated(np.ones((3, 2)), [np.ones((60, 2))] * 2) == pytest.approx(0.5, abs=0.01)


def test_the_mean_kernel_matches_its_definition(rng):
    points, *samples = rng.normal(size=(3, 51, 3))
    width = np.median(pdist(points))
    expected = [np.exp(-cdist(points, made, "sqeuclidean") / (2 * width**2)).mean(axis=1) for made in samples]
    assert mean_kernel(points, samples) == pytest.approx(np.transpose(expected), rel=1e-3)


def test_the_inverse_energy_score_matches_its_definition(rng):
    points, *samples = rng.normal(size=(3, 51, 3))
    scores = [cdist(points, made).mean(axis=1) - cdist(made, made).mean() / 2 for made in samples]
    assert inverse_energy(points, samples) == pytest.approx(1 / np.transpose(scores), rel=1e-3)


def test_memberships_follow_bayes_rule_and_fall_back_on_the_weights():
    found = memberships(np.array([[0.2, 0.6], [0, 0]]), np.array([0.75, 0.25]))
    assert found == pytest.approx(np.array([[0.5, 0.5], [0.75, 0.25]]))
