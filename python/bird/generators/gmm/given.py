"""Rows of a Gaussian mixture given evidence.

The bounded Gaussian columns are drawn first, one by one inside their bounds, under every component. This is exact for
known cells and one range; further ranges leave their probabilities in the weight. The other columns follow by
Matheron's rule: a free draw y becomes y + S[:, b] S[b, b]^-1 (x[b] - y[b]), for covariances S and bounded columns b.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bird.encoded import Array, Evidence
from bird.generators.gmm.density import ColumnRoles, Components
from bird.generators.protocol import PINNED
from bird.space import EDGE

BATCH_CELLS = 2_000_000


class Conditioner:
    """A row's *pattern* is the set of Gaussian columns that its evidence bounds. Each is factored once."""

    def __init__(self, roles: ColumnRoles, components: Components) -> None:
        self._roles, self._components = roles, components.merged()
        self._covariances = self._components.roots @ self._components.roots.transpose(0, 2, 1)

    def sample(self, evidence: Evidence, rng: np.random.Generator) -> tuple[Array, Array]:
        """A row for each row of evidence, and its log weight."""
        space, gaussian = self._roles.space, self._roles.gaussian
        low, high = space.intervals(evidence)
        is_bound = ((high >= -EDGE) & ((low > -EDGE) | (high < EDGE)))[:, gaussian]
        spare = np.maximum(PINNED - (high - low) / 2, 0) * (evidence.low == evidence.high)
        scores, log_weights = np.empty(low.shape), np.empty(len(low))
        for groups in self._batches(is_bound):
            rows = np.concatenate(groups)
            allowed, log_joint = self._tables(low[rows], high[rows])
            ends = ((low[rows] - spare[rows])[:, gaussian], (high[rows] + spare[rows])[:, gaussian])
            patterns = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
            columns = [np.flatnonzero(is_bound[group[0]]) for group in groups]
            roots = self._roots(columns)
            bounded, log_masses = self._draw_bounded(columns, roots, patterns, ends, rng)
            log_joint += log_masses
            chosen = np.argmax(log_joint + rng.gumbel(size=log_joint.shape), axis=1)
            drawn = np.empty((len(rows), len(space)))
            drawn[:, gaussian] = self._draw_rest(columns, roots, patterns, chosen, bounded, rng)
            self._roles.draw_tables(self._components.shares[chosen] * allowed, np.arange(len(rows)), drawn, rng)
            scores[rows], log_weights[rows] = drawn, np.logaddexp.reduce(log_joint, axis=1)
        return evidence.hold(space.values(scores)), log_weights

    def _batches(self, is_bound: Array) -> Iterator[list[Array]]:
        """Batches of bounded memory, each as groups of rows of one pattern. Patterns of like size go together."""
        groups: dict[bytes, list[int]] = {}
        for i in np.argsort(-is_bound.sum(axis=1), kind="stable").tolist():
            groups.setdefault(is_bound[i].tobytes(), []).append(i)
        batch: list[Array] = []
        n_cells = width = 0
        for group in groups.values():
            if not batch:  # a batch's first pattern is its largest, to which the others are padded
                width = int(is_bound[group[0]].sum())
            row_cells = len(self._covariances) * (1 + width) + len(self._roles.space) + self._roles.n_cells
            for part in np.array_split(group, min(1 + len(group) * row_cells // BATCH_CELLS, len(group))):
                batch.append(part)
                n_cells += len(part) * row_cells + len(self._covariances) * width**2
                if n_cells > BATCH_CELLS / 2:
                    yield batch
                    batch, n_cells = [], 0
        if batch:
            yield batch

    def _tables(self, low: Array, high: Array) -> tuple[Array, Array]:
        """The cells of the tables that each row's bounds allow, and their log mass with each component."""
        roles, components = self._roles, self._components
        allowed, log_joint = np.ones((len(low), roles.n_cells)), np.tile(np.log(components.weights), (len(low), 1))
        with np.errstate(divide="ignore"):
            for (j, cells), part in zip(roles.tables, roles.slices, strict=True):
                inside = (cells >= low[:, j, None]) & (cells <= high[:, j, None])
                allowed[:, part] = np.where(np.isinf(cells), high[:, j, None] > -EDGE, inside)
                log_joint += np.log(allowed[:, part] @ components.shares[:, part].T)
        return allowed, log_joint

    def _roots(self, columns: list[Array]) -> Array:
        """For each pattern and component, the Cholesky factor of its columns' covariances, padded with zeros."""
        roots = np.zeros((len(columns), len(self._covariances), len(columns[0]), len(columns[0])))
        for root, own in zip(roots, columns, strict=True):
            root[:, : len(own), : len(own)] = np.linalg.cholesky(self._covariances.take(own, 1).take(own, 2))
        return roots

    def _draw_bounded(
        self, columns: list[Array], roots: Array, patterns: Array, ends: tuple[Array, Array], rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """For each row and component, the scores of the bounded columns, and the log mass of their bounds."""
        shape, means = (len(patterns), *roots.shape[1:3]), self._components.means.T
        noise, scores, log_masses = np.empty(shape), np.empty(shape), np.zeros(shape[:2])
        sizes = np.array([len(own) for own in columns])[patterns]
        padded = np.array([np.resize(own, shape[2]) for own in columns])
        for k in range(shape[2]):
            n = np.count_nonzero(sizes > k)  # The largest patterns come first.
            column, root = padded[patterns[:n], k], roots[patterns[:n], :, k, : k + 1]
            centre = means[column] + np.einsum("nck,nck->nc", noise[:n, :, :k], root[:, :, :k])
            low, high = ((end[np.arange(n), column, None] - centre) / root[:, :, k] for end in ends)
            noise[:n, :, k], log_mass = _truncated_normal(low, high, rng)
            scores[:n, :, k] = centre + root[:, :, k] * noise[:n, :, k]
            log_masses[:n] += log_mass
        return scores, log_masses

    def _draw_rest(
        self,
        columns: list[Array],
        roots: Array,
        patterns: Array,
        chosen: Array,
        bounded: Array,
        rng: np.random.Generator,
    ) -> Array:
        """The scores of all Gaussian columns, under each row's chosen component."""
        from scipy.linalg import cho_solve

        components, n_components = self._components, len(self._covariances)
        scores = rng.standard_normal((len(chosen), len(self._roles.gaussian)))
        pairs = patterns * n_components + chosen
        order = np.argsort(pairs, kind="stable")
        for mine in np.split(order, 1 + np.flatnonzero(np.diff(pairs[order]))):
            pattern, k = divmod(pairs[mine[0]], n_components)
            own, free = columns[pattern], components.means[k] + scores[mine] @ components.roots[k].T
            if size := len(own):
                misses = bounded[mine, k, :size] - free[:, own]
                pulls = cho_solve((roots[pattern, k, :size, :size], True), misses.T, check_finite=False)
                free += pulls.T @ self._covariances[k, own]
            scores[mine] = free
        return scores


def _truncated_normal(low: Array, high: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Standard normal draws inside bounds, and the bounds' log mass, worked out in the more precise lower tail."""
    from scipy.special import log_ndtr, ndtri_exp

    sign = np.where(low + high > 0, -1, 1)
    log_low, log_high = log_ndtr(np.where(sign > 0, low, -high)), log_ndtr(np.where(sign > 0, high, -low))
    inside = -np.expm1(np.minimum(log_low - log_high, 0))
    with np.errstate(divide="ignore"):
        draws = sign * ndtri_exp(log_high + np.log1p(-inside * rng.random(low.shape)))
        return np.clip(draws, -1e3, 1e3), log_high + np.log(inside)
