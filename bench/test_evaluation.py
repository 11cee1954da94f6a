"""The metrics against SDMetrics, scikit-learn and PyTorch, and the whole report."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import pairwise_distances_chunked
from sklearn.neighbors import NearestNeighbors

from bird import kernels
from bird.evaluation import evaluate, metrics

BLOCK = 256


def halves(path):
    rows = pd.read_csv(path).sample(frac=1, random_state=0)
    return rows.iloc[::2], rows.iloc[1::2]


def sdmetrics_quality(real, synthetic):
    from sdmetrics.reports.single_table import QualityReport

    kinds = {name: {"sdtype": "numerical" if real[name].dtype.kind in "if" else "categorical"} for name in real}
    report = QualityReport()
    report.real_correlation_threshold = report.real_association_threshold = 0
    labels = {name: object for name in real if kinds[name]["sdtype"] == "categorical"}
    report.generate(real.astype(labels), synthetic.astype(labels), {"columns": kinds}, verbose=False)
    return report.get_score()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("route", ["bird", "sdmetrics"])
@pytest.mark.parametrize("table", ["adult", "bankruptcy"])
def test_shapes_and_pairs(benchmark, data, table, route):
    pytest.importorskip(route)
    benchmark.group = f"Shapes and pairs, {table}"
    tables = halves(data(table))
    score = benchmark.pedantic({"bird": metrics.quality_score, "sdmetrics": sdmetrics_quality}[route], tables, rounds=3)
    assert score == pytest.approx(metrics.quality_score(*tables), abs=1e-4)


def sklearn_support(points, others):
    radius = 1.2 * NearestNeighbors(n_neighbors=4).fit(points).kneighbors()[0][:, -1].mean()

    def misses(distances, start):
        return np.minimum(distances / radius, 1, out=distances).prod(axis=1)

    chunks = pairwise_distances_chunked(others, points, reduce_func=misses, working_memory=16)
    return 1 - np.concatenate(list(chunks)).mean()


def torch_support(points, others):
    points, others = torch.from_numpy(points), torch.from_numpy(others)
    fourth = [torch.cdist(block, points).topk(5, largest=False).values[:, -1] for block in points.split(BLOCK)]
    radius = 1.2 * torch.cat(fourth).mean()
    misses = [torch.cdist(block, points).div_(radius).clamp_(max=1).prod(1) for block in others.split(BLOCK)]
    return 1 - float(torch.cat(misses).mean())


@pytest.mark.parametrize("route", ["bird", "sklearn", "torch"])
def test_precision_and_recall(benchmark, route):
    benchmark.group = "Precision and recall, 20,000 x 50"
    x, y = np.random.default_rng(0).normal(size=(2, 20_000, 50)).astype(np.float32)
    y *= 1.2
    routes = {
        "bird": lambda: kernels.precision_recall(x, y),
        "sklearn": lambda: (sklearn_support(x, y), sklearn_support(y, x)),
        "torch": lambda: (torch_support(x, y), torch_support(y, x)),
    }
    assert benchmark.pedantic(routes[route], rounds=2) == pytest.approx(routes["bird"](), abs=1e-3)


def test_whole_report(benchmark, data):
    benchmark.group = "The whole report, adult"
    real, holdout = halves(data("adult"))
    copy = real.sample(frac=1, replace=True, random_state=0)
    page = benchmark.pedantic(lambda: evaluate(real, copy, holdout=holdout, target="income").to_html(), rounds=3)
    assert "Gives training rows away" in page


MILLION_ROWS = """
import resource, sys
import pandas as pd
from bird.evaluation import evaluate

rows = pd.read_csv(sys.argv[1])
real, made, unseen = (rows.sample(n, replace=True, random_state=i) for i, n in enumerate([10**6, 10**6, 250_000]))
evaluate(real, made, holdout=unseen, target="arr_delay").to_html()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def test_a_million_rows_fit_in_2_gb(benchmark, data):
    benchmark.group = "The whole report, a million rows of flights"
    peak = int(benchmark.pedantic(subprocess.check_output, ([sys.executable, "-c", MILLION_ROWS, data("flights")],)))
    benchmark.extra_info["peak_bytes"] = peak
    assert peak < 2e9
