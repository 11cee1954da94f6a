"""Conditions on a computed column, which only some combinations of its sources meet."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import bird
from bird.model.solving import solutions


def clock(minutes):
    return [f"{m // 60 % 24:02}:{m % 60:02}" for m in minutes]


@cache
def trains(generator, has_gaps):
    rng, n = np.random.default_rng(0), 2000
    due = rng.integers(6 * 60, 22 * 60, n)
    delay = np.rint(rng.exponential(3 + (due - 360) / 30)).astype(int)
    table = pd.DataFrame({"due": clock(due), "delay": delay, "left": clock(due + delay)})
    if has_gaps:  # the time is known all the same, so the rule leaves it to the model
        table["delay"] = table["delay"].mask(rng.random(n) < 0.3)
        table["due"] = table["due"].mask(rng.random(n) < 0.1)
    model = bird.Synthesizer(generators=[generator], n_clusters=1, random_state=0).fit(table)
    return model, model.sample(150_000, random_state=0)


def n_solved(model, where):
    schema = model.model_.schema
    return len(solutions(schema.rules, model.model_.mixture.space, schema.condition(where)))


@pytest.mark.parametrize(("generator", "has_gaps"), [("gmm", False), ("arf", False), ("gmm", True)])
def test_a_narrow_range_of_a_clock_sum_matches_rejection(generator, has_gaps):
    model, plain = trains(generator, has_gaps)
    where = {"left": ("20:00", "20:09")}
    assert n_solved(model, where) == 1
    rows, expected = model.sample(1500, where=where, random_state=0), plain[plain["left"].between(*where["left"])]
    assert rows["left"].between(*where["left"]).all()
    assert rows["delay"].mean() == pytest.approx(expected["delay"].mean(), rel=0.15)
    np.testing.assert_allclose(rows.isna().mean(), expected.isna().mean(), atol=0.06)


def test_one_value_of_a_clock_sum_is_met_with_few_proposals():
    model, _ = trains("gmm", False)
    where = {"left": "06:17", "delay": (2, None)}
    rows = model.sample(200, where=where, random_state=0)
    assert (rows["left"] == "06:17").all()
    assert rows["due"].tolist() == clock(6 * 60 + 17 - rows["delay"])
    assert rows["delay"].min() == 2
    assert model.model_.drawing(200, where, None, 0)._sources[0]._rate > 0.03


def test_a_product_of_listed_prices_is_met_exactly():
    rng = np.random.default_rng(0)
    price, quantity = rng.choice(np.arange(1, 41) * 2.5, 2000), rng.integers(1, 30, 2000)
    table = pd.DataFrame({"price": price, "quantity": quantity, "total": price * quantity})
    model = bird.Synthesizer(generators=["gmm"], n_clusters=1, random_state=0).fit(table)
    assert n_solved(model, {"total": 150}) == 1
    rows = model.sample(500, where={"total": 150}, random_state=0)
    assert (rows["price"] * rows["quantity"] == 150).all()
    assert set(rows["quantity"]) >= {2, 3, 4, 5, 6, 10, 12, 15, 20}
