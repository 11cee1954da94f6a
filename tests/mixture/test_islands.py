from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bench.papers.toys import blobs

import bird
from bird.budget import Budget
from bird.encoded import Field
from bird.generators import Rows
from bird.mixture.islands import find_islands
from bird.space.fitting import fit_space

VALUES, LABELS = blobs([900, 100], [[0] * 3, [12] * 3], [1, 1], np.random.default_rng(0))
SPACE = fit_space(VALUES, [Field(name) for name in "abc"])


def shuffled(n, seed):
    return np.random.default_rng(seed).permuted(np.tile(VALUES, (n // len(VALUES), 1)), axis=0)


def found(propose, people=None):
    return find_islands(SPACE, Rows.of(VALUES), people, propose, Budget(1), 0)


@pytest.fixture(scope="module")
def model():
    table = pd.DataFrame(VALUES, columns=list("abc"))
    table.loc[::10, "c"] = np.nan
    return bird.Synthesizer(["gmm", "arf"], random_state=0).fit(table)


def test_even_independent_columns_land_on_the_islands_in_their_shares():
    rows, chances = found(shuffled).land(SPACE, shuffled(30_000, 1))
    n_high = (rows > 6).sum(axis=1)
    assert set(n_high) == {0, 3}
    assert np.average(n_high == 3, weights=chances) == pytest.approx(0.1, abs=0.015)


def test_a_generator_that_does_not_stray_is_left_alone():
    fresh, _ = blobs([9000, 1000], [[0] * 3, [12] * 3], [1, 1], np.random.default_rng(1))
    assert found(lambda n, seed: SPACE.snap(fresh)) is None


def test_a_few_peoples_rows_make_no_island():
    assert found(shuffled, np.where(LABELS == 1, -(np.arange(1000) % 4), np.arange(1000))) is None


def test_damaged_islands_are_refused():
    islands = found(shuffled)
    assert islands.fits(SPACE)
    for damage in ({"low": islands.low[:, :2]}, {"high": islands.high * np.nan}, {"chances": islands.chances * 0}):
        assert not replace(islands, **damage).fits(SPACE)


def test_a_saved_model_keeps_its_islands_and_gaps(model, tmp_path):
    model.save(tmp_path / "model.bird")
    rows = bird.load(tmp_path / "model.bird").sample(5000, random_state=0)
    assert rows.equals(model.sample(5000, random_state=0))
    assert ((rows.a > 6) == (rows.b > 6)).mean() > 0.999
    assert rows.c.isna().mean() == pytest.approx(0.1, abs=0.03)


def test_conditions_stay_on_their_island_and_known_cells_may_leave_it(model):
    assert (model.sample(500, where={"a": (6, 20)}, random_state=0).b > 6).mean() > 0.99
    known = pd.DataFrame({"a": [0.5, 12.5], "b": [12.5, 0.5]})
    assert model.complete(known, random_state=0)[["a", "b"]].equals(known)
