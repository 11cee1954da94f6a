"""Steps that are no round decimal, and heaps, are found and kept, and none is found where there is none."""

import json

import numpy as np
import pandas as pd
import pytest

from bird.table.columns.lattice import Lattice
from bird.table.encoder import Encoder
from bird.table.schema import Schema

COUNTS = np.arange(1, 3000)


def digits(values, n):
    return np.array([float(f"{value:.{n}g}") for value in values])


HABITS = {
    "minutes": lambda k: k / 60,
    "months": lambda k: digits(k / 12, 7),
    "ounces": lambda k: np.floor(k / 16 * 100 + 0.5) / 100,
    "days": lambda k: np.round(k / 365.25, 5),
    "pounds": lambda k: np.round(k * 0.4536, 3),
    "centred": lambda k: k - 1234.5678901234567,
    "fahrenheit": lambda k: np.round(k * 0.18 + 32, 2),
    "single cents": lambda k: (k / 100).astype(np.float32).astype(float),
    "printed single cents": lambda k: digits((k / 100).astype(np.float32), 15),
    "log": lambda k: np.round(np.log(k), 6),
    "log10": lambda k: np.log10(k / 10),
    "root": lambda k: np.sqrt(k).astype(np.float32).astype(float),
}


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def fitted(values):
    encoder, matrix, _ = Encoder.fit(pd.DataFrame({"x": values}))
    return Encoder.restore(json.loads(json.dumps(encoder.state()))), matrix


def decoded(encoder, matrix):
    return encoder.decode(matrix, seed=0).x.to_numpy()


def smooth(encoder, matrix):
    """What a model that draws evenly between the quartiles would make."""
    return decoded(encoder, np.linspace(*np.quantile(matrix, [0.25, 0.75]), 5000)[:, None])


def on(values, allowed):
    return np.isclose(values[:, None], allowed, rtol=1e-12, atol=0).any(axis=1)


def heaped(rng, n=1500):
    units = rng.choice([1, 100, 1000], n, p=[0.4, 0.3, 0.3])
    return (np.rint(rng.lognormal(12, 0.5, n) / units) * units).astype(int)


@pytest.mark.parametrize("habit", HABITS.values(), ids=HABITS)
def test_any_step_is_kept(rng, habit):
    real = habit(rng.choice(COUNTS, 700))
    encoder, matrix = fitted(real)
    np.testing.assert_allclose(decoded(encoder, matrix), real, rtol=1e-12)
    made = np.unique(smooth(encoder, matrix))
    assert on(made, habit(COUNTS)).all()
    assert len(made) > 1000


@pytest.mark.parametrize("name", ["minutes", "pounds", "log"])
def test_a_minority_off_the_step_neither_hides_it_nor_is_lost(rng, name):
    real = HABITS[name](np.append(rng.choice(COUNTS, 800), rng.uniform(1, 3000, 200)))
    encoder, matrix = fitted(real)
    np.testing.assert_allclose(decoded(encoder, matrix), real, rtol=1e-11)
    assert on(smooth(encoder, matrix), HABITS[name](COUNTS)).mean() == pytest.approx(0.8, abs=0.07)


def test_common_values_keep_their_last_bits(rng):
    real = np.append(rng.choice(COUNTS, 500) / 60, [np.nextafter(7.5, 8)] * 9 + [np.pi] * 9)
    np.testing.assert_array_equal(decoded(*fitted(real))[500:], real[500:])


def test_heaps_keep_their_shares(rng):
    real = heaped(rng, 800)
    encoder, matrix = fitted(real)
    np.testing.assert_array_equal(decoded(encoder, matrix), real)
    made = smooth(encoder, matrix)
    for unit in (10, 100, 1000):
        assert np.mean(made % unit == 0) == pytest.approx(np.mean(real % unit == 0), abs=0.07)


@pytest.mark.parametrize("n", [20, 100, 400, 3000])
def test_chance_makes_no_step(rng, n):
    draws = [rng.lognormal(0, sigma, n) * 10.0**power for sigma in (0.01, 0.5, 3) for power in (-2, 0, 2, 5)]
    stores = [np.asarray, np.rint, lambda x: x.round(3), lambda x: x.astype(np.float32)]
    stores += [lambda x: digits(x, 5)] * (n > 100)  # Among few values, a limit on digits may pass for a heap.
    frame = pd.DataFrame(dict(enumerate(store(draw) for draw in draws for store in stores)))
    grids = [getattr(column, "grid", None) for column in Encoder.fit(frame)[0].columns]
    assert not [grid for grid in grids if isinstance(grid, Lattice)]


@pytest.mark.parametrize("name", ["months", "centred", "log", "heaps"])
def test_bounds_hold_just_the_numbers_in_range(rng, name):
    real = heaped(rng) if name == "heaps" else HABITS[name](rng.choice(COUNTS, 700))
    encoder, matrix = fitted(real)
    column, numbers = encoder.columns[0], decoded(encoder, matrix)
    ranges = [(value, value) for value in numbers[:10]] + [(-np.inf, numbers[0]), (numbers[0] + 1e-4, np.inf)]
    for low, high in ranges:
        ((first, last),) = column.bounds(low, high)[0]
        np.testing.assert_array_equal(
            (matrix[:, 0] >= first) & (matrix[:, 0] <= last), (numbers >= low) & (numbers <= high)
        )
    assert column.bounds(numbers[0] + 1e-5, numbers[0] + 2e-5) is None


@pytest.mark.parametrize("name", ["centred", "pounds", "fahrenheit"])
def test_no_constant_is_the_value_of_a_row(rng, name):
    real = HABITS[name](rng.choice(COUNTS[1500:], 300, replace=False))
    grid = fitted(real)[0].columns[0].grid
    ruler = getattr(grid, "ruler", None)
    assert not grid.exact
    assert ruler is None or abs(ruler.origin) <= ruler.unit / 2


def test_a_copy_in_some_rows_stays_a_copy_in_the_matrix(rng):
    billed = heaped(rng)
    paid = np.where(rng.random(len(billed)) < 0.4, billed, heaped(rng) // 100 * 100)
    _, matrix, _ = Encoder.fit(pd.DataFrame({"billed": billed, "paid": paid}))
    np.testing.assert_array_equal(matrix[:, 0] == matrix[:, 1], billed == paid)


def test_a_sum_of_heaped_columns_is_still_a_rule(rng):
    frame = pd.DataFrame({"land": heaped(rng), "house": heaped(rng)})
    schema, matrix, _ = Schema.fit(frame.assign(total=frame.land + frame.house))
    made = schema.decode(matrix * rng.uniform(0.9, 1.1, matrix.shape), seed=0)
    assert made.total.eq(made.land + made.house).all()
    assert np.mean(made.land % 100 == 0) > 0.3
