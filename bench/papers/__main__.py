"""python -m bench.papers --data FOLDER"""

from __future__ import annotations

import argparse
import shutil
import sys
from pathlib import Path

from bench.papers import bandits, comparisons, page, pictures, rate, recall, targets, vae_bgm
from bench.papers.study import Study

PARTS = {
    "headline": comparisons.headline,
    "recall": recall.recall,
    "baselines": comparisons.baselines,
    "minority": comparisons.minority,
    "ablations": comparisons.ablations,
    "choices": comparisons.choices,
    "moons": pictures.moons,
    "small-cluster": pictures.small_cluster,
    "bandits": bandits.accuracy,
    "rewards": bandits.rewards,
    "rate": rate.rate,
    "vae-bgm": vae_bgm.vae_bgm,
    "targets": targets.targets,
    "protocol": page.protocol,
}
QUICK = {"seeds": 1, "side_seeds": 1, "budget": 0.1, "side_budget": 0.02, "embedding": "pca", "trees": 20, "tests": 5}


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.papers", argument_default=argparse.SUPPRESS)
    parser.add_argument("--data", type=Path, required=True, help="the folder of tables")
    parser.add_argument("--out", type=Path, default=Path("build/papers"), help="the folder for results and runs")
    parser.add_argument("--only", choices=PARTS, action="append", help="a part to run; may be repeated")
    parser.add_argument("--redo", metavar="METHOD", action="append", help="forget its kept runs; may be repeated")
    parser.add_argument("--page", type=Path, help="the page whose tables and pictures to replace: docs/papers.md")
    parser.add_argument("--quick", action="store_true", help="one seed, tiny budgets and no UMAP")
    parser.add_argument("--seeds", type=int, help="seeds for the headline rows (10)")
    parser.add_argument("--side-seeds", type=int, help="seeds for all other rows (10)")
    parser.add_argument("--side-budget", type=float, help="the share of the BIRD paper's budget that those get (1)")
    parser.add_argument("--trees", type=int, help="trees in the forests of the VAE-BGM paper (1000)")
    parser.add_argument("--tests", type=int, help="tests of a bandit for each distribution and seed (100)")
    options = vars(parser.parse_args())
    names, forgotten, target = options.pop("only", PARTS), options.pop("redo", []), options.pop("page", None)
    study = Study(**(QUICK if options.pop("quick", False) else {}) | options)
    kept = {folder.name: folder for folder in study.runs.glob("*")}
    if unknown := set(forgotten) - kept.keys():
        parser.error(f"{study.runs} has no runs of {', '.join(unknown)}; it has {', '.join(sorted(kept)) or 'none'}")
    for method in set(forgotten):
        shutil.rmtree(kept[method])
    study.pictures.mkdir(parents=True, exist_ok=True)
    texts = {}
    for name in names:
        print(f"{name}: {study.out / name}.md", file=sys.stderr, flush=True)
        texts[name] = "\n\n".join(PARTS[name](study)) + "\n"
        (study.out / f"{name}.md").write_text(texts[name], encoding="utf-8")
    if target:
        page.fill(target, texts, study.pictures)


if __name__ == "__main__":
    main()
