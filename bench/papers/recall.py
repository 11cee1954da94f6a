"""Whether a more literal reading of the BIRD paper reaches its recall on Wilt."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from bench.papers import published, tables
from bench.papers.layout import comparison
from bench.papers.methods import RECIPES, over_seeds, space_of
from bench.papers.study import Study

from bird import generators, kernels
from bird.budget import Budget
from bird.encoded import Array, State
from bird.generators import Rows
from bird.mixture.fitting import Fit
from bird.mixture.recipe import PAPER
from bird.space import EDGE, Space

# Forests are quick to fit, so they get this many times the seeds.
FOREST_SEEDS = 6
# More work and rounds than the preset has, so that no miss is for lack of them.
LONGER = replace(PAPER, softness=0, seconds=8.0, n_rounds=10)
FORESTS = replace(LONGER, generators=RECIPES["arf"].generators)
VARIANTS = {
    "forest": replace(FORESTS, max_clusters=1),
    "forest-raw": replace(FORESTS, max_clusters=1),
    "forests-raw": FORESTS,
    "forests-raw-inverse": replace(FORESTS, similarity="inverse"),
    "paper-raw": LONGER,
}
THEIRS = dict(zip(("P-PR", "P-RE", "P-F1"), published.BIRD["wilt"]["paper"][3:], strict=True))


class RawSpace(Space):
    """Scores are standardised values, so tails have no end, and distances are in the columns' own units."""

    def __init__(self, values: Array) -> None:
        ends = 0.9 * np.array([-EDGE, EDGE])
        pairs = zip(space_of(values).axes, values.T, strict=True)
        super().__init__([axis | {"scores": ends, "values": x.mean() + ends * x.std()} for axis, x in pairs])
        self._centre, self._unit = values.mean(axis=0), values.std(axis=0).max()

    def embed(self, rows: Array) -> Array:
        return ((rows - self._centre) / self._unit).astype(np.float32)


def recall(study: Study) -> Iterator[str]:
    rows = []
    for name, recipe in VARIANTS.items():
        n_seeds = study.seeds * (FOREST_SEEDS if len(recipe.generators) == 1 else 1)
        results = over_seeds(study, partial(_run, study), name, n_seeds, "wilt", study.budget, study.embedding)
        n_met = (pd.DataFrame(results) >= pd.Series(THEIRS)).all(axis=1).sum()
        rows.append((f"{name}: {n_met} of {n_seeds}", results, tuple(THEIRS.values())))
    yield comparison("More literal readings on Wilt, with the draws that reach all three figures", rows)


def _run(study: Study, name: str, seed: int) -> State:
    values, recipe = tables.draw(study.data, "wilt", seed)[0].to_numpy(float), VARIANTS[name]
    fit = Fit(
        RawSpace(values) if "raw" in name else space_of(values),
        Rows.of(values),
        [generators.create(entry) if isinstance(entry, str) else entry for entry in recipe.generators],
        replace(recipe, embedding=study.embedding),
        Budget(study.budget * recipe.seconds),
        seed,
    )
    found = kernels.precision_recall(values, fit.run().sample(len(values), seed))
    return {"P-PR": found.precision, "P-RE": found.recall, "P-F1": found.f1}
