"""Fits each method of the BIRD paper once for each table and seed, and keeps all that any of its tables needs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from bench.papers import tables
from bench.papers.study import Study
from bench.papers.toys import redrawn

import bird
from bird.encoded import Array, Field, State
from bird.evaluation import metrics
from bird.mixture.clustering import cluster
from bird.mixture.recipe import PAPER, PRESETS, Recipe
from bird.seeds import stream
from bird.space import Space
from bird.space.fitting import fit_space

GENERATORS = {getattr(entry, "name", entry): entry for entry in PAPER.generators}
BASELINES = ("naive-mixture", "banijamali", "mix-ucb", "random-mixture")
# The default's two rows come from one fit. The second draws its rows independently, as the papers do.
DEFAULTS = ("default", "default-unbalanced")
DAMAGED = {f"damaged-{percent}": percent / 100 for percent in (25, 50, 75)}
SPLITS = {f"split-{percent}": percent / 100 for percent in (10, 50, 90)}
WITHOUT = {"-no-arf": {"arf"}, "-no-arf-ddpm": {"arf", "ddpm"}}

RECIPES: dict[str, Recipe] = {
    **PRESETS,
    **{name: replace(PAPER, generators=(entry,)) for name, entry in GENERATORS.items()},
    "paper-sharp": replace(PAPER, softness=0),
    **dict.fromkeys(DAMAGED, PAPER),
    **{name: replace(PAPER, race_share=share) for name, share in SPLITS.items()},
    **{
        preset + suffix: replace(PRESETS[preset], generators=tuple(g for n, g in GENERATORS.items() if n not in out))
        for preset in ("paper", *BASELINES)
        for suffix, out in WITHOUT.items()
    },
}
LEAST_ROUNDS = 3
STRAY_SHARE = 0.01


def runs(study: Study, table: str, method: str, *, headline: bool = False) -> list[State]:
    """One result for each seed. "fresh" is unseen real rows, and "fresh-strays" the same with a few thrown far out."""
    is_free = method in (*DEFAULTS, "fresh", "fresh-strays")
    budget = study.budget if headline or is_free else study.side_budget
    n_seeds = study.seeds if headline and table != "banknote-half" else study.side_seeds
    return over_seeds(study, partial(_run, study, table, budget), method, n_seeds, table, budget, study.embedding)


def over_seeds(study: Study, run: Callable[[str, int], State], method: str, n_seeds: int, *key: object) -> list[State]:
    """The kept results of `run(method, seed)`."""
    fitted = "default" if method in DEFAULTS else method
    results = [study.stored(partial(run, fitted, seed), fitted, *key, seed) for seed in range(n_seeds)]
    return results if method == fitted else [result["unbalanced"] for result in results]


def scored(model: bird.Synthesizer, score: Callable[[pd.DataFrame], State]) -> State:
    """The scores of a draw and, if that was balanced, of an independent one too."""
    result, mixture = score(model.sample()), model.model_.mixture
    if mixture.balances_draws:
        mixture.balances_draws = False
        result["unbalanced"] = score(model.sample())
    return result


def space_of(values: Array) -> Space:
    return fit_space(values, [Field(str(j)) for j in range(values.shape[1])])


def _run(study: Study, table: str, budget: float, method: str, seed: int) -> State:
    train, unseen = tables.draw(study.data, table, seed)
    if method == "fresh-strays":
        noise = stream(seed, "strays").normal(0, 3 * train.std(), unseen.shape)
        unseen = unseen + noise * (np.arange(len(unseen)) < STRAY_SHARE * len(unseen))[:, None]
    if method in ("fresh", "fresh-strays"):
        return _scores(table, train, unseen, unseen[:0])
    recipe, labels = RECIPES[method], None
    if recipe.seconds:
        seconds = budget * recipe.seconds * (2 if table == "creditcard" else 1)
        # Memberships count against the budget too, so a smaller budget has fewer rounds.
        n_rounds = max(round(budget * recipe.n_rounds), LEAST_ROUNDS)
        recipe = replace(recipe, seconds=seconds, n_rounds=n_rounds, embedding=study.embedding)
    if method not in ("paper", "default", *GENERATORS) and recipe.max_clusters > 1:
        labels = redrawn(_first_clusters(study, table, train, seed), DAMAGED.get(method, 0), stream(seed, "damage"))
    model = bird.Synthesizer(preset=recipe, n_clusters=1 if method in GENERATORS else None, random_state=seed)
    model.fit(train, labels=labels)
    return {"history": model.history_, **scored(model, lambda made: _scores(table, train, made, unseen))}


def _first_clusters(study: Study, table: str, train: pd.DataFrame, seed: int) -> Array:
    """The baselines and ablations of one seed all start from these."""
    values, sizes = train.to_numpy(float), range(2, PAPER.max_clusters + 1)

    def find() -> Array:
        return cluster(space_of(values).embed(values), study.embedding, sizes, seed)

    return np.array(study.stored(find, "clusters", table, study.embedding, seed))


def _scores(table: str, train: pd.DataFrame, made: pd.DataFrame, unseen: pd.DataFrame) -> State:
    if table in ("fraud", "blobs"):
        labelled = (tables.with_minority(table, rows, train) for rows in (train, made))
        classes = metrics.precision_recall_by_class(*labelled, "Class", raw=True)
        return {
            "Majority, %": 100 * classes.synthetic_share.iloc[0],
            "P-F1, majority": classes.f1.iloc[0],
            "P-F1, minority": classes.f1.iloc[1],
        }
    found = metrics.precision_recall(train, made, raw=True)
    scores = {
        "MMD": 1e3 * metrics.mmd2(train, made, raw=True),
        "JSD": 1e3 * metrics.jsd(train, made),
        "IKL": 10 * metrics.ikl(train, made),
        "P-PR": found.precision,
        "P-RE": found.recall,
        "P-F1": found.f1,
    }
    if len(unseen):
        scores["P-F1, unseen"] = metrics.precision_recall(unseen, made, raw=True).f1
        scores["closer"] = metrics.closer(train, made, unseen)
    return scores
