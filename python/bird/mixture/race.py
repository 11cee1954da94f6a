"""Step 1: in one region, a bandit races the generators."""

from __future__ import annotations

from dataclasses import dataclass

from bird.budget import Budget
from bird.generators import Rows
from bird.mixture.arm import Arm
from bird.mixture.bandit import RULES
from bird.mixture.reward import Reward, TrainingReward

LOST = float("-inf")


@dataclass
class Race:
    """All that one race needs, so that it can run on any process. `run` leaves the arms in order, best first."""

    arms: list[Arm]
    rows: Rows
    reward: Reward
    rule: str
    n_pulls: int

    def run(self, budget: Budget) -> Race:
        if len(self.arms) == 1:
            self.arms[0].train(self.rows, budget)
            return self
        n_done = 0

        def pull(index: int) -> float:
            nonlocal n_done
            arm = self.arms[index]
            # What a converged arm leaves of its slices goes to the others.
            seconds = budget.left / max(self.n_pulls - n_done, 1)
            n_done += 1
            is_over = seconds <= 0 and any(other.rewards for other in self.arms if not other.failure)
            # The paper's reward is a fresh draw each time, so one lucky draw must not stand for all later pulls.
            if is_over or (arm.is_converged and not isinstance(self.reward, TrainingReward)):
                return arm.rewards[-1] if arm.rewards and not arm.failure else LOST
            if not arm.is_converged:
                arm.train(self.rows, budget.part(seconds))
            return self.score(arm, budget)

        self.arms = [self.arms[index] for index in RULES[self.rule](pull, len(self.arms), self.n_pulls)]
        return self

    def score(self, arm: Arm, budget: Budget) -> float:
        if not arm.failure:
            with arm.guarded():
                arm.rewards.append(self.reward(arm, budget))
        return LOST if arm.failure else arm.rewards[-1]

    def last_reward(self, arm: Arm, budget: Budget) -> float:
        return arm.rewards[-1] if arm.rewards else self.score(arm, budget)

    def finishers(self) -> list[Arm]:
        """The arms that can sample, best first."""
        return [arm for arm in self.arms if arm.is_trained and not arm.failure]
