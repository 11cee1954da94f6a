"""Random tables whose columns depend on each other in random ways, with gaps, words and odd types."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bird.table.schema import Schema
from table.ruled import independent, orders


def random_table(seed):
    random = np.random.default_rng(seed)
    n = int(random.choice([3, 30, 200, 600]))
    table = pd.DataFrame({"x": random.normal(50, 20, n).round(1), "k": random.integers(1, 9, n)})
    table["d"] = pd.Timestamp("2021-03-01") + pd.to_timedelta(random.integers(20_000, size=n), "Dh"[seed % 2])
    x, k, d = table["x"], table["k"], table["d"]
    makers = [
        lambda: x * k,
        lambda: (x / (k - 1)).astype("float32"),
        lambda: x + random.exponential(2, n).round(1),
        lambda: x * 1e250,
        lambda: (k * 1000 + 7).astype("Int64"),
        lambda: k > 4,
        lambda: k.map("label {}".format).where(random.random(n) > 0.02, pd.Series(range(n)).map("rare {}".format)),
        lambda: pd.Categorical(k % 3),
        lambda: x.astype(str).where(k > 2, "<5"),
        lambda: x.map("${:,.2f}".format),
        lambda: d + pd.to_timedelta(k, "D"),
        lambda: (d + pd.to_timedelta(random.integers(300, size=n), "h")).dt.tz_localize("UTC").dt.tz_convert("CET"),
        lambda: d.dt.strftime("%d %b %Y"),
        lambda: d.dt.year,
        lambda: pd.to_timedelta(k * 90, "s"),
        lambda: pd.Series(random.integers(n // 3 + 1, size=n)).map("user{}@example.org".format),
        lambda: pd.Series(range(n)),
        lambda: pd.Series(["same"] * n),
        lambda: pd.Series([None] * n),
    ]
    for index in random.choice(len(makers), 6, replace=False):
        gaps = [np.zeros(n, bool), np.zeros(n, bool), k == 3, random.random(n) < 0.2][random.integers(4)]
        table[int(index)] = pd.Series(makers[index]()).mask(gaps)
    return table


@pytest.mark.parametrize("seed", range(24))
def test_any_table_is_fitted_saved_conditioned_and_completed(seed):
    table = random_table(seed)
    schema, matrix, _ = Schema.fit(table)
    schema = Schema.restore(json.loads(json.dumps(schema.state(), allow_nan=False)))
    assert schema.accept(matrix).mean() > (0.8 if len(table) > 100 else 0.1)

    drawn = independent(matrix, 1500, seed)
    drawn = drawn[schema.accept(drawn)]
    rows = schema.decode(drawn, seed=0)
    assert list(map(str, rows.dtypes)) == list(map(str, table.dtypes))

    for label, column in zip(table.columns, schema.encoder.columns, strict=True):
        cells = rows[label]
        if cells.isna().any():
            np.testing.assert_array_equal(schema.accept(drawn, schema.condition({label: None})), cells.isna())
        if column.kind in ("number", "date", "duration") and cells.notna().any():
            wanted = (cells == (value := cells.dropna().iloc[0])).fillna(False)
            np.testing.assert_array_equal(schema.accept(drawn, schema.condition({label: value})), wanted)

    hidden = table.mask(np.random.default_rng(seed).random(table.shape) < 0.3)
    task = schema.completion(hidden)
    low, high = task.evidence.low, task.evidence.high
    assert not (low > high).any()
    candidates = np.where(low < high, matrix, low)
    assert task.consistent(np.arange(len(table)), candidates).mean() > 0.2
    filled = task.fill(candidates, seed=0)
    assert ((filled.astype(object) == hidden.astype(object).where(hidden.notna(), -1)) | hidden.isna()).all(axis=None)


@pytest.mark.parametrize("kind", [pl.from_pandas, lambda table: table[["price", "quantity", "net"]].to_numpy()])
def test_rows_are_delivered_as_the_kind_of_table_that_was_fitted(kind):
    table = kind(orders(300))
    schema, matrix, _ = Schema.fit(table)
    rows = Schema.restore(schema.state()).deliver(schema.decode(matrix, seed=0))
    assert rows.equals(table) if isinstance(table, pl.DataFrame) else np.array_equal(rows, table)


def test_a_lookup_counts_people_and_not_their_rows():
    random = np.random.default_rng(0)
    person = np.append(np.repeat(np.arange(200), 4), [200] * 30)
    ward = np.append(random.integers(6, size=200), 6)[person]
    table = pd.DataFrame({"email": [f"p{i}@example.org" for i in person], "ward": ward, "fee": 1000 + ward**3 * 37})
    schema, _, people = Schema.fit(table)
    assert len(set(people)) == 201
    assert "lookup" in {rule["kind"] for rule in schema.describe()["rules"]}
    assert str(1000 + 6**3 * 37) not in json.dumps(schema.state()["rules"])
