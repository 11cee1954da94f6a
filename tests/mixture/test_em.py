from dataclasses import replace

import numpy as np
import pytest
from bench.papers.toys import Gaussian, Parabola, blobs, redrawn
from sklearn.cluster import KMeans
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

import bird
from bird.budget import Budget
from bird.encoded import Field
from bird.generators import Rows
from bird.mixture.arm import Arm
from bird.mixture.em import Clusters
from bird.mixture.executor import Executor
from bird.mixture.recipe import PAPER, PRESETS, Recipe
from bird.space.fitting import fit_space

BLOBS = {
    "small cluster": ([970, 30], [[0] * 10, [2.5] * 10], [1, 1]),
    "unequal scales": ([600, 300, 100], [[0, 0, 0, 0], [3, 0, 0, 0], [2, 2, 0, 0]], [1, 0.3, 0.1]),
    "fifty columns": ([800, 200], [[0] * 50, [0.6] * 50], [1, 0.6]),
}


def wrong_start(case, seed):
    """The rows, their true clusters, the wrong ones, and the generator."""
    if case == "moons":
        values, truth = make_moons(1000, noise=0.06, random_state=seed)
        return values, truth, KMeans(2, random_state=seed).fit_predict(values / values.std(axis=0)), Parabola()
    rng = np.random.default_rng(seed)
    values, truth = blobs(*BLOBS[case], rng)
    return values, truth, redrawn(truth, 0.1, rng), Gaussian()


def refined(values, labels, generator, recipe, n_rounds, seed=0):
    rows, space = Rows.of(values), fit_space(values, [Field(str(j)) for j in range(values.shape[1])])
    arms = [Arm(generator, str(k), space, seed) for k in range(labels.max() + 1)]
    for k, arm in enumerate(arms):
        arm.train(rows.where(labels == k), Budget(1))
    clusters = Clusters(arms, np.bincount(labels) / len(labels), space, recipe, seed)
    for _ in range(n_rounds):
        clusters.refine(rows, labels, Budget(1), Executor())
    return clusters


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("case", [*BLOBS, "moons"])
def test_em_repairs_a_wrong_start(case, seed):
    values, truth, start, generator = wrong_start(case, seed)
    clusters = refined(values, start, generator, PAPER, 15, seed)
    assert adjusted_rand_score(truth, start) < 0.88
    assert adjusted_rand_score(truth, clusters.memberships(values, Budget(1)).argmax(axis=1)) >= 0.95
    assert np.sort(clusters.weights) == pytest.approx(np.sort(np.bincount(truth)) / 1000, abs=0.025)


def test_the_naive_mixture_keeps_its_first_clusters():
    values, _, start, generator = wrong_start("unequal scales", 0)
    clusters = refined(values, start, generator, PRESETS["naive-mixture"], 2)
    assert clusters.weights == pytest.approx(np.bincount(start) / 1000)
    assert clusters.arms[2].generator.parameters["centre"] == pytest.approx(values[start == 2].mean(axis=0))


def test_banijamalis_generators_weigh_every_row_by_its_membership():
    values, _, start, generator = wrong_start("unequal scales", 0)
    clusters = refined(values, start, generator, PRESETS["banijamali"], 0)
    shares = clusters.memberships(values, Budget(1))
    clusters.refine(Rows.of(values), start, Budget(1), Executor())
    for arm, own in zip(clusters.arms, shares.T, strict=True):
        assert arm.generator.parameters["centre"] == pytest.approx(np.average(values, 0, own), abs=1e-3)


@pytest.mark.parametrize(("softness", "foreign"), [(0, 0), (0.125, 0.2)])
def test_softness_deals_some_rows_by_the_clusters_weights_alone(softness, foreign):
    values, labels = blobs([3000, 1000], [[0, 0], [100, 100]], [1, 1], np.random.default_rng(0))
    clusters = refined(values, labels, Gaussian(), replace(PAPER, softness=softness, round_rows=4000), 1)
    centres = [arm.generator.parameters["centre"][0] for arm in clusters.arms]
    assert centres == pytest.approx([25 * foreign, 100 - 75 * foreign], abs=4)
    assert clusters.weights == pytest.approx([0.75, 0.25], abs=0.01)


def test_rounds_on_a_subsample_still_find_the_weights():
    values, _, start, generator = wrong_start("unequal scales", 0)
    clusters = refined(values, start, generator, replace(PAPER, round_rows=500), 6)
    assert clusters.weights == pytest.approx([0.6, 0.3, 0.1], abs=0.06)


@pytest.mark.parametrize(
    "recipe", [Recipe(), Recipe(whole_table=False, critic=False)], ids=["default", "clusters alone"]
)
def test_a_two_percent_cluster_keeps_its_share_and_the_gap_stays_empty(recipe):
    values, _ = blobs([1960, 40], [[0] * 4, [8] * 4], [1, 1], np.random.default_rng(0))
    rows = bird.Synthesizer(preset=recipe, random_state=0).fit(values).sample(40_000)
    to_large, to_small = np.linalg.norm(rows, axis=1), np.linalg.norm(rows - 8, axis=1)
    assert np.mean(to_small < 5.5) == pytest.approx(0.02, abs=0.004)
    assert np.mean(np.minimum(to_large, to_small) > 5.5) < 0.002
