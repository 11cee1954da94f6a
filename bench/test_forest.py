"""`arf` against arfpy, at arfpy's settings. The peer needs the `arfpy` extra."""

import pytest
from bench.fidelity.methods import arfpy, ours
from bench.tables import halves

import bird
from bird.evaluation import metrics
from bird.generators.arf import AdversarialForest


@pytest.mark.filterwarnings("ignore")
@pytest.mark.benchmark(group="forest on magic")
@pytest.mark.parametrize("library", ["bird", "arfpy"])
def test_fit(benchmark, data, library):
    real, unseen = halves(bird.read_table(data("magic")))
    if library == "arfpy":
        pytest.importorskip("arfpy")
    fit = arfpy() if library == "arfpy" else ours(generators=[AdversarialForest(30, 5)], n_clusters=1)
    sample = benchmark.pedantic(fit, (real, 0), rounds=1 if library == "arfpy" else 3)
    benchmark.extra_info["detection"] = metrics.detection(unseen, sample(len(real)))
