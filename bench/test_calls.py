"""Every public call and command, on a small, a large, a wide and a many-category table, with peak memory.

Each runs in a process of its own. The figures are printed at the end as one Markdown table.
"""

import multiprocessing
import os
import re
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bird

pytestmark = pytest.mark.filterwarnings("ignore")

N_SAMPLED = 50_000
N_COMPLETED = 200
WORKBOOK_CELLS = 200_000


def wide():
    """300 integer columns of five levels, tied by a few factors."""
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(5000, 8)) @ rng.normal(size=(8, 300)) / 3 + rng.normal(size=(5000, 300))
    return pd.DataFrame(np.rint(scores).clip(-2, 2).astype(int) + 3).add_prefix("q")


def orders():
    """4,000 products and 1,000 shops, with a key, a name and a date."""
    rng, n = np.random.default_rng(0), 60_000
    product, shop = rng.integers(4000, size=n), rng.integers(1000, size=n)
    return pd.DataFrame(
        {
            "order_id": [f"ORD-{k:07}" for k in range(n)],
            "email": [f"buyer{k}@mail.test" for k in rng.integers(n, size=n)],
            "product": [f"product {k}" for k in product],
            "shop": [f"shop {k}" for k in shop],
            "region": np.array(list("ABCDEFGH"))[shop % 8],
            "day": (np.datetime64("2023-01-01") + rng.integers(700, size=n)).astype(str),
            "price": np.round(rng.lognormal(3, 1, 4000)[product] * rng.uniform(0.8, 1.2, n), 2),
            "quantity": 1 + rng.poisson(1 + product % 3),
        }
    )


# Each table, a class to predict, and a condition.
TABLES = {
    "small": (lambda data: bird.read_table(data("metabric")), "event", "event=0"),
    "large": (lambda data: bird.read_table(data("flights")), "origin", "carrier=AA"),
    "wide": (lambda data: wide(), "q0", "q150>=4"),
    "many categories": (lambda data: orders(), "region", "quantity>=5"),
}


def write_inputs(table, folder):
    """The files that the calls read. A tenth of the rows stay unseen."""
    rows = table.sample(frac=1, random_state=0)
    unseen, real = rows[: len(rows) // 10], rows[len(rows) // 10 :]
    gapped = real[:N_COMPLETED].convert_dtypes()
    files = {
        "real.csv": real,
        "real.parquet": real,
        "real.xlsx": real[: WORKBOOK_CELLS // real.shape[1]],
        "unseen.csv": unseen,
        "gaps.csv": gapped.mask(np.random.default_rng(0).random(gapped.shape) < 0.2),
    }
    for name, part in files.items():
        bird.write_table(part, folder / name)


def model():
    return bird.load("model.bird")


def report(target):
    real, made, unseen = map(bird.read_table, ("real.csv", "made.csv", "unseen.csv"))
    return lambda: bird.evaluate(real, made, holdout=unseen, target=target).to_html()


def shares(target):
    classes = bird.read_table("real.parquet")[target].unique().tolist()
    return partial(model().sample, N_SAMPLED, shares={target: dict.fromkeys(classes, 1 / len(classes))})


def count_batches(model):
    return sum(1 for _ in model.sample_batches(N_SAMPLED, 1000))


def writing(extension):
    return partial(bird.write_table, bird.read_table(f"real.{extension}"), f"out.{extension}")


# Each loads its inputs, and gives the call to time.
CALLS = {
    "`fit`": lambda **_: partial(bird.Synthesizer(random_state=0).fit, bird.read_table("real.parquet")),
    "`read_table`, CSV": lambda **_: partial(bird.read_table, "real.csv"),
    "`read_table`, Parquet": lambda **_: partial(bird.read_table, "real.parquet"),
    "`read_table`, Excel": lambda **_: partial(bird.read_table, "real.xlsx"),
    "`write_table`, CSV": lambda **_: writing("csv"),
    "`write_table`, Parquet": lambda **_: writing("parquet"),
    "`write_table`, Excel": lambda **_: writing("xlsx"),
    "`save`": lambda **_: partial(model().save, "out.bird"),
    "`load`": lambda **_: model,
    "`summary`": lambda **_: model().summary,
    "`sample`, 10 rows": lambda **_: partial(model().sample, 10),
    "`sample`": lambda **_: partial(model().sample, N_SAMPLED),
    "`sample`, `where`": lambda where, **_: partial(model().sample, N_SAMPLED, where=where),
    "`sample`, `shares`": lambda target, **_: shares(target),
    "`sample_batches`": lambda **_: partial(count_batches, model()),
    "`complete`": lambda **_: partial(model().complete, bird.read_table("gaps.csv")),
    "`complete`, most likely": lambda **_: partial(model().complete, bird.read_table("gaps.csv"), most_likely=True),
    "`evaluate`, with its page": lambda target, **_: report(target),
}
COMMANDS = {
    "inspect": "real.csv",
    "fit": "real.csv -o out.bird --max-time 3",
    "synth": "real.csv -o out.csv --max-time 3",
    "sample": f"model.bird -n {N_SAMPLED} -o out.csv",
    "complete": "model.bird gaps.csv -o out.csv",
    "evaluate": "real.csv made.csv --holdout unseen.csv --target {target} --html out.html",
}
# A child's `ru_maxrss` would start from its parent's.
MEASURED_COMMAND = (
    "import atexit, pathlib, bird.cli;"
    "atexit.register(lambda: print(pathlib.Path('/proc/self/status').read_text()));"
    "bird.cli.main()"
)


class Child:
    """The steps of one measurement. They run in turn in the same process."""

    @classmethod
    def prepare(cls, folder, call, **details):
        os.chdir(folder)
        cls.call = CALLS[call](**details)

    @classmethod
    def run(cls):
        cls.result = cls.call()
        return Path("/proc/self/status").read_text()

    @classmethod
    def keep_model(cls):
        cls.result.save("model.bird")
        bird.write_table(cls.result.sample(random_state=0), "made.csv")


def in_child(folder, call, timer=lambda work: work(), **details):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["bird.synthesizer", "bird.evaluation", "sklearn.ensemble", "lightgbm"])
    with ProcessPoolExecutor(1, context) as pool:
        pool.submit(Child.prepare, folder, call, **details).result()
        status = timer(lambda: pool.submit(Child.run).result())
        if call == "`fit`":
            pool.submit(Child.keep_model).result()
    return status


@pytest.fixture(scope="module", params=TABLES)
def case(request, data, tmp_path_factory):
    """A table's name, the folder of its files, and its target and condition."""
    make, target, where = TABLES[request.param]
    folder = tmp_path_factory.mktemp("calls")
    write_inputs(make(data), folder)
    return request.param, folder, {"target": target, "where": where}


@pytest.fixture(scope="session")
def cells(request):
    """The table's cells, by row and column."""
    cells = defaultdict(dict)
    yield cells
    lines = [["Seconds (peak GB)", *map(str.capitalize, TABLES)], ["---"] * (len(TABLES) + 1)]
    lines += [[title, *(row.get(name, "") for name in TABLES)] for title, row in cells.items()]
    with request.config.pluginmanager.get_plugin("capturemanager").global_and_fixture_disabled():
        print("", *(f"| {' | '.join(line)} |" for line in lines), sep="\n")


@pytest.fixture
def record(benchmark, case, cells):
    """Gives a function that takes a row's title, and the status of the process that was timed."""
    name, _, _ = case
    benchmark.group = f"every call, {name} table"

    def record(title, status):
        benchmark.extra_info["peak GB"] = peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 2**20
        cells[title][name] = f"{benchmark.stats['mean']:.2f} ({peak:.1f})"

    return record


def fit_once(folder):
    if not (folder / "model.bird").exists():
        in_child(folder, "`fit`")


@pytest.mark.parametrize("call", CALLS)
def test_call(benchmark, case, record, call):
    _, folder, details = case
    if call != "`fit`":
        fit_once(folder)
    record(call, in_child(folder, call, benchmark.pedantic, **details))


@pytest.mark.parametrize("command", COMMANDS)
def test_command(benchmark, case, record, command):
    _, folder, details = case
    fit_once(folder)
    line = [sys.executable, "-c", MEASURED_COMMAND, command, *COMMANDS[command].format(**details).split()]
    status = benchmark.pedantic(subprocess.check_output, (line,), {"cwd": folder, "text": True})
    record(f"`bird {command}`" + ", 3 s allowed" * ("--max-time" in line), status)
