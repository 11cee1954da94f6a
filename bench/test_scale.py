"""Fitting and sampling large, wide and many-category tables, with peak memory.

Only a subsample of MiniBooNE is public in the data folder, so the larger tables are drawn from a model of it.
"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
import pytest
from bench.fidelity.methods import METHODS
from bench.tables import halves

import bird
from bird.evaluation import metrics

pytestmark = pytest.mark.filterwarnings("ignore")


@cache
def miniboone(path):
    return bird.Synthesizer("chain", n_clusters=1, random_state=0).fit(path)


def fit_alone(table, model, settings):
    synthesizer, start = bird.Synthesizer(random_state=0, **settings), time.perf_counter()
    synthesizer.fit(table)
    seconds = time.perf_counter() - start
    synthesizer.save(model)
    return {"fit seconds": seconds, "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}


def timed_fit(benchmark, table, folder, **settings):
    """Fit a file in a fresh process, so that the peak memory is the fit's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        figures = benchmark.pedantic(lambda: pool.submit(fit_alone, table, folder / "m", settings).result(), rounds=1)
    benchmark.extra_info.update(figures)
    return bird.load(folder / "m")


@pytest.mark.benchmark(group="fit, by rows")
@pytest.mark.parametrize("n_rows", [13_000, 130_000, 1_300_000])
def test_rows(benchmark, data, tmp_path, n_rows):
    source = miniboone(data("miniboone"))
    bird.write_table(source.sample_batches(n_rows, random_state=0), tmp_path / "t.parquet")
    made = timed_fit(benchmark, tmp_path / "t.parquet", tmp_path).sample(20_000, random_state=0)
    benchmark.extra_info["detection"] = metrics.detection(source.sample(20_000, random_state=1), made)


@pytest.mark.benchmark(group="fit, by columns")
@pytest.mark.parametrize("n_blocks", [1, 10])
def test_columns(benchmark, data, tmp_path, n_blocks):
    source = miniboone(data("miniboone"))
    blocks = [source.sample(15_000, random_state=k).iloc[:, :50].add_prefix(f"{k}_") for k in range(n_blocks)]
    bird.write_table(pd.concat(blocks, axis=1), tmp_path / "t.parquet")
    timed_fit(benchmark, tmp_path / "t.parquet", tmp_path)


@pytest.mark.benchmark(group="fit, flights")
@pytest.mark.parametrize("share", [0.1, 1])
def test_flights(benchmark, data, tmp_path, share):
    table = bird.read_table(data("flights")).sample(frac=1, random_state=0)
    unseen, real = table[:20_000], table[20_000:]
    bird.write_table(real[: int(share * len(real))], tmp_path / "t.parquet")
    model, start = timed_fit(benchmark, tmp_path / "t.parquet", tmp_path), time.perf_counter()
    bird.write_table(model.sample_batches(500_000, random_state=0), tmp_path / "made.parquet")
    benchmark.extra_info["rows a second, to Parquet"] = 500_000 / (time.perf_counter() - start)
    made = bird.read_table(tmp_path / "made.parquet")
    assert (100 * made["hour"] + made["minute"] == made["sched_dep_time"]).all()
    routes = made.merge(table[["origin", "dest"]].drop_duplicates())[["origin", "dest", "distance"]]
    known = routes.merge(table[["origin", "dest", "distance"]].drop_duplicates(), how="left", indicator=True)
    benchmark.extra_info["rows on a real route"] = len(routes) / len(made)
    benchmark.extra_info["of those, with one of its distances"] = np.mean(known["_merge"] == "both")
    modelled = table.columns.drop(["tailnum", "time_hour"])  # one is made up, and the other is text here
    benchmark.extra_info["detection"] = metrics.detection(unseen[modelled], made[modelled][:20_000])


@pytest.mark.benchmark(group="fit, max_time")
@pytest.mark.parametrize("max_time", [2, 5])
@pytest.mark.parametrize("name", ["wilt", "adult", "bankruptcy", "flights"])
def test_max_time(benchmark, data, name, max_time):
    table, model = bird.read_table(data(name), max_rows=100_000), bird.Synthesizer(max_time=max_time, random_state=0)
    benchmark.pedantic(model.fit, (table,), rounds=1)


@cache
def adult_sampler(path, method):
    real = halves(bird.read_table(path))[0]
    if method == "arf":
        return bird.Synthesizer("arf", n_clusters=1, random_state=0).fit(real).sample
    try:
        return METHODS[method]()(real, 0)
    except ImportError as error:
        pytest.skip(str(error))


@pytest.mark.benchmark(group="sampling 200,000 rows of adult")
@pytest.mark.parametrize("method", ["bird", "arf", "cart", "copula"])
def test_sampling(benchmark, data, method):
    benchmark.pedantic(adult_sampler(data("adult"), method), (200_000,), rounds=3 if method in ("bird", "arf") else 1)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("work", ["kernel", "forest", "sampling"])
def test_threads(benchmark, data, work, n_jobs):
    from bird import threads

    benchmark.group = f"threads, {work}"
    points, real = np.random.default_rng(0).normal(size=(20_000, 20)), bird.read_table(data("magic"))
    forest = bird.Synthesizer("arf", n_clusters=1, n_jobs=n_jobs, random_state=0)
    calls = {
        "kernel": lambda: bird.kernels.mmd2(points, points + 1, 1.0),
        "forest": lambda: forest.fit(real),
        "sampling": lambda: adult_sampler(data("adult"), "bird")(200_000),
    }
    with threads.limited(n_jobs):
        benchmark.pedantic(calls[work], rounds=3, warmup_rounds=1)
