"""The three tables of the VAE-BGM paper, and its picture of the latent space."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from bench.papers import published, tables
from bench.papers.layout import comparison, picture, scatters
from bench.papers.methods import DEFAULTS, over_seeds, scored
from bench.papers.study import Study
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier

import bird
from bird.encoded import State
from bird.evaluation import metrics
from bird.generators.neural.vae_bgm import VaeBgm
from bird.mixture.recipe import Recipe
from bird.seeds import stream

TITLES = {"adult": "Adult", "metabric": "METABRIC", "std": "STD"}
SURVIVAL = {"metabric": ("duration", "event"), "std": ("time", "rinfct")}
ALONE = {"vae-bgm": VaeBgm(), "vae-prior": VaeBgm(from_prior=True), "ctgan": "ctgan"}
# The work of about 1,000 epochs of the VAE, which is the paper's limit.
SECONDS = {"adult": 22, "metabric": 3.5, "std": 3}
LATENT_POINTS = 300


def vae_bgm(study: Study) -> Iterator[str]:
    latents = {}
    for table, theirs in published.VAE_BGM.items():
        results = {method: runs(study, table, method) for method in (*ALONE, *DEFAULTS, "real")}
        yield comparison(f"{TITLES[table]} (Tables 1 to 3)", [(m, r, theirs.get(m, ())) for m, r in results.items()])
        latents[TITLES[table]] = {name: np.array(points) for name, points in results["vae-bgm"][0]["latent"].items()}
    figure = scatters(latents, same_scale=False)
    yield "### The latent space (Figure 3)\n\n" + picture(study, "latent", "Latent points", figure)


def runs(study: Study, table: str, method: str) -> list[State]:
    return over_seeds(study, partial(_run, study, table), method, study.side_seeds, table, study.budget, study.trees)


def _run(study: Study, table: str, method: str, seed: int) -> State:
    train, unseen = tables.draw(study.data, table, seed)

    def score(made: pd.DataFrame) -> State:
        return {
            "Forest accuracy": metrics.forest_accuracy(train, made, n_trees=study.trees, random_state=seed),
            "Quality": metrics.quality_score(train, made),
            "Utility": _utility(table, train if method == "real" else made, unseen, study.trees, seed),
            **({} if method == "real" else {"closer": metrics.closer(train, made, unseen)}),
        }

    if method == "real":
        return score(unseen)
    model = bird.Synthesizer(random_state=seed)
    if method in ALONE:
        recipe = Recipe((ALONE[method],), seconds=study.budget * SECONDS[table])
        model.set_params(preset=recipe, n_clusters=1)
    return scored(model.fit(train), score) | ({"latent": _latent(model, train)} if method == "vae-bgm" else {})


def _utility(table: str, train: pd.DataFrame, test: pd.DataFrame, n_trees: int, seed: int) -> float:
    """The C-index of a Cox model, or for Adult the accuracy of a random forest."""
    if table in SURVIVAL:
        return metrics.survival_utility(train, test, *SURVIVAL[table])
    x = pd.get_dummies(pd.concat([train, test]).drop(columns="income"))
    forest = RandomForestClassifier(n_trees, random_state=seed).fit(x[: len(train)], train.income)
    return float(forest.score(x[len(train) :], test.income))


def _latent(model: bird.Synthesizer, train: pd.DataFrame) -> State:
    """Encoded rows, the mixture's draws and the prior's, on the first two principal axes of the encoded rows."""
    network = model.model_.mixture.components[0].generator
    known = model.model_.schema.completion(train[:LATENT_POINTS]).evidence
    encoded = network.latent_points(np.where(known.low == known.high, known.low, np.nan))
    sets = {
        "encoded rows": encoded,
        "mixture": network.sample_latent(LATENT_POINTS, 0),
        "prior": stream(0, "prior").standard_normal(encoded.shape, np.float32),
    }
    return {name: PCA(2).fit(encoded).transform(points) for name, points in sets.items()}
