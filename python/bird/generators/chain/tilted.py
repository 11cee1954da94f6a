"""One strand of a chain, leaning towards the rows of a rare condition.

A strand that meets the condition late draws the columns before it blindly, and nearly all its weights are next to
nothing. Tilted, it proposes each stratum of such a column's scores by its mass times a factor, and the weight undoes
that. So the factors decide how even the weights are, and never what the weighted rows stand for.
"""

from __future__ import annotations

import copy

import numpy as np

from bird.encoded import Array, Evidence
from bird.generators.chain.generator import Chain
from bird.generators.protocol import Rows
from bird.seeds import stream
from bird.space import EDGE, GAP_SCORE

# The first stratum is the gap. No edge is round, so that none falls on a point mass.
EDGES = np.concatenate([[2 * GAP_SCORE, -EDGE], np.arange(-3.4877, 3.6, 0.35), [EDGE]]).astype(np.float32)
MAX_STRANDS = 6
MAX_ROWS = 512
# Weights are flattened until they leave this many rows' worth, so that a tilt gets there in steps.
LEAST_ROWS = 40
SWEEPS = 20
# A stratum that is proposed too seldom costs far more than one proposed too often. So each is credited with a few
# rows, and the factors are drawn together.
PRIOR_ROWS = 1.5
SOFTNESS = 0.9
# A column is tilted if that gains this much log likelihood for each stratum in use.
LEAST_GAIN = 1.5


class Tilted(Chain):
    def __init__(self, chain: Chain, k: int) -> None:
        super().__init__()
        self.start(chain.space, chain.seed)
        self._strands, self._tilt = [chain._strands[k]], (EDGES, np.zeros((0, 0)))

    @classmethod
    def strands_of(cls, chain: Chain) -> list[tuple[Tilted, float]]:
        """The heaviest strands, as yet upright, with their shares."""
        weights = chain._weights
        best = np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), MAX_STRANDS)]
        return [(cls(chain, k), weights[k] / weights[best].sum()) for k in best]

    def sample_given(self, evidence: Evidence, seed: int, effort: int = 1) -> tuple[Array, Array]:
        return self._strands[0].core.sample_given(evidence.low, evidence.high, 1, seed, self._tilt)

    def towards(self, rows: Rows) -> Tilted:
        """The strand with the factors that make weighted rows likeliest, found by iterative scaling."""
        weights = rows.weights
        while n_effective(weights) < min(LEAST_ROWS, len(rows) / 2):
            weights = weights**0.8
        some = Rows(rows.values, weights).at_most(MAX_ROWS, stream(0))
        counts = some.weights * min(n_effective(weights), n_effective(some.weights)) / some.weights.sum()
        masses = self._strands[0].core.strata_masses(some.values, EDGES).reshape(*some.values.shape, -1)
        masses = np.ascontiguousarray(masses.transpose(1, 0, 2), float)
        strata = np.searchsorted(EDGES, self.space.scores(some.values).T) - 1
        seen = np.array([np.bincount(column, counts, len(EDGES) - 1) for column in strata])
        factors, totals = np.ones(seen.shape), masses.sum(axis=2)
        for _ in range(SWEEPS):
            factors = (seen + PRIOR_ROWS) / (((counts / totals)[:, None] @ masses)[:, 0] + PRIOR_ROWS)
            totals = (masses @ factors[:, :, None])[:, :, 0]
        gains = (seen * np.log(factors)).sum(axis=1) - np.log(totals) @ counts
        factors[gains < LEAST_GAIN * np.maximum((seen > 1).sum(axis=1), 2)] = 0
        factors[self.space.gap_shares == 0, 0] = 0
        tilted = copy.copy(self)
        tilted._tilt = EDGES, (factors**SOFTNESS).astype(np.float32)
        return tilted


def n_effective(weights: Array) -> float:
    """How many rows of equal weight would tell as much."""
    return float(weights.sum() ** 2 / (weights @ weights)) if len(weights) else 0.0
