"""Users' tables as aligned frames that hold no identifier and no rare label."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bird.encoded import Array
from bird.evaluation.findings import Figure
from bird.evaluation.metrics.aligned import column_of, is_category
from bird.evaluation.reuse import reused_identifiers
from bird.table.cells import count_people
from bird.table.columns.base import Column
from bird.table.columns.category import Category
from bird.table.columns.constant import Constant
from bird.table.columns.empty import Empty
from bird.table.columns.identifier import Identifier
from bird.table.encoder import Encoder
from bird.table.frames import to_pandas

MIN_ROWS = 2
MAX_DISCRETE_VALUES = 12
OTHER = "(other)"


@dataclass
class Tables:
    """`people` has each real row's person. `reused` has the share of each identifier's values that are real."""

    real: pd.DataFrame
    synthetic: pd.DataFrame
    holdout: pd.DataFrame | None
    kinds: dict[Hashable, str]
    people: Array | None
    min_count: int
    left_out: list[Hashable] = field(default_factory=list)
    reused: dict[Hashable, Figure] = field(default_factory=dict)

    def holders(self, groups: Array, n_groups: int, rows: Array | slice = slice(None)) -> Array:
        """How many people are in each group, given a group for each of `rows` of the real table (-1 for none)."""
        return count_people(groups, n_groups, None if self.people is None else self.people[rows])

    def common_values(self, name: Hashable) -> Array:
        """The sorted values of a number that enough people hold for them to be shown."""
        groups, values = pd.factorize(self.real[name].to_numpy())
        return np.sort(values[self.holders(groups, len(values)) >= self.min_count])

    def is_discrete(self, name: Hashable) -> bool:
        return is_category(self.real[name]) or self.real[name].nunique() <= MAX_DISCRETE_VALUES

    def as_labels(self, name: Hashable, *frames: pd.DataFrame) -> list[pd.Series]:
        """A column of each frame as a category. Its last level stands for all rare and unknown values."""
        if is_category(self.real[name]):
            return [frame[name] for frame in frames]
        values = pd.Index(self.common_values(name))
        dtype = _levels([spell(value, self.kinds[name]) for value in values])

        def labelled(frame: pd.DataFrame) -> pd.Series:
            cells = frame[name].to_numpy()
            codes = np.where(np.isnan(cells), -1, values.get_indexer(cells) % (len(values) + 1))
            return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype), frame.index)

        return list(map(labelled, frames))


def prepare(real: Any, synthetic: Any, holdout: Any, columns: Mapping[Any, str] | None, min_count: int) -> Tables:
    given = {"real": real, "synthetic": synthetic} | ({} if holdout is None else {"holdout": holdout})
    frames = {f"the {name} table": to_pandas(table)[0] for name, table in given.items()}
    for title, frame in frames.items():
        if len(frame) < MIN_ROWS:
            raise ValueError(f"{title} has {len(frame)} rows; give at least {MIN_ROWS}")
    encoder, matrix, people = Encoder.fit(frames["the real table"], columns=columns, min_count=min_count)
    reused = reused_identifiers(encoder, matrix, frames["the real table"], frames["the synthetic table"])
    del matrix
    compared = [column for column in encoder.columns if not isinstance(column, Identifier)]
    if not compared:
        raise ValueError("the real table holds only keys and identifiers, so there is nothing to compare")
    aligned = [
        pd.DataFrame({c.label: _comparable(c, column_of(frame, c.label, title)) for c in compared}, copy=False)
        for title, frame in frames.items()
    ]
    return Tables(
        real=aligned[0],
        synthetic=aligned[1],
        holdout=None if holdout is None else aligned[2],
        kinds={column.label: _varying(column).kind for column in compared},
        people=people,
        min_count=min_count,
        left_out=[column.label for column in encoder.columns if isinstance(column, Identifier)],
        reused=reused,
    )


def spell(position: float, kind: str) -> str:
    """A column's position as people read it."""
    if kind == "date":
        return str(np.datetime64(round(position), "s")).replace("T", " ").removesuffix(":00").removesuffix(" 00:00")
    if kind in ("time", "duration"):
        minutes, seconds = divmod(abs(position), 60)
        return f"{'-' * int(position < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}" + f":{seconds:02g}" * bool(seconds)
    return f"{position + 0:,.12g}" if abs(position) >= 10_000 else f"{position + 0:.12g}"


def _varying(column: Column) -> Column:
    return column.scale if isinstance(column, Constant) else column


def _comparable(column: Column, cells: pd.Series) -> Any:
    positions, scale = column.comparable(cells), _varying(column)
    if isinstance(scale, Category | Empty):
        dtype = _levels(scale.levels if isinstance(scale, Category) else [])
        return pd.Categorical.from_codes(np.nan_to_num(positions, nan=-1).astype(int), dtype=dtype)
    return positions


def _levels(labels: list[str]) -> pd.CategoricalDtype:
    levels: dict[str, None] = {}
    for label in [*labels, OTHER]:
        while label in levels:
            label += " "
        levels[label] = None
    return pd.CategoricalDtype(list(levels))
