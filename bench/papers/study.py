"""The settings of one reproduction, and its store of finished runs."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bird.atomic import atomic_write


@dataclass(frozen=True)
class Study:
    data: Path
    out: Path
    seeds: int = 10
    """For BIRD's own rows on Banknote and Wilt, and for the default's."""
    side_seeds: int = 10
    """For all other runs."""
    budget: float = 1.0
    side_budget: float = 1.0
    """The shares of the papers' budgets that the same two groups get."""
    embedding: str = "umap"
    trees: int = 1000
    """In the forests of the VAE-BGM paper."""
    tests: int = 100
    """Of each bandit on each distribution, for each seed."""

    @property
    def bandit_seeds(self) -> int:
        """The paper has five."""
        return min(self.seeds, 5)

    @property
    def runs(self) -> Path:
        return self.out / "runs"

    @property
    def pictures(self) -> Path:
        return self.out / "papers"

    def stored(self, compute: Callable[[], Any], method: str, *key: object) -> Any:
        """The result of a run, which is computed only if no earlier call left it under `runs/<method>`."""
        path = self.runs / method / f"{'_'.join(map(str, key))}.json"
        if not path.exists():
            result = json.dumps(compute(), default=lambda array: array.tolist())
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as file:
                file.write(result.encode())
        return json.loads(path.read_bytes())
