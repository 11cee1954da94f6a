"""A mixture whose components are a full Gaussian over some columns' scores, times a table for each other column."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bird.encoded import Array, Evidence
from bird.generators.protocol import PINNED
from bird.space import EDGE, GAP_SCORE, Space

MAX_TABLE = 48


class Layout:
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

    def log_joint(self, scores: Array, flags: Array) -> Array:
        """The log density of each row and component together, up to a constant."""
        whiten = np.linalg.inv(self.roots).astype(np.float32)
        scale = np.log(self.weights) - np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1)
        result = flags @ np.log(self.shares).T.astype(np.float32) + scale.astype(np.float32)
        for k, mean in enumerate(self.means.astype(np.float32)):
            white = (scores - mean) @ whiten[k].T
            result[:, k] -= np.einsum("ij,ij->i", white, white) / 2
        return result

    def sample(self, layout: Layout, n: int, rng: np.random.Generator) -> Array:
        counts = rng.multinomial(n, self.weights / self.weights.sum())
        chosen = np.repeat(np.arange(len(counts)), counts)
        scores = np.empty((n, len(layout.space)))
        noise = np.split(rng.standard_normal((n, len(layout.gaussian)), np.float32), np.cumsum(counts)[:-1])
        scores[:, layout.gaussian] = self.means[chosen] + np.concatenate(
            [part @ root.T for part, root in zip(noise, self.roots, strict=True)]
        )
        self._draw_tables(layout, self.shares, chosen, scores, rng)
        return layout.space.values(scores[rng.permutation(n)])

    def sample_given(self, layout: Layout, evidence: Evidence, rng: np.random.Generator) -> tuple[Array, Array]:
        """For evidence that bounds the same Gaussian columns in every row.

        Those columns are drawn first, one by one inside their bounds, under every component. This is exact for
        known cells and one range; further ranges leave their probabilities in the weight.
        """
        low, high = layout.space.intervals(evidence)
        n, is_bound = len(low), bound_columns(layout, low[:1], high[:1])[0]
        order = np.argsort(~is_bound, kind="stable")
        columns, n_bound = layout.gaussian[order], int(is_bound.sum())
        roots = np.linalg.cholesky(self.roots[:, order] @ self.roots[:, order].transpose(0, 2, 1))
        allowed = np.ones((n, layout.n_cells))
        log_weights = np.tile(np.log(self.weights), (n, 1))
        with np.errstate(divide="ignore"):
            for (j, cells), part in zip(layout.tables, layout.slices, strict=True):
                inside = (cells >= low[:, j, None]) & (cells <= high[:, j, None])
                allowed[:, part] = np.where(np.isinf(cells), high[:, j, None] > -EDGE, inside)
                log_weights += np.log(allowed[:, part] @ self.shares[:, part].T)
        noise = np.empty((n, len(self.weights), n_bound))
        for k, j in enumerate(columns[:n_bound]):
            centre = self.means[:, order[k]] + np.einsum("nck,ck->nc", noise[:, :, :k], roots[:, k, :k])
            spare = np.maximum(PINNED - (high[:, j] - low[:, j]) / 2, 0) * (evidence.low[:, j] == evidence.high[:, j])
            ends = [(end[:, None] - centre) / roots[:, k, k] for end in (low[:, j] - spare, high[:, j] + spare)]
            noise[:, :, k], log_mass = _truncated_normal(ends[0], ends[1], rng)
            log_weights += log_mass
        chosen = np.argmax(log_weights + rng.gumbel(size=log_weights.shape), axis=1)
        drawn = np.hstack([noise[np.arange(n), chosen], rng.standard_normal((n, len(columns) - n_bound))])
        scores = np.empty(low.shape)
        scores[:, columns] = self.means[:, order][chosen] + np.einsum("nij,nj->ni", roots[chosen], drawn)
        self._draw_tables(layout, self.shares[chosen] * allowed, np.arange(n), scores, rng)
        return evidence.hold(layout.space.values(scores)), np.logaddexp.reduce(log_weights, axis=1)

    @staticmethod
    def _draw_tables(layout: Layout, shares: Array, chosen: Array, scores: Array, rng: np.random.Generator) -> None:
        for (j, cells), part in zip(layout.tables, layout.slices, strict=True):
            totals = np.cumsum(shares[:, part], axis=1)[chosen]
            picked = cells[(totals[:, :-1] <= rng.random((len(chosen), 1)) * totals[:, -1:]).sum(axis=1)]
            scores[:, j] = np.where(np.isinf(picked), scores[:, j], picked)


def bound_columns(layout: Layout, low: Array, high: Array) -> Array:
    """For each row of score bounds, which Gaussian columns they restrict."""
    low, high = low[:, layout.gaussian], high[:, layout.gaussian]
    return (high >= -EDGE) & ((low > -EDGE) | (high < EDGE))


def _truncated_normal(low: Array, high: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Standard normal draws inside bounds, and the bounds' log mass, worked out in the more precise lower tail."""
    from scipy.special import log_ndtr, ndtri_exp

    sign = np.where(low + high > 0, -1, 1)
    log_low, log_high = log_ndtr(np.where(sign > 0, low, -high)), log_ndtr(np.where(sign > 0, high, -low))
    inside = -np.expm1(np.minimum(log_low - log_high, 0))
    with np.errstate(divide="ignore"):
        draws = sign * ndtri_exp(log_high + np.log1p(-inside * rng.random(low.shape)))
        return np.clip(draws, -1e3, 1e3), log_high + np.log(inside)
