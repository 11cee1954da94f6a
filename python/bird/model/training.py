"""From a user's table and settings to a `Model`."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bird import generators, threads
from bird.budget import Budget
from bird.encoded import Array
from bird.generators import Generator, Rows
from bird.mixture.executor import Executor, local
from bird.mixture.fitting import Fit, empty_history
from bird.model.model import Model
from bird.model.predictor import learn_predictor
from bird.model.settings import Settings, read_for_fit
from bird.seeds import derive
from bird.space.fitting import fit_space
from bird.table import frames
from bird.table.sampling import Subsample, subsample
from bird.table.schema import Schema

# Of `max_time`, what the steps plan for. The last one may run a little over.
SAFE_SHARE = 0.97
# The predictor of most likely values may add this share to the fit, within these seconds.
PREDICTOR_SHARE = 0.04
PREDICTOR_SECONDS = (0.025, 2.0)


def default_seconds(n_rows: int, n_fields: int) -> float:
    """The most work that a fit may do: it grows with the table, and levels off. Small tables converge far sooner."""
    return float((5.3 + 0.22 * min(n_fields, 65)) * (1 + 0.25 * np.log2(max(n_rows * n_fields / 800_000, 1))))


def fit_model(
    table: Any, settings: Settings, seed: int, labels: Any = None, report: Callable[[str, float], None] | None = None
) -> Model:
    """`table` may also be a path, a Dask frame, or the result of `read_for_fit`."""
    wall = Budget(SAFE_SHARE * settings.max_time, wall=True) if settings.max_time else None
    prototypes, left_out = _prototypes(settings)  # loads the libraries that are to be limited
    with threads.limited(settings.n_jobs):
        model = _fit(table, settings, prototypes, wall, seed, labels, report or (lambda stage, share: None))
    model.history["failures"] += left_out
    model.columns = {str(label): kind for label, kind in (settings.columns or {}).items()}
    model.min_count = int(settings.min_count)
    return model


def _fit(
    table: Any,
    settings: Settings,
    prototypes: list[Generator],
    wall: Budget | None,
    seed: int,
    labels: Any,
    report: Callable[[str, float], None],
) -> Model:
    start = time.perf_counter()
    report("reading", 0)
    table, sample = _bounded(table, settings, seed)
    if sample.n_rows < settings.min_count:
        raise ValueError(f"the table has {sample.n_rows} rows; a model needs at least min_count={settings.min_count}")
    schema, matrix, people = Schema.fit(
        table, columns=settings.columns, rules=settings.rules, min_count=settings.min_count, seed=derive(seed, "schema")
    )
    if not schema.fields:
        return Model(schema, None, sample.n_rows, empty_history())
    space = fit_space(matrix, schema.fields, people, settings.min_count)
    encoding = time.perf_counter() - start
    budget = wall or Budget(settings.recipe.seconds or default_seconds(*matrix.shape))
    fit = Fit(
        space,
        Rows(matrix, sample.weights / sample.weights.mean()),
        prototypes,
        settings.recipe,
        budget.part((1 - PREDICTOR_SHARE * budget.wall) * budget.left),
        seed,
        n_clusters=settings.n_clusters,
        labels=None if labels is None else _codes(labels, sample),
        people=people,
        executor=settings.executor or local(prototypes),
        on_stage=lambda stage: report(stage, budget.spent / budget.seconds),
    )
    mixture = fit.run()
    trained = time.perf_counter()
    seconds = float(np.clip(PREDICTOR_SHARE * budget.spent, *PREDICTOR_SECONDS))
    predictor = learn_predictor(mixture, wall.part(seconds) if wall else Budget(seconds), derive(seed, "predictor"))
    fit.history["seconds"] = {
        "encoding": encoding,
        **fit.history["seconds"],
        "completing": time.perf_counter() - trained,
    }
    return Model(schema, mixture, sample.n_rows, fit.history, predictor=predictor)


def _bounded(table: Any, settings: Settings, seed: int) -> tuple[Any, Subsample]:
    """The table, or a weighted subsample of the same kind if it is larger than a fit can use."""
    if isinstance(table, str | os.PathLike):
        table = read_for_fit(table, settings, seed)
    dask = sys.modules.get("dask.dataframe")  # whoever holds a Dask frame has imported it
    if dask and isinstance(table, dask.DataFrame):
        table = _read_dask(table, settings, seed)
    if isinstance(table, Subsample):
        return table.rows, table
    frame, kind = frames.to_pandas(table)
    if len(frame) <= settings.max_rows(frame.shape[1]):
        return table, Subsample(frame, np.ones(len(frame)), len(frame), np.arange(len(frame)))
    sample = subsample(frame, settings.max_rows(frame.shape[1]), seed=derive(seed, "rows"))
    return frames.from_pandas(sample.rows, kind), sample


def _read_dask(frame: Any, settings: Settings, seed: int) -> Subsample:
    """As many rows of a Dask frame as a fit will use: those that it would take from the same rows in pandas."""
    partitions = (settings.executor or Executor()).partitions(frame)
    sample = subsample(partitions, settings.max_rows(len(frame.columns)), seed=derive(seed, "rows"))
    # Partitions may each have their own levels, which joining them turns into plain values.
    categories = [name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)]
    return replace(sample, rows=sample.rows.astype(dict.fromkeys(categories, "category")))


def _codes(labels: Any, sample: Subsample) -> Array:
    if np.shape(labels) != (sample.n_rows,):
        raise ValueError(f"labels has shape {np.shape(labels)}; give one label for each of the {sample.n_rows} rows")
    return pd.factorize(np.asarray(labels)[sample.positions], use_na_sentinel=False)[0]


def _prototypes(settings: Settings) -> tuple[list[Generator], list[str]]:
    """The generators to race, and notes on any whose start-up does not fit in `max_time`."""
    wanted = settings.recipe.generators if settings.generators is None else settings.generators
    wanted = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    if not wanted:
        raise ValueError(f"generators is empty; choose from {', '.join(generators.BUILT_IN)}")
    prototypes, notes = [], []
    for entry in wanted:
        if isinstance(entry, str):
            name, startup = entry, generators.startup_seconds(entry)
        elif isinstance(entry, Generator) or (isinstance(entry, type) and issubclass(entry, Generator)):
            name, startup = entry.name, entry.startup_seconds
        else:
            raise ValueError(f"generators holds {entry!r}; give names, or objects of a bird.generators.Generator class")
        if settings.max_time and startup > settings.max_time / 2:
            notes.append(f"{name} needs {startup:g} s to start, which does not fit in max_time")
        else:
            prototypes.append(
                generators.create(entry) if isinstance(entry, str) else entry() if isinstance(entry, type) else entry
            )
    if not prototypes:
        raise ValueError(f"{notes[0]}={settings.max_time:g}; allow more time, or add a generator such as 'chain'")
    return prototypes, notes
