"""Whether the paper's preset, the default, R-SR and `vae-bgm` reach the figures that they are held to."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from bench.papers import bandits, published, vae_bgm
from bench.papers.layout import markdown
from bench.papers.methods import DEFAULTS, runs
from bench.papers.study import Study

from bird.encoded import State

# 1 where higher is better.
SIGNS = pd.Series({"MMD": -1, "JSD": -1, "IKL": 1, "P-PR": 1, "P-RE": 1, "P-F1": 1})
# For each table, the one that leaves rows unseen.
WITH_UNSEEN = {"banknote": "banknote-half", "wilt": "wilt"}
NAMED_SHARE = 0.92
DEFAULT_ACCURACY = 0.56


def targets(study: Study) -> Iterator[str]:
    yield markdown(["Method", "Held to", "Result"], [*_bird(study), _bandit(study), *_forests(study)])


def _bird(study: Study) -> Iterator[tuple[str, str, str]]:
    for table, other in WITH_UNSEEN.items():
        theirs = pd.Series(published.BIRD[table]["paper"], SIGNS.index)
        fresh = _means(runs(study, other, "fresh", headline=True))[SIGNS.index]
        easier = SIGNS * np.minimum(SIGNS * theirs, SIGNS * fresh)
        for method in ("paper", *DEFAULTS):
            bars, held_to = (theirs, "") if method == "paper" else (easier, ", or fresh rows' if easier")
            ours = _means(runs(study, table, method, headline=True))
            misses = {key: (ours[key], bar) for key, bar in bars.items() if SIGNS[key] * (ours[key] - bar) < 0}
            closer = _means(runs(study, other, method, headline=True))["closer"]
            held_to = f"The paper's six figures on {table.title()}{held_to}"
            yield method, held_to, f"{_verdict(misses)}; `closer` {closer:.2f}"


def _bandit(study: Study) -> tuple[str, str, str]:
    share = _means(bandits.runs(study, "r-sr"))["Overall"]
    verdict = "Met" if share >= NAMED_SHARE else "**Missed**"
    return "r-sr", f"Naming the true generator {NAMED_SHARE:.0%} of the time", f"{verdict}: {share:.1%}"


def _forests(study: Study) -> Iterator[tuple[str, str, str]]:
    for method in ("vae-bgm", *DEFAULTS):
        bars = [theirs[method][0] if method in theirs else DEFAULT_ACCURACY for theirs in published.VAE_BGM.values()]
        ours = [_means(vae_bgm.runs(study, table, method))["Forest accuracy"] for table in published.VAE_BGM]
        verdict = "Met" if np.all(np.less_equal(ours, bars)) else "**Missed**"
        yield method, f"Forest accuracies of at most {_listed(bars)}", f"{verdict}: {_listed(ours)}"


def _means(results: list[State]) -> pd.Series:
    return pd.DataFrame(results).mean(numeric_only=True)


def _verdict(misses: dict[str, tuple[float, float]]) -> str:
    listed = ", ".join(f"{key} {ours:.3f} against {bar:.3f}" for key, (ours, bar) in misses.items())
    return f"**Missed:** {listed}" if misses else "Met"


def _listed(figures: list[float]) -> str:
    return ", ".join(f"{figure:.2f}" for figure in figures)
