"""Forests and Gaussian mixtures under evidence that differs from row to row, against slow twins."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from bird.budget import Budget
from bird.encoded import Evidence, Field
from bird.generators import Rows, leaves
from bird.generators.arf import AdversarialForest
from bird.generators.gmm import given
from bird.generators.gmm.density import ColumnRoles, Components
from bird.generators.protocol import PINNED
from bird.space.fitting import fit_space


def known(values, is_known):
    return Evidence(np.where(is_known, values, -np.inf), np.where(is_known, values, np.inf))


@pytest.fixture(scope="module")
def forest():
    rng = np.random.default_rng(0)
    cause = rng.normal(size=(1500, 1))
    values = cause + 0.4 * rng.normal(size=(1500, 6))
    values[:, :3] = np.clip(np.rint(2 * values[:, :3]) + 4, 0, 8)
    values[rng.random(1500) < 0.2, 3] = np.nan
    model = AdversarialForest(5, 10)
    model.start(fit_space(values, [Field(str(j), 9 * (j < 3), float(j < 3)) for j in range(6)]), 0)
    model.train(Rows.of(values[:1400]), Budget(0.5))
    return model, values[1400:]


def leaf_masses(model, row):
    """Each leaf's mass at each cell of a row, and the leaves' shares."""
    found = leaves.unpack(model.state())
    total, mean, deviation, first, last = found["pieces"].astype(float).T
    starts = np.concatenate([[0], found["cell_ends"][:-1]]).astype(int)
    share = np.diff(total, prepend=0)
    share[starts] = total[starts]
    column = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(total))) % len(row)
    low, high = (ends[0] for ends in model.space.intervals(Evidence(row[None], row[None])))
    spare = np.maximum(PINNED - (high - low) / 2, 0)
    low, high = (low - spare)[column], (high + spare)[column]
    below = norm.cdf([np.clip(low, first, last), np.clip(high, first, last), first, last], mean, deviation + 1e-30)
    inside = (below[1] - below[0]) / (below[3] - below[2] + 1e-30)
    masses = share * np.where(deviation == 0, (low <= mean) & (mean <= high), inside)
    return np.add.reduceat(masses, starts).reshape(-1, len(row)), found["coverage"] / found["coverage"].sum()


def test_a_forest_weighs_known_cells_as_a_scan_of_all_leaves_does(forest):
    model, unseen = forest
    rng = np.random.default_rng(1)
    values = np.vstack([unseen[:30], rng.permuted(unseen[:30], axis=0)])  # no leaf expects most of the latter
    is_known = rng.random(values.shape) < 0.8
    expected = []
    for row, cells in zip(values, is_known, strict=True):
        masses, shares = leaf_masses(model, row)
        expected.append(np.log(shares @ (masses[:, cells] + 1e-9).prod(axis=1)))
    errors = np.abs(model.sample_given(known(values, is_known), 0)[1] - expected)
    assert min(expected) < -30
    assert errors[:30].max() < 0.01
    assert np.quantile(errors, 0.9) < 0.01


def test_packed_leaves_are_smaller_and_lose_nothing(forest):
    model, _ = forest
    state = model.state()
    for name, array in leaves.unpack(state).items():
        np.testing.assert_array_equal(array, model._leaves[name])
    n_bytes = sum(array.nbytes for part in state["points"] + state["normals"] for array in part.values())
    assert n_bytes < 0.6 * model._leaves["pieces"].nbytes


@pytest.mark.parametrize("batch_cells", [2000, given.BATCH_CELLS])
def test_a_gaussian_mixture_follows_the_formula_for_each_pattern(monkeypatch, batch_cells):
    monkeypatch.setattr(given, "BATCH_CELLS", batch_cells)
    rng, n = np.random.default_rng(0), 2000
    space = fit_space(rng.normal(size=(5000, 4)), [Field(str(j)) for j in range(4)])
    factors = rng.normal(size=(2, 4, 4)) / 3
    means, covariances = rng.normal(size=(2, 4)) / 2, factors @ factors.transpose(0, 2, 1) + 0.2 * np.eye(4)
    repeated = [0, 1, 0]
    components = Components(
        np.array([0.2, 0.5, 0.3]), means[repeated], np.linalg.cholesky(covariances)[repeated], np.empty((3, 0))
    )
    row, patterns = np.array([0.5, -0.3, 0.8, 0.1]), np.array([[1, 0, 0, 0], [0, 1, 1, 1], [0, 0, 1, 1]], bool)
    rows, log_weights = given.Conditioner(ColumnRoles(space), components).sample(
        known(row, np.tile(patterns, (n, 1))), rng
    )
    scores = space.scores(row[None])[0]
    for k, b in enumerate(patterns):
        densities, centres = [], []
        for mean, covariance in zip(means, covariances, strict=True):
            densities.append(multivariate_normal(mean[b], covariance[b][:, b]).pdf(scores[b]) / 2)
            centres.append(mean + covariance[:, b] @ np.linalg.solve(covariance[b][:, b], (scores - mean)[b]))
        np.testing.assert_allclose(np.exp(log_weights[k::3]), sum(densities) * (2 * PINNED) ** b.sum(), rtol=0.05)
        expected = np.average(centres, axis=0, weights=densities)
        np.testing.assert_allclose(space.scores(rows[k::3]).mean(axis=0), expected, atol=0.07)
