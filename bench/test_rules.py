import numpy as np
import pytest

import bird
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


@pytest.mark.benchmark(group="rules of flights")
@pytest.mark.parametrize("share", [0.1, 1.0])
def test_flights_keep_their_clocks_and_routes(benchmark, data, share):
    table = read_table(data("flights"))
    model = bird.Synthesizer(random_state=0).fit(table.sample(frac=share, random_state=0))
    rows, route = benchmark.pedantic(model.sample, (100_000,), rounds=1), ["origin", "dest", "distance"]

    def minutes(name):
        return rows[name] // 100 * 60 + rows[name] % 100

    named = rows[rows["dest"].isin(table["dest"])]
    benchmark.extra_info["right distances"] = len(named.merge(table[route].drop_duplicates())) / len(named)
    assert (100 * rows["hour"] + rows["minute"] == rows["sched_dep_time"]).all()
    for end in ("dep", "arr"):
        misses = (minutes(f"{end}_time") - minutes(f"sched_{end}_time") - rows[f"{end}_delay"]) % 1440
        assert (misses.dropna() == 0).all()
