import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from threadpoolctl import threadpool_limits

from bird import kernels


def gram(x, y, bandwidth):
    return np.exp(-cdist(x, y, "sqeuclidean") / (2 * bandwidth**2))


def within(x, bandwidth):
    return np.exp(-pdist(x, "sqeuclidean") / (2 * bandwidth**2)).mean()


def plain_mmd2(x, y, bandwidth):
    return within(x, bandwidth) + within(y, bandwidth) - 2 * gram(x, y, bandwidth).mean()


def plain_energy(x, samples):
    return cdist(x, samples).mean(axis=1) - cdist(samples, samples).mean() / 2


def plain_support(points, others):
    radius = 1.2 * np.sort(cdist(points, points))[:, 4].mean()
    return np.mean(1 - np.minimum(1, cdist(others, points) / radius).prod(axis=1))


# Each turns standard normal rows into a hard case, and comes with the length at which its structure shows.
SHAPES = {
    "plain": (lambda z, rng: z, 1),
    "float32": (lambda z, rng: z.astype(np.float32), 1),
    "offset": (lambda z, rng: z + 1e9, 1),
    "duplicates": (lambda z, rng: z[rng.integers(len(z) // 3, size=len(z))], 1),
    "far clusters": (lambda z, rng: z + 1e6 * rng.integers(3, size=(len(z), 1)), 1),
    "near clusters": (lambda z, rng: z + 5 * rng.integers(3, size=(len(z), 1)), 1),
    "outlier": (lambda z, rng: np.vstack([z[1:], z[:1] * 1e15]), 1),
    "huge": (lambda z, rng: z * 1e100, 1e100),
    "tiny": (lambda z, rng: z * 1e-100, 1e-100),
}


@pytest.fixture(params=[(7, 6, 1), (97, 101, 2), (64, 48, 3), (129, 49, 5), (65, 193, 50), (20, 30, 301)], ids=str)
def size(request):
    return request.param


@pytest.fixture(params=SHAPES)
def case(request, size):
    n, m, d = size
    rng = np.random.default_rng(size)
    shape, length = SHAPES[request.param]
    rows = shape(rng.normal(size=(n + m, d)), rng)
    return rows[:n], rows[n:], length * np.sqrt(d)


def test_twin_of_the_kernel_sums(case):
    x, y, length = case
    widths = length * np.array([0.1, 0.5, 1, 20])
    assert kernels.mmd2(x, y, widths) == pytest.approx([plain_mmd2(x, y, h) for h in widths], abs=1e-6)
    assert kernels.kernel_means(x, None, widths) == pytest.approx([within(x, h) for h in widths], abs=1e-6)
    by_row = np.column_stack([gram(x, y, h).mean(axis=1) for h in widths])
    np.testing.assert_allclose(kernels.row_kernel_means(x, y, widths), by_row, atol=2e-6)
    np.testing.assert_allclose(kernels.kernel_means(x, y, widths), by_row.mean(axis=0), atol=1e-6)


def test_twin_of_the_energy_score(case):
    x, y, _ = case
    scores, neighbour = kernels.energy_and_neighbour(x, y, k=5)
    np.testing.assert_allclose(scores, plain_energy(x, y), rtol=1e-4)
    np.testing.assert_allclose(neighbour, np.sort(cdist(x, y))[:, 4], rtol=1e-4)
    np.testing.assert_array_equal(scores, kernels.energy_score(x, y))


def test_twin_of_the_neighbours(case):
    x, y, _ = case
    np.testing.assert_allclose(kernels.nearest(x, y, k=6), np.sort(cdist(x, y))[:, :6], rtol=1e-4)
    np.testing.assert_allclose(kernels.nearest(x, k=2), np.sort(cdist(x, x))[:, 1:3], rtol=1e-4)
    assert not kernels.nearest(x, np.vstack([y, x])).any()


def test_twin_of_precision_and_recall(case):
    x, y, _ = case
    assert kernels.precision_recall(x, y) == pytest.approx((plain_support(x, y), plain_support(y, x)), abs=1e-5)


def test_twin_of_the_median(case):
    distances = pdist(case[0])
    assert kernels.median_bandwidth(case[0]) == pytest.approx(np.median(distances[distances > 0]), rel=1e-5, abs=0)


@pytest.mark.parametrize("level", ["baseline", "avx2"])
def test_narrower_instruction_sets_agree_too(level):
    command = [sys.executable, "-m", "pytest", __file__, "-q", "-k", "twin", "-p", "no:cacheprovider"]
    environment = os.environ | {"BIRD_SIMD": level, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_results_are_identical_at_any_thread_count():
    x, y = np.random.default_rng(0).normal(size=(2, 1500, 7))

    def everything(n_threads):
        with threadpool_limits(n_threads):
            scalars = [kernels.mmd2(x, y), *kernels.precision_recall(x, y)]
            return np.hstack([*scalars, *kernels.energy_and_neighbour(x, y)]).tobytes()

    assert everything(1) == everything(2) == everything(5)


def test_the_default_bandwidth_is_the_pooled_median():
    x, y = np.random.default_rng(0).normal(size=(2, 80, 3))
    estimate = kernels.mmd2(x, y + 2)
    assert isinstance(estimate, float)
    assert estimate == pytest.approx(plain_mmd2(x, y + 2, np.median(pdist(np.vstack([x, y + 2])))), abs=1e-6)


def test_the_median_of_many_sorted_rows_is_close():
    x = np.sort(np.random.default_rng(0).normal(size=(50_000, 1)), axis=0)
    assert kernels.median_bandwidth(x) == pytest.approx(0.6745 * np.sqrt(2), rel=0.1)


def test_constant_rows_are_no_special_case():
    x = np.full((9, 3), 7.0)
    assert kernels.mmd2(x, x) == pytest.approx(0, abs=1e-6)
    assert not kernels.energy_score(x, x[:1]).any()
    assert kernels.precision_recall(x, x).f1 == 1
    assert kernels.precision_recall(x, x + 1).f1 == 0


def test_subsampled_scores_are_seeded_and_stay_aligned():
    x, samples = np.random.default_rng(0).normal(size=(2, 600, 3))
    full = kernels.energy_score(x, samples)
    some = kernels.energy_score(x, samples, max_rows=50)
    scored = np.isfinite(some)
    assert scored.sum() == 50
    np.testing.assert_allclose(some[scored], full[scored], rtol=1e-5)
    first, again, other = (kernels.energy_score(x, samples, max_samples=300, random_state=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert first.mean() == pytest.approx(full.mean(), rel=0.05)


@pytest.mark.parametrize("noise", [0, 1e-14, 1e-9, 1e-3, 1])
@pytest.mark.parametrize(("n", "rank"), [(1, 1), (2, 1), (6, 2), (12, 12), (40, 5), (40, 60)])
def test_the_qp_meets_its_optimality_conditions(n, rank, noise):
    rng = np.random.default_rng([n, rank])
    for trial in range(20):
        points = rng.normal(size=(n, rank))
        points[-1] = points[0]
        matrix = points @ points.T - noise * np.diag(rng.random(n))
        linear = points @ points.mean(axis=0) + trial % 3 * 0.1 * rng.normal(size=n)
        weights = kernels.simplex_qp(matrix, linear)
        gradient = matrix @ weights - linear
        assert weights.min() >= 0 and weights.sum() == pytest.approx(1, abs=1e-12)
        assert gradient[weights > 0].max() - gradient.min() < 1e-10
        assert weights @ (gradient - linear) <= (np.diag(matrix) - 2 * linear).min() + 1e-10


@pytest.mark.parametrize("bandwidth", [None, 1.0, [0.5, 1, 2]])
def test_mixture_weights_recover_the_shares(bandwidth):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 2)) + np.repeat([0, 6], [700, 300])[:, None]
    left, right, stray = (rng.normal(size=(500, 2)) + shift for shift in (0, 6, -9))
    weights = kernels.mixture_weights(x, [left, right, stray, left], bandwidth)
    assert [weights[0] + weights[3], weights[1], weights[2]] == pytest.approx([0.7, 0.3, 0], abs=0.03)


GOOD = np.arange(12.0).reshape(6, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kernels.mmd2(GOOD, GOOD[:, :1]), "y has 1 columns"),
        (lambda: kernels.mmd2(GOOD[0], GOOD), "x must be 2-D"),
        (lambda: kernels.mmd2(GOOD, GOOD[:1]), "y needs at least 2 rows"),
        (lambda: kernels.mmd2(GOOD, GOOD * np.nan), "y holds NaN"),
        (lambda: kernels.mmd2(GOOD + np.inf, GOOD), "x holds infinite"),
        (lambda: kernels.mmd2(GOOD, GOOD, [1, 0]), "bandwidth must be a positive"),
        (lambda: kernels.mmd2([["a"]], GOOD), "x must be an array of numbers"),
        (lambda: kernels.energy_score(GOOD, GOOD[:0]), "samples is empty"),
        (lambda: kernels.energy_score(GOOD, GOOD, max_rows=0), "max_rows must be a positive"),
        (lambda: kernels.nearest(GOOD, GOOD, k=7), "y needs at least 7 rows"),
        (lambda: kernels.precision_recall(GOOD[:4], GOOD), "real needs at least 5 rows"),
        (lambda: kernels.mixture_weights(GOOD, []), "samples is empty"),
        (lambda: kernels.mixture_weights(GOOD, [GOOD, GOOD.T]), r"samples\[1\] has 6 columns"),
        (lambda: kernels.simplex_qp(GOOD, GOOD[0]), "K must be square"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_energy_scores_match_scoringrules_and_dcor():
    """The values are from scoringrules 0.10.0 (`es_ensemble`) and dcor 0.7 (`energy_distance`)."""
    rng = np.random.default_rng(0)
    x, samples = rng.normal(size=(3, 4)), rng.normal(size=(50, 4))
    scores = kernels.energy_score(x, samples)
    assert scores == pytest.approx([0.749961216859095, 1.2280736703165895, 1.1248806697570424], rel=1e-5)
    assert 2 * (scores.mean() - kernels.energy_score(x, x).mean()) == pytest.approx(0.7511453633184608, rel=1e-5)
