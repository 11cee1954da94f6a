"""A fitted model: drawing from it, saving it and loading it."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bird import generators, model_file
from bird.atomic import PathLike
from bird.encoded import State, checking_state
from bird.mixture.executor import Executor, local
from bird.mixture.mixture import Mixture
from bird.model.completing import complete
from bird.model.drawing import Drawing
from bird.model.predictor import Predictor
from bird.model.source import PAGE_ROWS
from bird.model.summary import summarise
from bird.seeds import derive
from bird.table import stored
from bird.table.schema import Schema


@dataclass
class Model:
    """What a model file holds. `Synthesizer` wraps one; the command uses it alone, to start without scikit-learn."""

    schema: Schema
    mixture: Mixture | None
    """None if no column needs a model."""
    n_rows: int
    history: State
    columns: dict[str, str] = field(default_factory=dict)
    min_count: int = 5
    """The declared types and the threshold of the fit, which a report on it must respect too."""
    predictor: Predictor | None = None

    @property
    def history_(self) -> State:
        """The name under which a report looks for the history."""
        return self.history

    def drawing(self, n: int | None, where: Any, shares: Mapping[Any, Any] | None, seed: int) -> Drawing:
        """A request for `n` rows, by default as many as were fitted. A bad one raises here, before any page."""
        return Drawing(self.schema, self.mixture, self.n_rows, self.n_rows if n is None else n, where, shares, seed)

    def pages(self, drawing: Drawing, executor: Executor | None = None) -> Iterator[pd.DataFrame]:
        """The rows, in frames of at most `PAGE_ROWS`."""
        executor = executor or local(part.generator for part in (self.mixture.components if self.mixture else []))
        return executor.stream(partial(self.page, drawing), drawing.n_pages)

    def page(self, drawing: Drawing, index: int) -> pd.DataFrame:
        """One page, which depends on no other."""
        matrix, seed = drawing.page(index), derive(drawing.seed, "decode")
        rows = self.schema.decode(matrix, seed=seed, first_row=index * PAGE_ROWS)
        rows.index += index * PAGE_ROWS
        return rows

    def no_rows(self) -> pd.DataFrame:
        """The columns and dtypes of every page."""
        return self.page(self.drawing(0, None, None, 0), 0)

    def complete(self, table: Any, most_likely: bool, seed: int) -> Any:
        task = self.schema.completion(table)
        matrix = np.empty((len(task), 0))
        if self.mixture:
            matrix = complete(self.mixture, self.predictor, task, most_likely, seed)
        return task.fill(matrix, seed=derive(seed, "decode"))

    def summary(self) -> str:
        return summarise(self.n_rows, self.schema.describe(), self.history, self.mixture)

    def save(self, path: PathLike) -> None:
        state = {
            "schema": self.schema.state(),
            "mixture": self.mixture and self.mixture.state(),
            "predictor": self.predictor and self.predictor.state,
            "n_rows": self.n_rows,
            "columns": self.columns,
            "min_count": self.min_count,
            "history": {**self.history, "seconds": {}},  # so that the same fit gives the same bytes
        }
        model_file.write_state(state, path)

    @classmethod
    def load(cls, path: PathLike, own: Sequence[Any] = (), rules: Any = None) -> Model:
        """`own` holds the user's generators that the file names, as classes or objects."""
        known = {generator.name: generator for generator in own}

        def create(name: str) -> generators.Generator:
            if name in known:
                return known[name]() if isinstance(known[name], type) else copy.deepcopy(known[name])
            if name not in generators.BUILT_IN:
                raise ValueError(f"it holds the generator {name!r}; pass its class to bird.load in `generators`")
            return generators.create(name)

        try:
            with checking_state():
                state = model_file.read_state(path)
                schema = Schema.restore(state["schema"], rules)
                mixture = Mixture.restore(state["mixture"], create) if schema.fields else None
                levels = [column.n_levels for column in schema.fields]
                if mixture and mixture.space.n_levels.tolist() != levels:
                    raise ValueError("its generators do not fit its columns")
                n_rows, min_count = (stored.load(state[key], int) for key in ("n_rows", "min_count"))
                stored.require(1 <= min_count <= n_rows, "the number of rows")
                columns = {name: stored.load(kind, str) for name, kind in state["columns"].items()}
                predictor = Predictor(mixture.space, state["predictor"]) if mixture and state["predictor"] else None
                model = cls(schema, mixture, n_rows, state["history"], columns, min_count, predictor)
                model._try_out()
                return model
        except ValueError as error:
            raise ValueError(f"cannot load {path}: {error}") from error

    def _try_out(self) -> None:
        """What the checks of each part cannot show fails here, and not in mid-run."""
        self.summary()
        if self.mixture is None:
            return
        alone = [Mixture(self.mixture.space, [component], self.mixture.critic) for component in self.mixture.components]
        rows = np.vstack([mixture.propose(16, 0) for mixture in alone])
        self.schema.decode(rows[self.schema.accept(rows)], seed=0)
