"""Rows of a mixture given one condition, by rejection from its components' weighted proposals."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from bird.encoded import Array, Condition, Evidence
from bird.generators import Rows
from bird.generators.stand_in import taught_chain
from bird.mixture.mixture import Component, Mixture
from bird.seeds import derive, stream

PILOT_SIZES = (4096, 32_768)
LEAST_PILOT_ROWS = 100
# The share of the conditional mass that may lie above the ceiling of the weights, and so be under-drawn.
CUT_MASS = 0.02
LEAST_RATE = 1e-3
# Many rows of a slow condition come from a chain that has learnt this many of them.
TAUGHT_ROWS = 5000
SLOW_RATE = 0.2
LENIENCE = 10
BLOCK_CELLS = 1_000_000


class Conditioned:
    """A pilot finds each component's ceiling of weights. Proposals then come from the components in proportion to
    their ceilings and are kept by weight, so each counts by its weight times its probability of the evidence.
    """

    def __init__(self, mixture: Mixture, bounds: Condition, accept: Callable[[Array], Array], seed: int) -> None:
        self._mixture, self._bounds, self._accept, self._seed = mixture, bounds, accept, seed
        self._parts = {j: (np.array(parts, float), self._chances(j, parts)) for j, parts in bounds.items()}
        pilots = np.array([self._pilot(k) for k in range(len(mixture.components))])
        self._log_ceilings, log_means = pilots.T
        self.rate = 0.0
        """The share of proposals that are kept; 0 if the condition cannot be met."""
        if np.isfinite(log_means).any():
            self.rate = float(np.exp(np.logaddexp.reduce(log_means) - np.logaddexp.reduce(self._log_ceilings)))

    def propose(self, n: int, seed: int) -> Array:
        """Those of `n` proposals that are kept."""
        return self._kept(n, seed, 1).values

    def for_rows(self, n: int) -> Conditioned:
        """The cheaper way to `n` rows: this, or a chain taught by its weighted rows."""
        if self.rate > SLOW_RATE or n < 4 * TAUGHT_ROWS:
            return self
        space, parts = self._mixture.space, list[Rows]()
        size = int(np.clip(TAUGHT_ROWS / self.rate / LENIENCE, 4096, BLOCK_CELLS // len(space)))
        while sum(map(len, parts)) < TAUGHT_ROWS and len(parts) * size < 2 * TAUGHT_ROWS / self.rate:
            kept = self._kept(size, derive(self._seed, "taught", len(parts)), LENIENCE)
            parts.append(kept.where(self._accept(kept.values)))
        rows = Rows(np.vstack([part.values for part in parts]), np.concatenate([part.weights for part in parts]))
        taught = Mixture(space, [Component(taught_chain(space, rows), 1.0, "")])
        return Conditioned(taught, self._bounds, self._accept, self._seed)

    def _kept(self, n: int, seed: int, lenience: float) -> Rows:
        """Rejection under a ceiling that is `lenience` times lower. Rows above it keep the excess as their weight."""
        rng, shares = stream(seed), np.exp(self._log_ceilings - self._log_ceilings.max())
        chosen = Rows(shares, shares).draw(n, rng)
        rows, log_weights = self._weighted(chosen, seed)
        chances = lenience * np.exp(np.minimum(log_weights - self._log_ceilings[chosen], 0))
        return Rows(rows, np.maximum(chances, 1)).where(rng.random(n) < chances)

    def _chances(self, j: int, parts: list[tuple[float, float]]) -> Array:
        """How often to propose each of a field's intervals: by its marginal probability."""
        from scipy.special import ndtr

        space, evidence = self._mixture.space, Evidence.free(len(parts), len(self._mixture.space))
        evidence.low[:, j], evidence.high[:, j] = np.array(parts, float).T
        low, high = (ndtr(ends[:, j]) for ends in space.intervals(evidence))
        masses = np.where(np.isnan(evidence.low[:, j]), space.gap_shares[j], np.maximum(high - low, 0)) + 1e-4
        return masses / masses.sum()

    def _weighted(self, chosen: Array, seed: int) -> tuple[Array, Array]:
        evidence, rng = Evidence.free(len(chosen), len(self._mixture.space)), stream(seed, "parts")
        picks = np.array([rng.choice(len(p), len(chosen), p=p) for _, p in self._parts.values()])
        order = np.lexsort(picks)  # forests share the work of equal evidence that comes in a run
        log_chances = np.zeros(len(chosen))
        for (j, (parts, chances)), picked in zip(self._parts.items(), picks[:, order], strict=True):
            evidence.low[:, j], evidence.high[:, j] = parts[picked].T
            log_chances += np.log(chances)[picked]
        rows, log_weights = self._mixture.sample_given(evidence, chosen[order], seed)
        back = np.argsort(order)
        return rows[back], (log_weights - log_chances)[back]

    def _pilot(self, k: int) -> tuple[float, float]:
        """The logs of component k's ceiling, and of its mean weight once cut there."""
        for size in PILOT_SIZES:
            rows, log_weights = self._weighted(np.full(size, k), derive(self._seed, k, size))
            log_weights = log_weights[np.isfinite(log_weights)][self._accept(rows[np.isfinite(log_weights)])]
            top = log_weights.max(initial=-np.inf)
            weights = np.sort(np.exp(log_weights - top))
            if weights.sum() ** 2 > LEAST_PILOT_ROWS * (weights**2).sum():
                break
        if len(weights) == 0:
            return -np.inf, -np.inf
        kept = np.cumsum(weights) + weights * np.arange(len(weights))[::-1]
        is_enough = (kept >= (1 - CUT_MASS) * kept[-1]) | (kept < LEAST_RATE * len(weights) * weights)
        ceiling = int(np.argmax(is_enough))
        return float(top + np.log(weights[ceiling])), float(top + np.log(kept[ceiling] / size))
