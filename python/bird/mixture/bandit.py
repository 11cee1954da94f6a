"""Best-arm identification among rising bandits (Mussi et al., 2023).

Each rule takes `pull`, which trains an arm for one slice and returns its reward, and ranks the arms, best first.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import ceil, sqrt
from statistics import fmean
from typing import TypeAlias

Pull: TypeAlias = Callable[[int], float]


def schedule(n_arms: int, n_pulls: int) -> list[int]:
    """How many pulls each surviving arm has had by the end of each phase of R-SR."""
    log_bar = 0.5 + sum(1 / i for i in range(2, n_arms + 1))
    return [max(ceil((n_pulls - n_arms) / (log_bar * (n_arms + 1 - phase))), 1) for phase in range(1, n_arms)]


def successive_rejects(pull: Pull, n_arms: int, n_pulls: int, *, whole_phase: bool = True) -> list[int]:
    """R-SR: after each phase, drop the arm whose latest rewards are lowest.

    The BIRD paper averages the whole phase. Its late phases can be short or empty, so at least the latest half counts.
    Mussi et al. average the latest quarter, which suits rewards that rise fast and have little noise.
    """
    rewards: list[list[float]] = [[] for _ in range(n_arms)]
    survivors, dropped = list(range(n_arms)), []
    for n_wanted in schedule(n_arms, n_pulls):
        n_new = n_wanted - len(rewards[survivors[0]])
        for _ in range(n_new):
            for arm in survivors:
                rewards[arm].append(pull(arm))
        window = max(n_new, n_wanted // 2, 1) if whole_phase else max(n_wanted // 4, 1)
        dropped.append(min(reversed(survivors), key=lambda arm: fmean(rewards[arm][-window:])))
        survivors.remove(dropped[-1])
    return survivors + dropped[::-1]


def upper_confidence(pull: Pull, n_arms: int, n_pulls: int, exploration: float = 0.1, noise: float = 0.01) -> list[int]:
    """R-UCBE: pull the arm whose reward, if it kept rising as of late, could end highest."""
    rewards: list[list[float]] = [[] for _ in range(n_arms)]

    def bound(arm: int) -> tuple[float, int]:
        x, n = rewards[arm], len(rewards[arm])
        h = n // 4
        if h == 0 or x[-1] == float("-inf"):
            return (x[-1] if h else float("inf")), -n
        rise = sum((n_pulls - t - 1) * (x[t] - x[t - h]) for t in range(n - h, n)) / h**2
        return _recent(x) + rise + noise * (n_pulls - n + h - 1) * sqrt(exploration / h**3), -n

    for _ in range(max(n_pulls, n_arms)):
        arm = max(range(n_arms), key=bound)
        rewards[arm].append(pull(arm))
    is_bounded = all(len(x) >= 4 for x in rewards)
    return sorted(range(n_arms), key=lambda arm: -(bound(arm)[0] if is_bounded else _recent(rewards[arm])))


def equal_split(pull: Pull, n_arms: int, n_pulls: int) -> list[int]:
    """The same pulls for every arm, judged by the latest half."""
    rewards = [[pull(arm) for _ in range(max(n_pulls // n_arms, 1))] for arm in range(n_arms)]
    return sorted(range(n_arms), key=lambda arm: -fmean(rewards[arm][len(rewards[arm]) // 2 :]))


def _recent(rewards: list[float]) -> float:
    return fmean(rewards[-max(len(rewards) // 4, 1) :])


RULES: dict[str, Callable[[Pull, int, int], list[int]]] = {
    "r-sr": successive_rejects,
    "r-sr-quarter": partial(successive_rejects, whole_phase=False),
    "r-ucbe": upper_confidence,
    "equal": equal_split,
}
