"""Fit each method on half of each table, side by side, and score its rows against the other half.

Results are appended to a file in `--out`, so a run can be resumed or widened. The synthetic tables are kept beside it.
"""

from __future__ import annotations

import argparse
import itertools
import json
import time
import warnings
from pathlib import Path

import pandas as pd
from bench import tables
from bench.fidelity.methods import METHODS, STAGES
from bench.fidelity.scores import score

import bird

KEYS = ["method", "table", "seed"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.fidelity", description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("build/fidelity"))
    parser.add_argument("--methods", default="bird,bird-3s,cart,copula", help=f"'stages', or of {', '.join(METHODS)}")
    parser.add_argument("--tables", default=",".join(tables.TARGETS), help="names, or 'unseen'")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--plot", type=Path, help="where to draw detection against time")
    options = parser.parse_args()
    methods = STAGES if options.methods == "stages" else options.methods.split(",")
    names = list(tables.UNSEEN_TABLES) if options.tables == "unseen" else options.tables.split(",")
    warnings.simplefilter("ignore")
    results = pd.DataFrame(run(options.data, options.out, methods, names, options.seeds))
    means = results.drop(columns="seed").groupby(["method", "table"], sort=False).mean()
    for figure in means:
        print(f"\n{figure}\n{means[figure].unstack(0)[methods].round(3).to_string()}")
    print(f"\nmeans\n{means.groupby('method', sort=False).mean().round(3).to_string()}")
    if options.plot:
        plot(means.groupby("method", sort=False).mean(), options.plot)


def run(data: Path, out: Path, methods: list[str], names: list[str], n_seeds: int) -> list[dict]:
    out.mkdir(parents=True, exist_ok=True)
    log = out / "results.jsonl"
    log.touch()
    done = {tuple(map(result.get, KEYS)): result for result in map(json.loads, log.read_text().splitlines())}
    keys = [(method, name, seed) for seed, name, method in itertools.product(range(n_seeds), names, methods)]
    for method, name, seed in (key for key in keys if key not in done):
        table, target = tables.read(data, name)
        real, unseen = tables.halves(table, seed)
        fit, start = METHODS[method](), time.perf_counter()
        sample, fitted = fit(real, seed), time.perf_counter()
        made, sampled = sample(len(real))[real.columns], time.perf_counter()
        bird.write_table(made, out / f"{name}-{seed}-{method}.csv")
        seconds = {"fit": fitted - start, "sample": sampled - fitted}
        result = {"method": method, "table": name, "seed": seed, **score(real, unseen, made, target), **seconds}
        done[method, name, seed] = result
        with log.open("a") as file:
            print(json.dumps(result), file=file)
    return [done[key] for key in keys]


def plot(means: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for method, row in means.iterrows():
        axes.scatter(row["fit"], row["detection"], 60, "#1769aa" if str(method).startswith("bird") else "#777777")
        label = f"{method}\ncloser {row['closer']:.1f}"
        axes.annotate(label, (row["fit"], row["detection"]), (8, -8), textcoords="offset points")
    axes.set(xlabel="Mean seconds to fit", ylabel="Mean detection (0.5 is best)", ylim=(0.5, 1))
    axes.set_xlim(0, 1.3 * means["fit"].max())
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main()
