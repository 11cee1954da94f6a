from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from bird import _core
from bird.encoded import Array, Evidence, Field, State

EDGE: float = _core.EDGE
GAP_SCORE: float = _core.GAP_SCORE

EMBEDDED_LEVELS = 24
FEW_VALUES = 24


class Space:
    """Maps the encoded matrix to normal scores and back, column by column.

    A point mass, a category's level or a value on a grid owns an interval of scores, so any score gives a value that
    the column can take. A gap has the score `GAP_SCORE`. A category's levels are ordered so that neighbours are alike.
    """

    def __init__(self, axes: list[State], min_count: int = 5) -> None:
        self.min_count = min_count
        """The fewest rows that any part of a model may rest on."""
        self.axes = axes
        self.core = _core.Space(axes)
        self.fields = [Field(axis["name"], len(axis["codes"]), axis["step"]) for axis in axes]
        self.n_levels = np.array([field.n_levels for field in self.fields], int)
        self.gap_shares = np.array([axis["gap_share"] for axis in axes], float)

    def __len__(self) -> int:
        return len(self.axes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Space, (self.axes, self.min_count)

    def __deepcopy__(self, memo: object) -> Space:
        return self

    def scores(self, rows: Array) -> Array:
        """The middle of each cell's interval of scores."""
        return self.core.scores(rows)

    def spread_scores(self, rows: Array, rng: np.random.Generator) -> Array:
        """A random score from each cell's interval, so that each column's scores are standard normal. Gaps are NaN."""
        from scipy.special import ndtr, ndtri

        low, high = map(ndtr, self.core.intervals(rows, rows))
        spread = ndtri(low + (high - low) * rng.random(rows.shape))
        ends = np.array([axis["scores"][[0, -1]] if len(axis["scores"]) else (np.nan, np.nan) for axis in self.axes])
        return np.where(np.isnan(rows), np.nan, np.clip(spread, *ends.T))

    def intervals(self, evidence: Evidence) -> tuple[Array, Array]:
        """The lowest and highest score that each cell of the evidence allows. Where it allows none, low > high."""
        return self.core.intervals(evidence.low, evidence.high)

    def within_range(self, j: int, parts: list[tuple[float, float]]) -> list[tuple[float, float]]:
        """The intervals, less those beyond all that column `j` can hold. As evidence, a lone value is never refused."""
        values = self.axes[j]["values"]
        if self.n_levels[j] or not len(values):
            return parts
        slack = 1e-9 * np.abs(values[[0, -1]])
        return [(low, high) for low, high in parts if not (low > values[-1] + slack[1] or high < values[0] - slack[0])]

    def values(self, scores: Array) -> Array:
        """The rows at some scores. NaN and `GAP_SCORE` give gaps."""
        return self.core.values(scores)

    def snap(self, rows: Array) -> Array:
        """The nearest values that the columns can take, for rows that were not made by `values`."""
        return self.core.snap(rows)

    def bins(self, rows: Array) -> Array:
        """One of 256 ordered bins for each cell, for trees. Bin 0 is the gap."""
        return self.core.bins(rows)

    def point_masses(self, j: int) -> tuple[Array, Array]:
        """The values that have a point mass in column `j`, and their shares of its present values, largest first."""
        from scipy.special import ndtr

        scores, values, codes = (self.axes[j][key] for key in ("scores", "values", "codes"))
        flat = np.flatnonzero(values[1:] == values[:-1])
        shares = ndtr(scores[flat + 1]) - ndtr(scores[flat])
        order = np.argsort(-shares, kind="stable")
        points = values[flat][order]
        return codes[points.astype(int)].astype(float) if len(codes) else points, shares[order]

    def embed(self, rows: Array) -> Array:
        """Points for distances, in which each column has about the same say.

        A number becomes its score, squashed at the tails; common levels and gaps become indicators.
        """
        ordered, indicated, levels = self._embedding
        scores = self.scores(rows)[:, ordered].astype(np.float32)
        scores[scores < -EDGE] = 0
        cells = rows[:, indicated]
        flags = (cells == levels) | (np.isnan(cells) & np.isnan(levels))
        return np.concatenate([scores / np.sqrt(1 + scores**2 / 6), flags * np.float32(1.4)], axis=1)

    @property
    def embedded_fields(self) -> Array:
        """The column that each coordinate of `embed` comes from."""
        return np.concatenate(self._embedding[:2])

    @cached_property
    def _embedding(self) -> tuple[Array, Array, Array]:
        ordered = np.flatnonzero((self.n_levels <= 2) | (self.n_levels > EMBEDDED_LEVELS))
        flags = [(j, np.nan) for j in np.flatnonzero(self.gap_shares)]
        for j in np.flatnonzero(self.n_levels > 2):
            flags += [(j, level) for level in self.point_masses(int(j))[0][:EMBEDDED_LEVELS]]
        return ordered, np.array([j for j, _ in flags], int), np.array([level for _, level in flags], float)
