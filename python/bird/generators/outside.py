"""Other libraries' generators as arms of the bandit.

They reseed the global random streams, silence warnings, print and write to the working folder. So they are only
ever imported in a worker process, which has a temporary working folder and no output.
"""

from __future__ import annotations

import inspect
import pickle
from abc import abstractmethod
from functools import cache
from importlib.util import find_spec
from typing import Any, ClassVar
from uuid import UUID

import numpy as np
import pandas as pd

from bird.budget import Budget
from bird.encoded import Array, State
from bird.generators import OUTSIDE_STARTUP_SECONDS
from bird.generators.protocol import Generator, Rows
from bird.generators.worker import shared_worker
from bird.seeds import derive, stream
from bird.space import Space

FEWEST_ROWS = 50
SAMPLING_ATTEMPTS = 20
SYNTHCITY_CATEGORIES = ["generic", "privacy"]


class Outside(Generator):
    """None of these libraries resumes or takes weights. This saves up its slices, and fits afresh on a weighted
    resample whenever they pay for twice the epochs of the last fit, or for as many on changed rows."""

    library: ClassVar[str]
    fit_seconds: ClassVar[float]
    """The work of one row, apart from the epochs."""
    epoch_seconds: ClassVar[float] = 5e-5
    most_epochs = 1

    def __init__(self, **options: Any) -> None:
        if find_spec(self.library) is None:
            raise ValueError(
                f"the generator {self.name!r} needs {self.library}, which is not installed; "
                f"run pip install '.[{self.library}]' in bird's source folder"
            )
        self.options = options

    @abstractmethod
    def fit_frame(self, frame: pd.DataFrame, epochs: int, seed: int) -> Any:
        """The library's fitted model. Runs in the worker."""

    @abstractmethod
    def sample_frame(self, model: Any, n: int, seed: int) -> pd.DataFrame:
        """Up to `n` rows. Runs in the worker."""

    def start(self, space: Space, seed: int) -> None:
        super().start(space, seed)
        self._key: UUID | None = None
        self._epochs, self._credit = 0, 0.0

    def train(self, rows: Rows, budget: Budget) -> bool:
        self._credit += max(budget.left, 0)
        # At this size the heaviest row is drawn once. Repeated rows would invite the library to copy them.
        n = max(round(rows.weights.sum() / rows.weights.max()), min(len(rows), FEWEST_ROWS))
        affordable = int((self._credit / n - self.fit_seconds) / self.epoch_seconds)
        due = min(self._epochs * (2 if rows.key == self._key and not budget.closing else 1), self.most_epochs)
        finished = rows.key == self._key and self._epochs == self.most_epochs
        if self._key is None or (affordable >= due and not finished):
            epochs = int(np.clip(affordable, 1, self.most_epochs))
            frame, self._template = _to_frame(rows.values[rows.draw(n, stream(self.seed, "rows"))], self.space)
            seed = derive(self.seed, "fit") % 2**32
            self._model = shared_worker().call(self._fit, frame, epochs, seed) if frame.size else b""
            self._key, self._epochs = rows.key, epochs
            self._credit -= n * (self.fit_seconds + epochs * self.epoch_seconds)
        budget.spend(max(budget.left, 0))
        return rows.key == self._key and self._epochs == self.most_epochs

    def sample(self, n: int, seed: int) -> Array:
        rows = np.tile(self._template, (n, 1))
        if n and self._model:
            _fill(rows, shared_worker().call(self._sample, n, seed))
        return self.space.snap(rows)

    def state(self) -> State:
        raise NotImplementedError(f"{self.name} has no state but a pickle")

    def restore(self, state: State) -> None:
        raise ValueError(f"a model file cannot hold {self.name}")

    def _fit(self, frame: pd.DataFrame, epochs: int, seed: int) -> bytes:
        """The model stays bytes outside the worker, where loading it would import the library."""
        import cloudpickle

        return cloudpickle.dumps(self.fit_frame(frame, epochs, seed))

    def _sample(self, n: int, seed: int) -> pd.DataFrame:
        model, frames, missing = pickle.loads(self._model), [], n
        for attempt in range(SAMPLING_ATTEMPTS):
            frames.append(self.sample_frame(model, max(missing, FEWEST_ROWS), derive(seed, attempt) % 2**32).dropna())
            missing -= len(frames[-1])
            if missing <= 0:
                return pd.concat(frames).head(n).astype(float)
        raise RuntimeError(f"{self.name} gave only {n - missing} of {n} rows")


class Arfpy(Outside):
    """`options` go to `arfpy.arf.arf`."""

    name = library = "arfpy"
    startup_seconds = OUTSIDE_STARTUP_SECONDS[library]
    fit_seconds = 2e-3

    def fit_frame(self, frame: pd.DataFrame, epochs: int, seed: int) -> Any:
        from arfpy.arf import arf

        np.random.seed(seed)  # noqa: NPY002
        model = arf(frame, **self.options)
        model.forde()
        return model

    def sample_frame(self, model: Any, n: int, seed: int) -> pd.DataFrame:
        np.random.seed(seed)  # noqa: NPY002
        return model.forge(n)

    def row_seconds(self) -> float:
        return 1e-4


class Synthcity(Outside):
    """`options` go to the plugin. Its `n_iter`, given or not, is the most epochs that a fit gets."""

    library = "synthcity"
    startup_seconds = OUTSIDE_STARTUP_SECONDS[library]
    fit_seconds = 5e-4

    def __init__(self, plugin: str, **options: Any) -> None:
        self.plugin, self.name = plugin, f"synthcity:{plugin}"  # type: ignore[misc]
        super().__init__(**options)
        self._own_epochs = shared_worker().call(_default_epochs, plugin)
        self.most_epochs = options.get("n_iter", self._own_epochs or 1)

    def fit_frame(self, frame: pd.DataFrame, epochs: int, seed: int) -> Any:
        options = self.options | {"random_state": seed} | ({"n_iter": epochs} if self._own_epochs else {})
        plugin = _synthcity_plugins().get(self.plugin, **options)
        # Synthcity takes text for categories, and any number with many values for a quantity.
        plugin.fit(frame.astype(dict.fromkeys(frame.select_dtypes("category"), str)))
        return plugin

    def sample_frame(self, model: Any, n: int, seed: int) -> pd.DataFrame:
        return model.generate(n, random_state=seed).dataframe()

    def row_seconds(self) -> float:
        return 5e-3 if self.plugin == "ddpm" else 1e-4


@cache
def _synthcity_plugins() -> Any:
    from synthcity.plugins import Plugins

    return Plugins(categories=SYNTHCITY_CATEGORIES)


def _default_epochs(plugin: str) -> int | None:
    names = sorted(_synthcity_plugins().list())
    if plugin not in names:
        raise ValueError(f"Synthcity has no plugin {plugin!r}; choose from {', '.join(names)}")
    parameter = inspect.signature(_synthcity_plugins().get_type(plugin).__init__).parameters.get("n_iter")
    return None if parameter is None else parameter.default


def _to_frame(rows: Array, space: Space) -> tuple[pd.DataFrame, Array]:
    """The columns that vary, with a flag beside each that has gaps, and a row that holds the other columns."""
    columns, template = {}, np.full(len(space), np.nan)
    for j, column in enumerate(rows.T):
        gaps = np.isnan(column)
        if gaps.all():
            continue
        if gaps.any():
            columns[f"gap {j}"] = pd.Categorical(gaps.astype(int))
        filled = column.copy()
        filled[gaps] = np.resize(column[~gaps], gaps.sum())
        if np.ptp(filled):
            columns[f"value {j}"] = pd.Categorical(filled.astype(int)) if space.n_levels[j] else filled
        else:
            template[j] = filled[0]
    return pd.DataFrame(columns), template


def _fill(rows: Array, frame: pd.DataFrame) -> None:
    for j in range(rows.shape[1]):
        rows[:, j] = frame.get(f"value {j}", rows[:, j])
        if f"gap {j}" in frame:
            rows[frame[f"gap {j}"].to_numpy() > 0.5, j] = np.nan
