"""`bird` as a Synthcity plugin. Importing this module imports Synthcity, with all that does to the process."""

from __future__ import annotations

from typing import Any

import numpy as np
from synthcity.plugins import Plugin, Plugins

from bird.synthesizer import Synthesizer


class BirdPlugin(Plugin):
    """Parameters of `Synthesizer` go to it, and the others to `Plugin`."""

    def __init__(self, random_state: int = 0, **options: Any) -> None:
        ours = {key: options.pop(key) for key in Synthesizer().get_params() if key in options}
        super().__init__(random_state=random_state, **options)
        self.model = Synthesizer(random_state=random_state, **ours)

    @staticmethod
    def name() -> str:
        return "bird"

    @staticmethod
    def type() -> str:
        return "generic"

    @staticmethod
    def hyperparameter_space(**kwargs: Any) -> list[Any]:
        """Empty, since `bird` tunes itself on validation rows."""
        return []

    def _fit(self, X: Any, *args: Any, **kwargs: Any) -> BirdPlugin:
        if kwargs.get("cond") is not None:
            raise ValueError("the bird plugin takes no cond; pass constraints to generate instead")
        self.model.fit(X.dataframe())
        return self

    def _generate(self, count: int, syn_schema: Any, **kwargs: Any) -> Any:
        return self._safe_generate(self._sample, count, syn_schema)

    def _sample(self, count: int) -> Any:
        """`generate` hands its `random_state` on only by seeding NumPy's global stream."""
        return self.model.sample(count, random_state=int(np.random.randint(2**31)))  # noqa: NPY002


def register() -> None:
    """Make `Plugins().get("bird")` work in this process."""
    Plugins(categories=["generic"]).add(BirdPlugin.name(), BirdPlugin)
