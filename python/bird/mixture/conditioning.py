"""Rows of a mixture given one condition, by rejection from its components' weighted proposals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bird.encoded import Array
from bird.generators import Generator, Rows
from bird.generators.chain import Chain
from bird.generators.chain.tilted import Tilted, n_effective
from bird.generators.protocol import deal
from bird.generators.stand_in import taught_chain
from bird.mixture.boxes import Boxes
from bird.mixture.mixture import Component, Mixture
from bird.seeds import derive, stream
from bird.space import Space

PILOT_SIZES = (4096, 32_768)
LEAST_PILOT_ROWS = 100
# The share of the conditional mass that may lie above the ceiling of the weights, and so be under-drawn.
CUT_MASS = 0.02
LEAST_RATE = 1e-3
# A condition is slow if its proposals are kept this many times less often than plain ones.
SLOWDOWN = 3.0
TILTING_SIZES = (1024, 1536, 3072)
LEAST_TILTED_ROWS = 12
# Tilting is tried if it could spare so many proposals.
TILTED_PROPOSALS = 30_000
# Each strand is a whole model. So one that stays this many times slower than the best gives up some of its share.
SLOW_STRAND = 5
# Many rows of a slow condition come from a chain that has learnt this many of them, if that spares so many proposals.
TAUGHT_ROWS = 5000
TAUGHT_PROPOSALS = 400_000
LENIENCE = 10
BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class Proposer:
    """A mixture of one component, and the ceiling that a pilot found for its weights."""

    mixture: Mixture
    share: float
    log_ceiling: float = -np.inf
    rate: float = 0.0
    """The mean weight, once cut at the ceiling, as a share of it."""


class Conditioned:
    """Proposals come from the components in proportion to their ceilings and are kept by weight, so each component
    counts by its share times its probability of the evidence. `n` is the number of rows that will be wanted.
    """

    rate: float
    """The share of proposals that are kept; 0 if the condition cannot be met."""

    def __init__(self, mixture: Mixture, boxes: Boxes, accept: Callable[[Array], Array], n: int, seed: int) -> None:
        self._boxes, self._accept, self._seed = boxes, accept, seed
        self._slow_rate, self._n = mixture.acceptance / SLOWDOWN, n
        self._hold(mixture)
        if 0 < self.rate < self._slow_rate and n >= TAUGHT_ROWS and n / self.rate > TAUGHT_PROPOSALS:
            self._hold(self._taught(mixture.space))

    def propose(self, n: int, seed: int) -> Array:
        """Those of `n` proposals that are kept."""
        return self._kept(n, seed, 1).values

    def _hold(self, mixture: Mixture) -> None:
        pairs = zip(mixture.components, mixture.weights.tolist(), strict=True)
        found = [
            proposer
            for k, (component, share) in enumerate(pairs)
            for proposer in self._prepare(replace(mixture, components=[component]), share, derive(self._seed, k))
        ]
        self._proposers = [proposer for proposer in found if proposer.rate > 0]
        self._shares, self.rate = _pooled(self._proposers)

    def _prepare(self, mixture: Mixture, share: float, seed: int) -> list[Proposer]:
        """The proposers for one component: itself or, if it is a slow chain, its tilted strands."""
        chain = mixture.components[0].conditional()
        for size in PILOT_SIZES:
            upright, rows = self._pilot(mixture, share, size, derive(seed, size))
            is_slow = upright.rate < min(self._slow_rate, self._n / TILTED_PROPOSALS)
            if isinstance(chain, Chain) and is_slow and len(rows) >= LEAST_TILTED_ROWS:
                tilted = self._strands(upright, chain, rows, seed)
                return tilted if _pooled(tilted)[1] > upright.rate else [upright]
            if n_effective(rows.weights) > LEAST_PILOT_ROWS:
                break
        return [upright]

    def _strands(self, upright: Proposer, chain: Chain, rows: Rows, seed: int) -> list[Proposer]:
        strands = enumerate(Tilted.strands_of(chain))
        tilted = [self._tilted(upright.mixture, one, share, rows, derive(seed, k)) for k, (one, share) in strands]
        best = max(one.rate for one in tilted)
        shares = [one.share * min(one.rate * SLOW_STRAND, best) for one in tilted]
        pairs = zip(tilted, shares, strict=True)
        return [replace(one, share=upright.share * share / sum(shares)) for one, share in pairs if share]

    def _tilted(self, mixture: Mixture, strand: Tilted, share: float, rows: Rows, seed: int) -> Proposer:
        """The rows of the pilots so far set the next one's tilt. The last pilot finds the ceiling."""
        found = [rows]
        for k, size in enumerate(TILTING_SIZES):
            strand = strand.towards(_joined([_in_effective_rows(one) for one in found]))
            for n in (size, 8 * size):
                proposer, rows = self._pilot(_of_one(mixture, strand), share, n, derive(seed, "tilt", k, n))
                if len(rows) >= LEAST_PILOT_ROWS:
                    break
            found += [rows] if len(rows) else []
        return proposer

    def _pilot(self, mixture: Mixture, share: float, size: int, seed: int) -> tuple[Proposer, Rows]:
        rows, log_weights = self._boxes.propose(mixture, size, seed)
        passes = np.isfinite(log_weights)
        passes[passes] = self._accept(rows[passes])
        if not passes.any():
            return Proposer(mixture, share), Rows.of(rows[passes])
        top = log_weights[passes].max()
        passed = Rows(rows[passes], np.exp(np.maximum(log_weights[passes] - top, -200)))
        ceiling = _ceiling(passed.weights)
        rate = np.minimum(passed.weights / ceiling, 1).sum() / size
        return Proposer(mixture, share, float(top + np.log(ceiling)), float(rate)), passed

    def _taught(self, space: Space) -> Mixture:
        parts: list[Rows] = []
        size = int(np.clip(TAUGHT_ROWS / self.rate / LENIENCE, 4096, BLOCK_CELLS // len(space)))
        while sum(n_effective(part.weights) for part in parts) < TAUGHT_ROWS:
            kept = self._kept(size, derive(self._seed, "taught", len(parts)), LENIENCE)
            parts.append(kept.where(self._accept(kept.values)))
            if len(parts) * size > 2 * TAUGHT_ROWS / self.rate:
                break
        return Mixture(space, [Component(taught_chain(space, _joined(parts)), 1.0, "")])

    def _kept(self, n: int, seed: int, lenience: float) -> Rows:
        """Rejection under a ceiling that is `lenience` times lower. Rows above it keep the excess as their weight."""
        rng, parts = stream(seed), []
        for k, mine in deal(n, self._shares, rng):
            rows, log_weights = self._boxes.propose(self._proposers[k].mixture, len(mine), derive(seed, k))
            chances = lenience * np.exp(np.minimum(log_weights - self._proposers[k].log_ceiling, 0))
            parts.append(Rows(rows, np.maximum(chances, 1)).where(rng.random(len(mine)) < chances))
        kept = _joined(parts)
        return kept.where(rng.permutation(len(kept)))


def _ceiling(weights: Array) -> float:
    """The lowest of the weights that cuts off little of their total, or that already keeps too few proposals."""
    weights = np.sort(weights)
    totals_if_cut = np.cumsum(weights) + weights * np.arange(len(weights))[::-1]
    cuts_little = totals_if_cut >= (1 - CUT_MASS) * totals_if_cut[-1]
    return float(weights[np.argmax(cuts_little | (totals_if_cut < LEAST_RATE * len(weights) * weights))])


def _in_effective_rows(rows: Rows) -> Rows:
    """The weights scaled to add up to their effective number, so that those of different pilots can be pooled."""
    return Rows(rows.values, rows.weights * rows.weights.sum() / (rows.weights @ rows.weights))


def _pooled(proposers: list[Proposer]) -> tuple[Array, float]:
    """Each one's share of the proposals, and the rate of them all."""
    log_shares = np.array([np.log(proposer.share) + proposer.log_ceiling for proposer in proposers])
    shares = np.exp(log_shares - np.logaddexp.reduce(log_shares, initial=-np.inf))
    return shares, float(shares @ [proposer.rate for proposer in proposers])


def _of_one(mixture: Mixture, generator: Generator) -> Mixture:
    return replace(mixture, components=[Component(generator, 1.0, "")])


def _joined(parts: list[Rows]) -> Rows:
    return Rows(np.vstack([part.values for part in parts]), np.concatenate([part.weights for part in parts]))
