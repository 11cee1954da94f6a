"""What a user may choose about a fit. It loads none of the libraries that fitting needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from bird.mixture.executor import Executor
from bird.mixture.recipe import PRESETS, Recipe
from bird.seeds import derive
from bird.table.files import read_sample
from bird.table.sampling import Subsample

MAX_CELLS = 8_000_000
ROW_LIMITS = (10_000, 1_000_000)
# Under `max_time`, the cells that may be read for each second.
CELLS_PER_SECOND = 500_000


@dataclass(frozen=True)
class Settings:
    """The parameters of `Synthesizer` that shape a fit. They are checked here."""

    generators: Sequence[Any] | str | None = None
    n_clusters: int | None = None
    max_time: float | None = None
    preset: str | Recipe = "default"
    columns: Mapping[Any, str] | None = None
    rules: Any = None
    min_count: int = 5
    n_jobs: int | None = None
    executor: Executor | None = None
    """By default, this machine."""

    def __post_init__(self) -> None:
        if not isinstance(self.preset, Recipe) and self.preset not in list(PRESETS):
            raise ValueError(f"preset is {self.preset!r}; choose from {', '.join(PRESETS)}")
        for name, value in (
            ("n_clusters", 1 if self.n_clusters is None else self.n_clusters),
            ("min_count", self.min_count),
        ):
            if not isinstance(value, Integral) or value < 1:
                raise ValueError(f"{name} is {value!r}; give a whole number, 1 or more")
        if not isinstance(self.columns, Mapping | None):
            raise ValueError(f"columns is {self.columns!r}; give names and types, as in {{'zip': 'category'}}")
        if self.max_time is not None and not (isinstance(self.max_time, Real) and 0 < self.max_time < np.inf):
            raise ValueError(f"max_time is {self.max_time!r}; give a positive number of seconds")

    @property
    def recipe(self) -> Recipe:
        return self.preset if isinstance(self.preset, Recipe) else PRESETS[self.preset]

    def max_rows(self, n_columns: int) -> int:
        cells = MAX_CELLS if self.max_time is None else min(MAX_CELLS, CELLS_PER_SECOND * self.max_time)
        return int(np.clip(cells / max(n_columns, 1), *ROW_LIMITS))


def read_for_fit(path: Any, settings: Settings, seed: int, **options: Any) -> Subsample:
    """As many rows of a file as a fit will use."""
    return read_sample(path, settings.max_rows, seed=derive(seed, "rows"), **options)
