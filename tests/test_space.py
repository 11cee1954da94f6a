import numpy as np
import pytest
from scipy.stats import ks_2samp

from bird.encoded import Evidence, Field
from bird.space.fitting import fit_space

COLUMNS = {
    "normal": (lambda rng, n: rng.normal(1e6, 1, n), 0),
    "heavy tails": (lambda rng, n: rng.standard_cauchy(n), 0),
    "uniform": (lambda rng, n: rng.random(n), 0),
    "counts": (lambda rng, n: rng.poisson(40, n).astype(float), 1),
    "zeros and cents": (lambda rng, n: np.round(rng.lognormal(3, 1, n), 2) * (rng.random(n) < 0.5), 0.01),
    "sentinel": (lambda rng, n: np.where(rng.random(n) < 0.01, -999, rng.normal(size=n)), 0),
    "two modes": (lambda rng, n: rng.normal(size=n) + 50 * (rng.random(n) < 0.1), 0),
}


def fitted(column, step=0.0, people=None):
    return fit_space(column[:, None], [Field("x", step=step)], people)


def drawn(space, n=50_000):
    return space.values(np.random.default_rng(1).standard_normal((n, 1)))[:, 0]


@pytest.fixture(params=COLUMNS)
def case(request):
    make, step = COLUMNS[request.param]
    column = make(np.random.default_rng(0), 3000)
    return column, fitted(column, step)


def test_normal_scores_give_the_column_back(case):
    column, space = case
    made = drawn(space)
    assert ks_2samp(made, column).statistic < 0.025
    assert column.min() - 1e-9 <= made.min() and made.max() <= column.max() + 1e-9


def test_a_value_lies_in_its_own_interval_of_scores(case):
    _, space = case
    scores = np.random.default_rng(2).standard_normal((2000, 1))
    values = space.values(scores)
    low, high = space.intervals(Evidence(values, values))
    assert ((low - 1e-6 <= scores) & (scores <= high + 1e-6)).all()
    np.testing.assert_allclose(space.values(space.scores(values)), values, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(space.snap(values), values, rtol=1e-12, atol=1e-12)


def test_a_range_has_the_scores_of_the_values_in_it(case):
    column, space = case
    first, last = np.quantile(column, [0.6, 0.8])
    low, high = space.intervals(Evidence(np.array([[first]]), np.array([[last]])))
    scores = np.linspace(-3, 3, 1001)[:, None]
    values = space.values(scores)
    np.testing.assert_array_equal((low < scores) & (scores < high), (first - 1e-9 <= values) & (values <= last + 1e-9))


def test_a_spike_keeps_its_share_and_has_no_cloud():
    rng = np.random.default_rng(0)
    made = drawn(fitted(np.where(rng.random(4000) < 0.3, 0, 5 + rng.exponential(size=4000))))
    assert np.mean(made == 0) == pytest.approx(0.3, abs=0.02)
    assert not ((made > 0) & (made < 5)).any()


def test_a_void_stays_empty():
    made = drawn(fitted(COLUMNS["two modes"][0](np.random.default_rng(0), 1000)))
    assert not ((made > 5) & (made < 45)).any()


def test_a_lone_extreme_leaves_no_trace():
    column = np.random.default_rng(0).lognormal(10, 0.5, 1000)
    knots = [fitted(np.append(column, extreme)).axes[0]["values"] for extreme in (1e8, 1e11)]
    np.testing.assert_array_equal(*knots)
    assert knots[0].max() < 2 * column.max()


def test_no_knot_is_a_real_value_of_a_continuous_column():
    column = np.random.default_rng(0).normal(size=500)
    assert not np.isin(fitted(column).axes[0]["values"], column).any()


def test_one_person_with_many_rows_makes_neither_a_spike_nor_a_tail():
    rng = np.random.default_rng(0)
    column = np.concatenate([rng.normal(size=500), np.full(20, 0.123), 100 + rng.random(20)])
    people = np.concatenate([np.arange(500), np.full(20, 500), np.full(20, 501)])
    knots = fitted(column, people=people).axes[0]["values"]
    assert 0.123 not in knots
    assert knots.max() < 10
    assert 0.123 in fitted(column).axes[0]["values"]


def test_a_column_that_too_few_people_have_is_always_a_gap():
    assert np.isnan(drawn(fitted(np.array([1.0, 2, 3, 4, *[np.nan] * 50])), 10)).all()


def test_levels_that_behave_alike_become_neighbours():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(0, 60, 6000), rng.normal(size=60)
    rows = np.column_stack([codes, effects[codes] + 0.1 * rng.normal(size=6000)])
    space = fit_space(rows, [Field("code", 60), Field("y")])
    halves = effects[space.axes[0]["codes"]].reshape(2, 30)
    assert abs(np.median(halves[0]) - np.median(halves[1])) > 1
    np.testing.assert_array_equal(space.values(space.scores(rows))[:, 0], codes)


def test_rows_of_another_width_are_refused():
    with pytest.raises(ValueError, match="columns"):
        fitted(np.arange(50.0)).scores(np.zeros((3, 2)))
