"""A mixture whose components are a full Gaussian over some columns' scores, times a table for each other column."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bird.encoded import Array
from bird.space import GAP_SCORE, Space

MAX_TABLE = 48


class ColumnRoles:
    """Which columns are Gaussian and which have tables. A Gaussian column with gaps has a table for those too."""

    def __init__(self, space: Space) -> None:
        self.space = space
        gaussian, tables = [], []
        for j, axis in enumerate(space.axes):
            flat = np.flatnonzero(axis["values"][1:] == axis["values"][:-1])
            is_table = 2 * len(flat) == len(axis["values"]) and len(flat) <= (MAX_TABLE if space.n_levels[j] else 4)
            cells = list((axis["scores"][flat] + axis["scores"][flat + 1]) / 2) if is_table else [np.inf]
            cells = [GAP_SCORE] * bool(axis["gap_share"]) + cells
            if not is_table:
                gaussian.append(j)
            if is_table or axis["gap_share"]:
                tables.append((j, np.array(cells)))
        self.gaussian = np.array(gaussian, int)
        self.tables: list[tuple[int, Array]] = tables
        """A column and the score of each of its cells; infinity stands for "as the Gaussian says"."""
        ends = np.cumsum([0] + [len(cells) for _, cells in tables]).tolist()
        self.slices = [slice(*pair) for pair in pairwise(ends)]
        self.n_cells: int = ends[-1]

    def split(self, rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """The Gaussian columns' scores, with noise in the gaps, and an indicator for each cell of each table."""
        spread = self.space.spread_scores(rows, rng)[:, self.gaussian]
        spread = np.where(np.isnan(spread), rng.standard_normal(spread.shape), spread)
        scores, flags = self.space.scores(rows), np.zeros((len(rows), self.n_cells), np.float32)
        for (j, cells), part in zip(self.tables, self.slices, strict=True):
            flags[np.arange(len(rows)), part.start + np.searchsorted(cells[:-1] + 1e-9, scores[:, j])] = 1
        return spread.astype(np.float32), flags

    def draw_tables(self, shares: Array, chosen: Array, scores: Array, rng: np.random.Generator) -> None:
        """Write each row's cells of the tables into its scores, by the `chosen` row of `shares`."""
        for (j, cells), part in zip(self.tables, self.slices, strict=True):
            totals = np.cumsum(shares[:, part], axis=1)[chosen]
            picked = cells[(totals[:, :-1] <= rng.random((len(chosen), 1)) * totals[:, -1:]).sum(axis=1)]
            scores[:, j] = np.where(np.isinf(picked), scores[:, j], picked)


@dataclass(frozen=True)
class Components:
    weights: Array
    means: Array
    roots: Array
    """The lower Cholesky factors of the covariances."""
    shares: Array
    """Of the tables' cells."""

    @classmethod
    def join(cls, mixtures: list[Components]) -> Components:
        """The equal mixture of mixtures."""
        weights, *rest = (np.concatenate([getattr(m, name) for m in mixtures]) for name in cls.__dataclass_fields__)
        return cls(weights / weights.sum(), *rest)

    def merged(self) -> Components:
        """The same mixture, with equal components as one. Fits of a single component all come out equal."""
        keys = [b"".join(part.tobytes() for part in k) for k in zip(self.means, self.roots, self.shares, strict=True)]
        firsts = {key: k for k, key in reversed(list(enumerate(keys)))}
        weights = np.bincount([firsts[key] for key in keys], self.weights)
        kept = np.flatnonzero(weights)
        return Components(weights[kept], self.means[kept], self.roots[kept], self.shares[kept])

    def log_joint(self, scores: Array, flags: Array) -> Array:
        """The log density of each row and component together, up to a constant."""
        whiten = np.linalg.inv(self.roots).astype(np.float32)
        scale = np.log(self.weights) - np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1)
        result = flags @ np.log(self.shares).T.astype(np.float32) + scale.astype(np.float32)
        for k, mean in enumerate(self.means.astype(np.float32)):
            white = (scores - mean) @ whiten[k].T
            result[:, k] -= np.einsum("ij,ij->i", white, white) / 2
        return result

    def sample(self, roles: ColumnRoles, n: int, rng: np.random.Generator) -> Array:
        counts = rng.multinomial(n, self.weights / self.weights.sum())
        chosen = np.repeat(np.arange(len(counts)), counts)
        scores = np.empty((n, len(roles.space)))
        noise = np.split(rng.standard_normal((n, len(roles.gaussian)), np.float32), np.cumsum(counts)[:-1])
        scores[:, roles.gaussian] = self.means[chosen] + np.concatenate(
            [part @ root.T for part, root in zip(noise, self.roots, strict=True)]
        )
        roles.draw_tables(self.shares, chosen, scores, rng)
        return roles.space.values(scores[rng.permutation(n)])
