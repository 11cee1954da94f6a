"""What every built-in generator must do."""

import copy
import json
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.stats import ks_2samp

from bird.budget import Budget
from bird.encoded import LARGEST, Evidence, Field
from bird.generators import BUILT_IN, Conditional, Rows, create
from bird.space.fitting import fit_space
from generators.tables import (
    AMOUNT,
    CONSTANT,
    COUNT,
    EMPTY,
    FIELDS,
    KIND,
    ROWS,
    SCORE,
    SPACE,
    TRAIN,
    UNSEEN,
    VALIDATION,
    X,
    Y,
)

# At their papers' sizes these take too long for a test, and a GAN is slow at any size.
SMALLER = {name: {"width": 48, "latent": 6} for name in ("ctgan", "tvae", "rtvae")}
SLOWNESS = {"ctgan": 3}


@pytest.fixture(params=BUILT_IN)
def name(request):
    return request.param


def started(name, space=SPACE, seed=0):
    generator = type(create(name))(**SMALLER.get(name, {}))
    generator.start(space, seed)
    return generator


def trained(name, rows, space, seconds):
    generator = started(name, space)
    generator.train(rows, Budget(seconds, closing=True))
    return generator


def fitted_to(name, values, fields, seconds=0.03):
    return trained(name, Rows.of(values), fit_space(values, fields), seconds)


@cache
def model(name):
    return trained(name, ROWS, SPACE, 0.4 * SLOWNESS.get(name, 1))


@cache
def sampled(name):
    return model(name).sample(2000, 1)


def correlation(a, b):
    return np.corrcoef(a, b)[0, 1]


def has_dependence(rows):
    return correlation(rows[:, X], rows[:, Y]) > 0.5 and correlation(np.isnan(rows[:, SCORE]), rows[:, KIND] == 3) > 0.3


def share_nearer_to_training(rows):
    seen, unseen = (KDTree(SPACE.embed(real)).query(SPACE.embed(rows))[0] for real in (TRAIN, UNSEEN))
    return np.mean(seen < unseen)


def test_the_checks_fail_for_bad_generators():
    assert has_dependence(UNSEEN)
    assert not has_dependence(np.random.default_rng(0).permuted(TRAIN, axis=0))
    assert share_nearer_to_training(TRAIN) > 0.99


def test_it_carries_its_name(name):
    assert create(name).name == name


def test_values_are_ones_the_columns_can_take(name):
    rows = sampled(name)
    assert rows.shape == (2000, len(FIELDS))
    assert rows.dtype == np.float64
    assert np.isfinite(rows[:, [X, Y, KIND, AMOUNT, COUNT]]).all()
    assert set(rows[:, KIND]) == {0, 1, 3}
    assert (rows[:, CONSTANT] == 7).all()
    assert np.isnan(rows[:, EMPTY]).all()
    np.testing.assert_allclose(rows, SPACE.snap(rows), atol=1e-9)


def test_gaps_point_masses_and_levels_keep_their_shares(name):
    rows = sampled(name)
    assert np.isnan(rows[:, SCORE]).mean() == pytest.approx(0.3, abs=0.1)
    assert (rows[:, AMOUNT] == 0).mean() == pytest.approx(0.4, abs=0.1)
    assert not ((rows[:, AMOUNT] > 0) & (rows[:, AMOUNT] < 10)).any()
    assert (rows[:, KIND] == 1).mean() == pytest.approx(0.2, abs=0.1)


def test_numbers_keep_their_distributions(name):
    for column in (X, Y, COUNT):
        assert ks_2samp(sampled(name)[:, column], TRAIN[:, column], method="asymp").statistic < 0.1


def test_it_learns_how_columns_depend_on_each_other(name):
    assert has_dependence(sampled(name))


def test_it_does_not_copy(name):
    assert not np.isin(sampled(name)[:, X], TRAIN[:, X]).any()
    assert share_nearer_to_training(sampled(name)) < 0.62


def test_weights_are_respected(name):
    def weighted(values, validation=None):
        return Rows(values, np.where((values[:, X] > 0) & (values[:, AMOUNT] > 0), 1, 0.01), validation)

    rows = trained(name, weighted(TRAIN, weighted(VALIDATION)), SPACE, 0.15 * SLOWNESS.get(name, 1)).sample(500, 0)
    assert (rows[:, X] > 0).mean() > 0.8
    assert (rows[:, AMOUNT] > 0).mean() > 0.8


def test_thousands_of_levels_need_no_one_hot_columns(name):
    codes = np.random.default_rng(0).permutation(20_000) % 4000
    generator = fitted_to(
        name, np.column_stack([codes, codes % 2]).astype(float), [Field("code", 4000), Field("odd", 2)]
    )
    levels = generator.sample(1000, 0)[:, 0]
    assert np.isin(levels, codes).all()
    assert len(set(levels)) > 500
    assert sum(array.nbytes for array in arrays_in(generator.state())) < 3e6


@pytest.mark.parametrize("column", [X, KIND, CONSTANT, EMPTY])
def test_one_column(name, column):
    values = TRAIN[:100, [column]]
    generator = fitted_to(name, values, [FIELDS[column]], 0.01)
    rows = generator.sample(200, 0)
    np.testing.assert_allclose(rows, generator.space.snap(rows))
    assert np.isnan(rows).mean() == np.isnan(values).mean()
    assert (len(np.unique(rows)) > 1) == (len(np.unique(values)) > 1)


def test_ten_rows(name):
    rows = fitted_to(name, TRAIN[:10], FIELDS).sample(50, 0)
    assert np.isfinite(rows[:, X]).all()
    assert TRAIN[:10, X].min() <= rows[:, X].min() <= rows[:, X].max() <= TRAIN[:10, X].max()


@pytest.mark.parametrize("n", [0, 1])
def test_very_few_rows_can_be_sampled(name, n):
    assert model(name).sample(n, 0).shape == (n, len(FIELDS))


def test_the_seed_decides_the_rows_on_any_thread(name):
    generator = model(name)
    with ThreadPoolExecutor(3) as pool:
        first, again, other = pool.map(lambda seed: generator.sample(100, seed), (5, 5, 6))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first[:, X], other[:, X])


def test_slices_resume_alike_with_and_without_pickle(name):
    kept, moved = started(name), started(name)
    for closing in (False, False, True):
        budgets = Budget(0.02, closing=closing), Budget(0.02, closing=closing)
        moved, rows = pickle.loads(pickle.dumps(moved)), pickle.loads(pickle.dumps(ROWS))
        assert kept.train(ROWS, budgets[0]) == moved.train(rows, budgets[1])
        np.testing.assert_array_equal(kept.sample(20, 0), moved.sample(20, 0))


def test_work_is_reported_and_a_slice_is_kept_to(name):
    generator, budget = started(name), Budget(0.04)
    finished = generator.train(ROWS, budget)
    assert 0 < budget.spent < 0.2
    assert finished or budget.left <= 0
    assert 0 < generator.row_seconds() < 1e-3


def test_refit_keeps_what_was_learned(name):
    generator = copy.deepcopy(model(name))
    generator.refit(Rows.of(np.concatenate([TRAIN, VALIDATION])), Budget(0.4, closing=True))
    assert has_dependence(generator.sample(500, 0))


def arrays_in(state):
    found = []
    json.dumps(state, default=found.append)
    return found


def with_arrays(state, change):
    if isinstance(state, dict):
        return {key: with_arrays(value, change) for key, value in state.items()}
    if isinstance(state, list | tuple):
        return [with_arrays(value, change) for value in state]
    return change(state) if isinstance(state, np.ndarray) else state


def test_state_is_plain_and_restores_the_same_rows(name):
    state = model(name).state()
    for array in arrays_in(state):
        assert isinstance(array, np.ndarray)
        assert array.dtype.kind in "biuf"
    restored = started(name, seed=1)
    restored.restore(with_arrays(state, np.copy))
    np.testing.assert_array_equal(restored.sample(50, 3), model(name).sample(50, 3))


DAMAGE = {
    "empty": lambda state: {},
    "text": lambda state: dict.fromkeys(state, "text"),
    "flattened and cut": lambda state: with_arrays(state, lambda array: array.ravel()[1:]),
    "not numbers": lambda state: with_arrays(
        state, lambda array: np.full_like(array, np.nan if array.dtype.kind == "f" else 99)
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_state_is_refused(name, damage):
    with pytest.raises(ValueError):
        started(name).restore(DAMAGE[damage](model(name).state()))


def test_global_random_streams_are_left_alone(name):
    def streams():
        torch = sys.modules.get("torch")
        numpy = np.random.get_state()  # noqa: NPY002
        return random.getstate(), numpy[1].tolist(), numpy[2], torch and torch.get_rng_state().tolist()

    create(name)
    before = streams()
    trained(name, ROWS, SPACE, 0.02).sample(10, 0)
    assert streams() == before


EVIDENCE = {
    "range": {Y: (0.5, 2.0)},
    "level and point mass": {KIND: (1, 1), AMOUNT: (0, 0)},
    "gap": {SCORE: (np.nan, np.nan)},
    "no gap, and a grid's range": {SCORE: (-LARGEST, LARGEST), COUNT: (28, 33)},
}


def meets(rows, bounds):
    cells = [(rows[:, j], low, high) for j, (low, high) in bounds.items()]
    return np.all([np.isnan(x) if np.isnan(low) else (low <= x) & (x <= high) for x, low, high in cells], axis=0)


def given(name, bounds, n):
    if not isinstance(create(name), Conditional):
        pytest.skip("does not condition")
    evidence = Evidence.free(n, len(FIELDS))
    for j, (low, high) in bounds.items():
        evidence.low[:, j], evidence.high[:, j] = low, high
    rows, log_weights = model(name).sample_given(evidence, 0)
    return rows, np.exp(log_weights)


@pytest.mark.parametrize("case", EVIDENCE)
def test_weighted_conditional_rows_match_rejection_sampling(name, case):
    def features(rows):
        return np.column_stack([rows[:, X] > 0.5, rows[:, Y] > 1, rows[:, KIND] == 3, rows[:, AMOUNT] == 0])

    rows, weights = given(name, EVIDENCE[case], 10_000)
    plain = model(name).sample(40_000, 1)
    accepted = meets(plain, EVIDENCE[case])
    assert meets(rows[weights > 0], EVIDENCE[case]).all()
    assert weights.mean() == pytest.approx(accepted.mean(), rel=0.1)
    expected = features(plain[accepted]).mean(axis=0)
    np.testing.assert_allclose(np.average(features(rows), axis=0, weights=weights), expected, atol=0.05)


def test_a_known_number_informs_the_other_cells(name):
    rows, weights = given(name, {Y: (1.0, 1.0)}, 4000)
    plain = model(name).sample(40_000, 1)
    near = plain[np.abs(plain[:, Y] - 1) < 0.05]
    assert np.average(rows[:, X], weights=weights) == pytest.approx(near[:, X].mean(), abs=0.15)


def test_impossible_evidence_has_no_weight(name):
    assert not given(name, {AMOUNT: (-9, -5)}, 10)[1].any()
