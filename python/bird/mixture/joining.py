"""From the candidates of a fit to one weighted mixture."""

from __future__ import annotations

import numpy as np

from bird.budget import Budget
from bird.encoded import Array
from bird.generators import Rows
from bird.mixture.arm import WHOLE, checked_sample
from bird.mixture.mixture import Component, Mixture
from bird.mixture.reward import Reward
from bird.mixture.weights import mix_ucb_weights, qp_weights
from bird.seeds import derive, stream

WEIGHING_ROWS = 1500
LEAST_WEIGHT = 0.05


def join(
    candidates: list[tuple[Mixture, float]], judge: Reward | None, rows: Rows, method: str, budget: Budget, seed: int
) -> Mixture:
    """Mix the candidates whose rewards cannot be told from the best one's, unless that does better alone."""
    best, best_reward = max(candidates, key=lambda candidate: candidate[1])
    noise = judge.noise if judge else 0.0
    close = [(mixture, reward) for mixture, reward in candidates if reward >= best_reward - 3 * noise]
    components = [component for mixture, _ in close for component in mixture.components]
    weights = np.concatenate([np.exp((reward - best_reward) / (2 * noise + 1e-9)) * m.weights for m, reward in close])
    weights /= weights.sum()
    if len(components) > 1 and method != "em":
        weights = _solve(components, weights, rows, method, budget, seed)
    joined = [Component(c.generator, float(w), c.region) for c, w in zip(components, weights, strict=True) if w > 0]
    mixture = Mixture(best.space, joined)
    is_worse = judge and noise and len(close) > 1 and judge(mixture, budget) < best_reward - noise
    return best if is_worse else mixture


def _solve(components: list[Component], prior: Array, rows: Rows, method: str, budget: Budget, seed: int) -> Array:
    rng, generators = stream(seed, "weights"), [component.generator for component in components]
    embed = generators[0].space.embed
    real = embed((rows.validation or rows).some(WEIGHING_ROWS, rng))
    samples = [embed(checked_sample(g, WEIGHING_ROWS, derive(seed, "weights", k))) for k, g in enumerate(generators)]
    budget.spend(sum(WEIGHING_ROWS * generator.row_seconds() + 2e-3 * len(generators) for generator in generators))
    if method == "mix-ucb":
        return mix_ucb_weights(real, samples, rng)
    weights = qp_weights(real, samples, prior)
    if rows.validation is not None:
        # A few validation rows cannot weigh a small cluster, so the clusters keep the shares that EM gave them.
        is_cluster = np.array([component.region != WHOLE for component in components])
        weights[is_cluster] = prior[is_cluster] * weights[is_cluster].sum() / max(prior[is_cluster].sum(), 1e-30)
        weights[np.where(is_cluster, weights[is_cluster].sum(), weights) < LEAST_WEIGHT] = 0
    return weights / weights.sum()
