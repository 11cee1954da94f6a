from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bird import generators, model_file
from bird.atomic import PathLike
from bird.encoded import State, checking_state
from bird.mixture.mixture import Mixture
from bird.model.completing import complete
from bird.model.drawing import PAGE_ROWS, Drawing
from bird.model.summary import summarise
from bird.seeds import derive
from bird.table.schema import Schema


@dataclass
class Model:
    """What a model file holds. `Synthesizer` wraps one; the command uses it alone, to start without scikit-learn."""

    schema: Schema
    mixture: Mixture | None
    """None if no column needs a model."""
    n_rows: int
    history: State

    @property
    def history_(self) -> State:
        """The name under which a report looks for the history."""
        return self.history

    def pages(self, n: int, where: Any, shares: Mapping[Any, Any] | None, seed: int) -> Iterator[pd.DataFrame]:
        """`n` rows, in frames of at most `PAGE_ROWS`. A bad request raises at once, and not at the first frame."""
        drawing = Drawing(self.schema, self.mixture, n, where, shares, seed)
        return (self.page(drawing, index) for index in range(drawing.n_pages))

    def page(self, drawing: Drawing, index: int) -> pd.DataFrame:
        """One page, which depends on no other."""
        matrix, seed = drawing.page(index), derive(drawing.seed, "decode")
        return self.schema.decode(matrix, seed=seed, first_row=index * PAGE_ROWS)

    def complete(self, table: Any, most_likely: bool, seed: int) -> Any:
        task = self.schema.completion(table)
        matrix = complete(self.mixture, task, most_likely, seed) if self.mixture else np.empty((len(task), 0))
        return task.fill(matrix, seed=derive(seed, "decode"))

    def summary(self) -> str:
        return summarise(self.n_rows, self.schema.describe(), self.history, self.mixture)

    def save(self, path: PathLike) -> None:
        state = {
            "schema": self.schema.state(),
            "mixture": self.mixture and self.mixture.state(),
            "n_rows": self.n_rows,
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
                levels = [field.n_levels for field in schema.fields]
                if mixture and mixture.space.n_levels.tolist() != levels:
                    raise ValueError("its generators do not fit its columns")
                model = cls(schema, mixture, int(state["n_rows"]), state["history"])
                model.summary()
                return model
        except ValueError as error:
            raise ValueError(f"cannot load {path}: {error}") from error
