import numpy as np
import pytest

from bird.table.files import read_table
from bird.table.schema import Schema


@pytest.mark.parametrize("name", ["adult", "bankruptcy", "flights"])
@pytest.mark.parametrize("rules", [None, False], ids=["with rules", "without"])
def test_fit_a_schema(benchmark, data, name, rules):
    benchmark.group = f"schema of {name}"
    benchmark(Schema.fit, read_table(data(name)), rules=rules)


@pytest.mark.parametrize("n_columns", [50, 500])
@pytest.mark.parametrize("rules", [None, False], ids=["with rules", "without"])
def test_fit_a_wide_schema(benchmark, n_columns, rules):
    benchmark.group = "schema of 6,000 rows of correlated numbers"
    random = np.random.default_rng(0)
    table = random.normal(size=(6000, 5)) @ random.normal(size=(5, n_columns))
    benchmark(Schema.fit, table + random.normal(0, 0.3, table.shape), rules=rules)


@pytest.mark.parametrize("name", ["adult", "flights"])
def test_check_rows(benchmark, data, name):
    benchmark.group = "checking rows against the rules"
    schema, matrix, _ = Schema.fit(read_table(data(name)))
    benchmark(schema.accept, matrix)
