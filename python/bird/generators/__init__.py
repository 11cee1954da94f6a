"""The generators, by name. Each is imported only when it is asked for, since some need PyTorch."""

from __future__ import annotations

from importlib import import_module

from bird.generators.protocol import Conditional, Generator, Rows

__all__ = ["BUILT_IN", "Conditional", "Generator", "Rows", "create"]

BUILT_IN = {
    "arf": "arf:AdversarialForest",
    "gmm": "gmm:GaussianMixture",
    "chain": "chain:Chain",
}


def create(name: str) -> Generator:
    """A new generator with its default settings."""
    if name not in BUILT_IN:
        raise ValueError(f"unknown generator {name!r}; choose from {', '.join(BUILT_IN)}")
    module, kind = BUILT_IN[name].split(":")
    return getattr(import_module(f"bird.generators.{module}"), kind)()
