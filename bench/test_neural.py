"""Each neural generator alone against Synthcity's version at its defaults, which needs the `synthcity` extra."""

import time
import warnings

import numpy as np
import pandas as pd
import pytest
from bench.tables import halves

import bird
from bird.evaluation import metrics
from bird.generators import create
from bird.mixture.recipe import Recipe

SHARED = ["ctgan", "tvae", "rtvae", "nflow", "ddpm"]
# Seconds of work. Left alone, ddpm goes on improving for longer than a fifth of Synthcity's time.
BUDGETS = {"ddpm": 2.5}


def ours(name, folder):
    create(name)  # so that neither side's imports are timed
    model = bird.Synthesizer(generators=[name], n_clusters=1, preset=Recipe(seconds=BUDGETS.get(name)), random_state=0)
    return lambda real: model.fit(real).sample(len(real))


def theirs(name, folder):
    with warnings.catch_warnings():
        plugin = pytest.importorskip("synthcity.plugins").Plugins(categories=["generic"]).get(name, workspace=folder)
    return lambda real: plugin.fit(real).generate(len(real)).dataframe()


def independent(name, folder):
    rng = np.random.default_rng(0)
    return lambda real: real.apply(rng.permutation)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("route", [ours, theirs, independent], ids=["bird", "synthcity", "independent"])
@pytest.mark.parametrize("table", ["banknote", "metabric", "wilt"])
@pytest.mark.parametrize("name", SHARED)
def test_fit_and_sample(benchmark, data, tmp_path, name, table, route):
    benchmark.group = f"{name}, {table}"
    real, unseen = halves(pd.read_csv(data(table)))
    synthesize, start = route(name, tmp_path), time.process_time()
    made = benchmark.pedantic(synthesize, (real,), rounds=1)
    benchmark.extra_info["cpu_seconds"] = time.process_time() - start
    assert made.shape == real.shape
    benchmark.extra_info["detection"] = metrics.detection(unseen, made)


@pytest.mark.parametrize("name", [*SHARED, "vae-bgm", "flow-matching"])
def test_sampling(benchmark, data, name):
    benchmark.group = "10,000 rows of magic"
    model = bird.Synthesizer(generators=[name], n_clusters=1, random_state=0).fit(halves(data("magic"))[0])
    assert len(benchmark(model.sample, 10_000)) == 10_000
