"""Any table that is accepted comes back with its schema, its ranges and its rules."""

import os

import numpy as np
import pandas as pd
import pytest

import bird
from product.common import quick

START = pd.Timestamp("2021-03-01")
ORDERED = {
    "float": lambda rng, n: rng.normal(0, 10.0 ** rng.integers(-6, 9), n),
    "float32": lambda rng, n: rng.random(n, np.float32),
    "price": lambda rng, n: rng.lognormal(3, 1, n).round(2),
    "zeros": lambda rng, n: np.where(rng.random(n) < 0.6, 0, rng.exponential(50, n).round(1)),
    "int8": lambda rng, n: rng.integers(-128, 128, n).astype(np.int8),
    "uint": lambda rng, n: rng.poisson(2, n).astype(np.uint16),
    "nullable": lambda rng, n: pd.array(rng.integers(0, 50, n), "Int32"),
    "day": lambda rng, n: START + pd.to_timedelta(rng.integers(0, 400, n), "D"),
    "zoned": lambda rng, n: START.tz_localize("Europe/Berlin") + pd.to_timedelta(rng.integers(0, 10**7, n), "s"),
    "span": lambda rng, n: pd.to_timedelta(rng.integers(0, 5000, n), "min"),
}
OTHERS = {
    "label": lambda rng, n: rng.choice(["a", "None", "é b"], n),
    "category": lambda rng, n: pd.Categorical(rng.choice(["low", "high"], n), ["low", "high"], ordered=True),
    "flag": lambda rng, n: rng.random(n) < 0.4,
    "maybe": lambda rng, n: pd.array(rng.random(n) < 0.5, "boolean"),
    "key": lambda rng, n: [f"K-{k:05}" for k in rng.permutation(9 * n)[:n]],
    "constant": lambda rng, n: np.full(n, 7),
    "empty": lambda rng, n: np.full(n, np.nan),
}


def random_table(rng):
    """A table, and checks of the rules that hold in it."""
    n, makers, columns, rules = rng.choice([12, 80, 300]), ORDERED | OTHERS, {}, {}
    for kind in rng.choice(list(makers), rng.integers(1, 7), replace=False).tolist():
        column = pd.Series(makers[kind](rng, n))
        has_gaps = kind not in ("int8", "uint", "flag", "constant") and rng.random() < 0.4
        columns[kind] = column.mask(rng.random(n) < 0.25) if has_gaps else column
    if "day" in columns:
        columns["end"] = columns["day"] + pd.to_timedelta(rng.integers(0, 60, n), "D")
        rules["day <= end"] = lambda rows: not (rows.day > rows.end).any()
    if "price" in columns and "uint" in columns:
        columns["total"] = (columns["price"] * columns["uint"]).round(2)
        rules["total = price * uint"] = lambda rows: np.allclose(rows.total, rows.price * rows.uint, equal_nan=True)
    return pd.DataFrame(columns), rules


@pytest.mark.parametrize("seed", range(int(os.environ.get("BIRD_FUZZ", 24))))
def test_a_random_table_comes_back_with_its_schema_ranges_and_rules(tmp_path, seed):
    table, rules = random_table(np.random.default_rng(seed))
    quick(["gmm", "arf", "chain"][seed % 3], rules=list(rules), random_state=seed).fit(table).save(tmp_path / "model")
    rows = bird.load(tmp_path / "model").sample(500, random_state=seed)
    assert len(rows) == 500 and rows.dtypes.astype(str).equals(table.dtypes.astype(str))
    assert [rule for rule, holds in rules.items() if not holds(rows)] == []
    for name, real in table.items():
        made = rows[name].dropna()
        assert real.hasnans or len(made) == 500, name
        if name == "key":
            assert len(table) < 80 or (made.is_unique and made.str.fullmatch(r"K-\d+").all())
        elif name in ORDERED or name in ("end", "total"):
            assert made.between(real.min(), real.max()).all(), name
        elif name not in ("label", "category") or real.value_counts().min() >= 5:  # rarer labels are withheld
            assert made.isin(real).all() and made.dtype == real.dtype, name
