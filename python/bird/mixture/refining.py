"""Spending the training budget where validation says that it pays."""

from __future__ import annotations

from collections.abc import Sequence

from bird.budget import Budget
from bird.encoded import Array
from bird.generators import Rows
from bird.mixture.arm import Arm
from bird.mixture.em import Clusters
from bird.mixture.executor import Executor
from bird.mixture.mixture import Mixture
from bird.mixture.race import Race

N_CONTENDERS = 3
PROBE_SHARE = 0.12
# How far the reward of an arm that has had one slice may yet rise.
UNKNOWN_RISE = 0.25
SPARE_SHARE = 0.4


def run_em(
    clusters: Clusters, rows: Rows, labels: Array, rival: Race | None, budget: Budget, executor: Executor
) -> float | None:
    """EM rounds, for as long as the clusters keep up with their rival. Returns their reward, unless an arm failed."""
    n_rounds, reward = clusters.recipe.n_rounds, 0.0
    best = rival.last_reward(rival.finishers()[0], budget) if rival else 0.0
    for k in range(max(n_rounds, 1)):
        if n_rounds and (budget.left > 0 or k == 0):
            clusters.refine(
                rows, labels, budget.part(budget.left / (n_rounds - k), closing=k == n_rounds - 1), executor
            )
        if not clusters.is_sound:
            return None
        if rival:
            reward = rival.reward(Mixture.of(clusters.arms, clusters.weights), budget)
            if reward < best or budget.left <= 0:
                break
    return reward


def train_leaders(race: Race, favourites: Sequence[str], budget: Budget, *, has_rival: bool) -> None:
    """Finish the race's winner, and any runner-up that could still win after one more slice each.

    If they converge early, the rest goes to the first of the `favourites` that has hardly begun.
    """

    def finish(arm: Arm, seconds: float) -> None:
        arm.train(race.rows, budget.part(seconds, closing=True))
        if has_rival or len(race.arms) > 1:
            race.score(arm, budget)

    unfinished = [arm for arm in race.finishers()[:N_CONTENDERS] if not arm.is_converged]
    # On a large table the best generator may start slowest, so the first favourite always gets one more slice.
    contenders = _contenders(race, unfinished)
    pending = [arm for arm in unfinished if arm.name == favourites[0] or arm in contenders]
    if len(pending) > 1:
        for arm in pending:
            arm.train(race.rows, budget.part(PROBE_SHARE * budget.left))
            race.score(arm, budget)
        pending = _contenders(race, pending)
    for k, arm in enumerate(pending):
        finish(arm, budget.left / (len(pending) - k))
    young = [arm for arm in unfinished if arm not in pending and len(arm.rewards) <= 2]
    if young and budget.left > SPARE_SHARE * budget.seconds:
        finish(min(young, key=lambda arm: favourites.index(arm.name)), budget.left)


def _contenders(race: Race, arms: list[Arm]) -> list[Arm]:
    """The arms whose reward is near the best, or would be if it rose as of late."""

    def hope(rewards: list[float]) -> float:
        return rewards[-1] + (1.5 * max(rewards[-1] - rewards[-2], 0) if len(rewards) > 1 else UNKNOWN_RISE)

    best = max((arm.rewards[-1] for arm in race.finishers() if arm.rewards), default=0.0)
    return [arm for arm in arms if not arm.rewards or hope(arm.rewards) >= best - 3 * race.reward.noise]
