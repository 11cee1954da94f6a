"""Keeps the water between well-separated clusters empty, and gives each cluster its share.

Normal scores close up a void, so a generator that blurs a cluster's edge a little sends single cells across it. Those
cells are mirrored back at the edge. A table whose generated rows do not stray in this way gets no `Islands`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bird.budget import Budget
from bird.encoded import Array, Evidence
from bird.generators import Rows
from bird.mixture.quiet import quietly
from bird.seeds import derive, stream
from bird.space import Space
from bird.space.space import FEW_VALUES

GRAPH_ROWS = 3000
NEIGHBOURS = 10
MOST_ISLANDS = 16
COUNTED_ROWS = 30_000
COUNTED_CELLS = 300_000
# Generated rows must stray by this share more than twice as often as real ones.
LEAST_STRAYS = 0.002
LEAST_CHANCE = 0.25
# Not zero, since known cells can force a row into the water.
STRAY_CHANCE = 1e-3


@dataclass(frozen=True)
class Islands:
    low: Array
    high: Array
    """A box for each island, in the columns' own units."""
    scales: Array
    chances: Array
    """The probability of keeping a row of each island."""
    acceptance: float

    def locate(self, rows: Array) -> tuple[Array, Array]:
        """Each row's nearest island, and whether the row lies outside it."""
        boxes = zip(self.low, self.high, strict=True)
        distances = np.array([np.nansum(np.abs(np.clip(rows, *box) - rows) / self.scales, axis=1) for box in boxes])
        return distances.argmin(axis=0), distances.min(axis=0) > 0

    def land(self, space: Space, rows: Array, evidence: Evidence | None = None) -> tuple[Array, Array]:
        """The rows, with stray cells brought back as far as the evidence allows, and the chance of keeping each."""
        nearest, strays = self.locate(rows)
        cells, low, high = rows[strays], self.low[nearest[strays]], self.high[nearest[strays]]
        edges = np.clip(cells, low, high)
        mirrored = space.snap(np.clip(space.values(2 * space.scores(edges) - space.scores(cells)), low, high))
        moves = (cells < low) | (cells > high)
        if evidence is not None:
            moves &= (evidence.low[strays] <= mirrored) & (mirrored <= evidence.high[strays])
        rows, chances = rows.copy(), self.chances[nearest]
        rows[strays] = np.where(moves, mirrored, cells)
        chances[strays] *= np.where(self.locate(rows[strays])[1], STRAY_CHANCE, 1)
        return rows, chances

    def fits(self, space: Space) -> bool:
        """Whether islands read from a file make sense."""
        shapes = self.low.shape == self.high.shape == (*self.chances.shape, *self.scales.shape)
        if not (shapes and self.scales.shape == (len(space),) and self.chances.ndim == 1 and len(self.chances)):
            return False
        chances = np.append(self.chances, self.acceptance)
        return bool(
            (self.low <= self.high).all() and (self.scales > 0).all() and ((chances > 0.01) & (chances <= 1)).all()
        )


def find_islands(
    space: Space, rows: Rows, people: Array | None, propose: Callable[[int, int], Array], budget: Budget, seed: int
) -> Islands | None:
    """The islands of the real rows, if they have several and `propose` gives rows in between."""
    rng = stream(seed, "islands")
    # One row for each person, so that no box rests on a few people.
    apart = rows.values if people is None else rows.values[np.unique(people, return_index=True)[1]]
    islands = _boxes(space, apart[rng.permutation(len(apart))[:GRAPH_ROWS]], budget)
    if islands is None:
        return None
    real = rows.at_most(COUNTED_ROWS, rng)
    made = propose(min(COUNTED_ROWS, max(COUNTED_CELLS // len(space), 2000)), derive(seed, "islands"))
    budget.spend(3e-7 * made.size)
    (homes, real_strays), (nearest, strays) = islands.locate(real.values), islands.locate(made)
    if strays.mean() < 2 * np.average(real_strays, weights=real.weights) + LEAST_STRAYS:
        return None
    wanted = np.bincount(homes, real.weights, len(islands.low))
    have = np.bincount(nearest, minlength=len(islands.low))
    ratios = np.where(have > 0, wanted / np.maximum(have, 1), 0)
    chances = np.minimum(ratios / min(ratios.max(), wanted.sum() / have.sum() / LEAST_CHANCE), 1).clip(0.1)
    return replace(islands, chances=chances, acceptance=float(chances[nearest].mean()))


def _boxes(space: Space, values: Array, budget: Budget) -> Islands | None:
    """Islands are the connected parts of the graph of nearest neighbours, over the many-valued numbers."""
    from scipy.sparse.csgraph import connected_components
    from sklearn.neighbors import kneighbors_graph

    k = max(NEIGHBOURS, 2 * space.min_count)
    is_fine = (space.n_levels == 0) & [len(np.unique(column)) > max(FEW_VALUES, 2 * k) for column in values.T]
    if not is_fine.any():
        return None
    fine, scales = values[:, is_fine], np.ones(len(space))
    scales[is_fine] = np.nanstd(fine, axis=0)
    points = np.nan_to_num((fine - np.nanmean(fine, axis=0)) / scales[is_fine])
    with quietly():
        n_islands, labels = connected_components(kneighbors_graph(points, k), directed=False)
    budget.spend(len(points) ** 2 * (1e-9 + 3e-11 * points.shape[1]))
    if not 1 < n_islands <= MOST_ISLANDS:
        return None
    low, high = np.full((n_islands, len(space)), -np.inf), np.full((n_islands, len(space)), np.inf)
    for island, j in np.ndindex(low.shape):
        own = np.sort(values[(labels == island) & ~np.isnan(values[:, j]), j])
        if is_fine[j] and len(own) >= k:
            margin = own.std() + 1e-9 * scales[j]
            low[island, j] = own[: space.min_count].mean() - margin
            high[island, j] = own[-space.min_count :].mean() + margin
    return Islands(low, high, scales, np.ones(n_islands), 1.0)
