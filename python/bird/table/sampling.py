"""A subsample of a table of any size, in which rare classes survive.

Every row draws a random priority. The rows of lowest priority are kept, overall and within each class of each
column with few values. A row's chance of being kept is the largest priority that would have got it in, and its
weight is the inverse of that, as in bottom-k sampling.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bird import seeds
from bird.encoded import Array

MAX_CLASSES = 100  # A column with more values has no classes.
ROWS_PER_CLASS = 500  # What a class keeps, if there is room.
RARE_SHARE = 0.25  # The part of the sample that can go to rare classes.


@dataclass(frozen=True)
class Subsample:
    """Rows in their original order, with their positions. The weights sum to `n_rows`, the size of the whole."""

    rows: pd.DataFrame
    weights: Array
    n_rows: int
    positions: Array


def subsample(table: pd.DataFrame | Iterable[pd.DataFrame], max_rows: int, *, seed: int = 0) -> Subsample:
    """At most `max_rows` rows of a frame or a stream of frames. How the stream is cut makes no difference."""
    if max_rows < 1:
        raise ValueError(f"max_rows is {max_rows}; give at least 1")
    reservoir = _Reservoir(max_rows, seeds.stream(seed, "subsample"))
    for batch in [table] if isinstance(table, pd.DataFrame) else table:
        reservoir.add(batch)
    return reservoir.result()


class _Classes:
    """The lowest priorities met in each class of one column."""

    def __init__(self) -> None:
        self.codes: dict[object, int] = {}
        self.lowest = np.ones((MAX_CLASSES, ROWS_PER_CLASS + 1))

    def encode(self, column: pd.Series) -> Array | None:
        """Each row's class, gaps being one, or None if the column has too many values."""
        try:
            if column.iloc[: 10 * MAX_CLASSES].nunique() > MAX_CLASSES:
                return None
            codes, values = pd.factorize(column)
        except TypeError:
            raise ValueError(f"column {column.name!r} holds nested values; flatten it or drop it") from None
        known = [self.codes.setdefault(value, len(self.codes)) for value in [*values[:MAX_CLASSES], None]]
        return None if len(self.codes) > MAX_CLASSES else np.array(known, np.int8)[codes]

    def update(self, codes: Array, priorities: Array) -> None:
        entering = priorities < self.lowest[codes, -1]
        codes, priorities = codes[entering], priorities[entering]
        for code in np.unique(codes):
            merged = np.concatenate([self.lowest[code], priorities[codes == code]])
            self.lowest[code] = np.sort(merged)[: ROWS_PER_CLASS + 1]


class _Reservoir:
    """The rows that can still end up in the sample."""

    def __init__(self, max_rows: int, random: np.random.Generator) -> None:
        self.max_rows, self.random = max_rows, random
        self.n_rows = 0
        self.classes: dict[int, _Classes] = {}
        self.frames: list[pd.DataFrame] = []
        self.priorities, self.positions = np.empty(0), np.empty(0, np.int64)
        self.codes: dict[int, Array] = {}

    def add(self, batch: pd.DataFrame) -> None:
        if not self.frames:
            self.classes = {column: _Classes() for column in range(batch.shape[1])}
            self.codes = {column: np.empty(0, np.int8) for column in self.classes}
        priorities = self.random.random(len(batch))
        for column, classes in list(self.classes.items()):
            if (codes := classes.encode(batch.iloc[:, column])) is None:
                del self.classes[column], self.codes[column]
            else:
                classes.update(codes, priorities)
                self.codes[column] = np.concatenate([self.codes[column], codes])
        self.frames.append(batch)
        self.priorities = np.concatenate([self.priorities, priorities])
        self.positions = np.concatenate([self.positions, self.n_rows + np.arange(len(batch))])
        self.n_rows += len(batch)
        if len(self.priorities) > 2 * self.max_rows + ROWS_PER_CLASS * len(self.classes):
            common = np.partition(self.priorities, self.max_rows)[self.max_rows]
            self._keep(self.priorities <= np.maximum(self._class_chances(ROWS_PER_CLASS), common))

    def result(self) -> Subsample:
        if not self.frames:
            raise ValueError("the stream holds no table; give at least one frame")
        if self.n_rows <= self.max_rows:
            return Subsample(self._rows(), np.ones(self.n_rows), self.n_rows, self.positions)
        chances = self._chances()
        kept = self.priorities < chances
        self._keep(kept)
        weights = 1 / chances[kept]
        return Subsample(self._rows(), weights * (self.n_rows / weights.sum()), self.n_rows, self.positions)

    def _chances(self) -> Array:
        """Give each class the largest quota that fits, and the rest of the room to all rows alike."""
        cut = np.partition(self.priorities, self.max_rows - int(RARE_SHARE * self.max_rows))
        beyond = self.priorities >= cut[self.max_rows - int(RARE_SHARE * self.max_rows)]
        quota = ROWS_PER_CLASS
        while True:
            chances = self._class_chances(quota) if quota else np.zeros(len(self.priorities))
            protected = self.priorities < chances
            if np.count_nonzero(protected & beyond) <= RARE_SHARE * self.max_rows:
                break
            quota = quota * 2 // 3
        # No row is lost to pruning below the priority of rank `max_rows`, so the common threshold stays under it.
        others = np.sort(self.priorities[~protected])
        room = self.max_rows - np.count_nonzero(protected)
        return np.maximum(chances, others[room] if room < len(others) else np.sort(self.priorities)[self.max_rows])

    def _class_chances(self, quota: int) -> Array:
        chances = np.zeros(len(self.priorities))
        for column, classes in self.classes.items():
            np.maximum(chances, classes.lowest[:, quota][self.codes[column]], out=chances)
        return chances

    def _rows(self) -> pd.DataFrame:
        return pd.concat([frame for frame in self.frames if len(frame)] or self.frames[:1], ignore_index=True)

    def _keep(self, kept: Array) -> None:
        parts = np.split(kept, np.cumsum([len(frame) for frame in self.frames])[:-1])
        self.frames = [frame[part] for frame, part in zip(self.frames, parts, strict=True)]
        self.frames = [self._rows()]
        self.priorities, self.positions = self.priorities[kept], self.positions[kept]
        self.codes = {column: codes[kept] for column, codes in self.codes.items()}
