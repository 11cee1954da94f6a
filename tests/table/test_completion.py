import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bird.encoded import LARGEST
from bird.table.schema import Schema
from table.ruled import obeyed, orders

TABLE = orders()


@pytest.fixture(scope="module")
def fitted():
    return Schema.fit(TABLE)[:2]


def complete(fitted, table, n_candidates=60):
    """Draw each field from the real ones within the evidence, and take each row's first consistent candidate."""
    schema, matrix = fitted
    random, task = np.random.default_rng(0), schema.completion(table)
    index = np.repeat(np.arange(len(task)), n_candidates)
    low, high = task.evidence.low[index], task.evidence.high[index]
    candidates = np.empty(low.shape)
    for field, cells in enumerate(np.sort(matrix, axis=0).T):
        first = np.searchsorted(cells, low[:, field])
        after = np.where(np.isinf(high[:, field]), len(cells), np.searchsorted(cells, high[:, field], side="right"))
        picked = cells.take(random.integers(first, np.maximum(after, first + 1)), mode="clip")
        candidates[:, field] = np.where(low[:, field] < high[:, field], picked, low[:, field])
    passes = task.consistent(index, candidates).reshape(len(task), n_candidates)
    chosen = candidates[np.arange(len(task)) * n_candidates + passes.argmax(axis=1)]
    return task.fill(chosen, seed=0), passes.any(axis=1)


def test_known_cells_stay_and_filled_rows_obey_the_rules(fitted):
    real = orders(400, seed=1).set_axis(np.arange(400)[::-1] // 2)
    hidden = real.mask(np.random.default_rng(0).random(real.shape) < 0.2)
    filled, found = complete(fitted, hidden)
    pd.testing.assert_frame_equal(filled.where(hidden.notna()), hidden)
    assert filled.drop(columns="closed").notna().all(axis=None)
    assert found.mean() > 0.98
    assert obeyed(filled[found]).all(axis=None)


@pytest.mark.parametrize("name", ["net", "gross", "price", "quantity", "tax", "dial", "city", "region", "month"])
def test_a_cell_that_the_rules_settle_gets_its_real_value(fitted, name):
    filled, found = complete(fitted, TABLE[:50].drop(columns=name), 1 if name != "region" else 2)
    assert found.all()
    pd.testing.assert_frame_equal(filled, TABLE[:50])


def test_known_cells_may_force_a_value_beyond_its_usual_range(fitted):
    table = pd.DataFrame({"gross": [90_000.0, 31.01], "price": [None, 10.0], "quantity": None, "tax": None})
    filled, found = complete(fitted, table)
    assert found.all() and (filled["tax"] >= 0).all()
    assert obeyed(filled)[["net", "gross"]].all(axis=None)


def test_a_cell_that_a_rule_says_is_empty_stays_empty(fitted):
    table = TABLE[:200].assign(closed=pd.NaT)
    filled, _ = complete(fitted, table)
    assert (filled["closed"].isna() == (table["status"] == "open")).all()


def test_evidence_tells_gaps_from_cells_to_fill_and_cells_that_may_be_either(fitted):
    schema = fitted[0]
    evidence = schema.completion(pd.DataFrame({"status": ["open", "sent", None], "rooms": [7, 7, None]})).evidence
    names = [field.name for field in schema.fields]
    np.testing.assert_array_equal(evidence.high[:, names.index("closed - placed")], [np.nan, LARGEST, np.inf])
    np.testing.assert_array_equal(evidence.high[:, names.index("beds")], [7, 7, LARGEST])


def test_rows_that_break_a_rule_or_bring_new_labels_are_completed_all_the_same(fitted):
    table = TABLE[:20].assign(beds=99, city="elsewhere", note="mine", tax=np.nan, gross=np.nan)
    filled, found = complete(fitted, table)
    assert found.all() and filled["gross"].notna().all()
    pd.testing.assert_frame_equal(filled.drop(columns=["tax", "gross"]), table.drop(columns=["tax", "gross"]))


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table])
def test_the_users_kind_of_table_comes_back(fitted, kind):
    table = kind({"plan": ["gold", None], "quantity": [None, 3], "price": [None, None]})
    filled, _ = complete(fitted, table)
    assert type(filled) is type(table)
    assert sorted(pa.table(filled).column_names) == sorted(TABLE.columns)
    assert [pa.table(filled)[name].null_count for name in ("plan", "quantity", "price")] == [0, 0, 0]
    assert pa.table(filled)["quantity"].type == pa.int64()


def test_a_categorical_column_gains_the_labels_it_needs(fitted):
    filled, _ = complete(fitted, pd.DataFrame({"plan": pd.Categorical(["gold", *[None] * 30])}))
    assert filled["plan"].dtype == "category" and set(filled["plan"]) == {"gold", "plus", "basic"}


def test_an_unreadable_cell_and_a_foreign_table_are_errors(fitted):
    with pytest.raises(ValueError, match="'price' has 'cheap' in row 2"):
        fitted[0].completion(pd.DataFrame({"price": ["1.50", "cheap"]}))
    with pytest.raises(ValueError, match="none of the model's columns"):
        fitted[0].completion(pd.DataFrame({"other": [1]}))
