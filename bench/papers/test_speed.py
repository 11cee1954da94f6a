"""A fit and a draw with `preset="paper"`, which should take at most the paper's 10 seconds on two cores."""

import pytest
from bench.papers import tables

import bird


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("table", ["banknote", "wilt"])
def test_the_papers_preset(benchmark, data, table):
    pytest.importorskip("umap")
    benchmark.group = f"the paper's preset, {table}"
    seeds = iter(range(6))

    def next_seed():
        seed = next(seeds)
        return (tables.draw(data(table).parent, table, seed)[0], seed), {}

    def fit_and_sample(rows, seed):
        assert bird.Synthesizer(preset="paper", random_state=seed).fit(rows).sample().shape == rows.shape

    benchmark.pedantic(fit_and_sample, setup=next_seed, rounds=5, warmup_rounds=1)  # the first compiles UMAP
