"""What is compared: bird's settings, bird with a stage removed, and the peers that PyPI has.

Each method imports what it needs, and returns a function from a table and a seed to a function that samples n rows.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from bench.tables import plain

import bird

Sample = Callable[[int], pd.DataFrame]
Fit = Callable[[pd.DataFrame, int], Sample]


def ours(**settings: Any) -> Fit:
    synthesizer = bird.Synthesizer
    return lambda real, seed: synthesizer(random_state=seed, **settings).fit(real).sample


def without(**changes: Any) -> Fit:
    return ours(preset=bird.Recipe(**changes))


def cart() -> Fit:
    from synthpop import Synthesiser

    return lambda real, seed: Synthesiser(random_seed=seed).fit(plain(real)).generate


def arfpy() -> Fit:
    from arfpy.arf import arf

    def fit(real: pd.DataFrame, seed: int) -> Sample:
        np.random.seed(seed)  # noqa: NPY002
        forest = arf(real.astype(dict.fromkeys(real.select_dtypes(exclude="number"), "category")), verbose=False)
        forest.forde()
        return forest.forge

    return fit


def sdv(name: str) -> Fit:
    from sdv import single_table
    from sdv.metadata import Metadata

    def fit(real: pd.DataFrame, seed: int) -> Sample:
        tables = {"table": plain(real)}
        model = getattr(single_table, name)(Metadata.detect_from_dataframes(tables, infer_keys=None))
        model.fit(tables)
        return lambda n: model.sample(n)["table"]

    return fit


METHODS: dict[str, Callable[[], Fit]] = {
    "bird": ours,
    "bird-3s": partial(ours, max_time=3),
    "bird-120s": partial(ours, max_time=120),
    "no-clusters": partial(without, max_clusters=1),
    "only-clusters": partial(without, whole_table=False),
    "no-bandit": partial(without, bandit="random"),
    "no-em": partial(without, similarity="fixed"),
    "no-qp": partial(without, weights="em"),
    "no-critic": partial(without, critic=False),
    "no-balance": partial(without, balanced_draws=False),
    "cart": cart,
    "arfpy": arfpy,
    "copula": partial(sdv, "GaussianCopulaSynthesizer"),
    "ctgan": partial(sdv, "CTGANSynthesizer"),
    "tvae": partial(sdv, "TVAESynthesizer"),
}
STAGES = ["bird", "no-clusters", "only-clusters", "no-bandit", "no-em", "no-qp", "no-critic", "no-balance"]
