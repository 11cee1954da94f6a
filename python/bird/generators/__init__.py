"""The generators, by name. Each is imported only when it is asked for, since some need PyTorch."""

from __future__ import annotations

from importlib import import_module

from bird.generators.neural import STARTUP_SECONDS
from bird.generators.protocol import Conditional, Generator, Rows

__all__ = ["BUILT_IN", "Conditional", "Generator", "Rows", "create", "is_built_in", "startup_seconds"]

BUILT_IN = {
    "arf": "arf:AdversarialForest",
    "gmm": "gmm:GaussianMixture",
    "chain": "chain:Chain",
    "vae-bgm": "neural.vae_bgm:VaeBgm",
    "tvae": "neural.tvae:Tvae",
    "rtvae": "neural.rtvae:Rtvae",
    "ctgan": "neural.ctgan:Ctgan",
    "nflow": "neural.nflow:SplineFlow",
    "ddpm": "neural.ddpm:TabDdpm",
    "flow-matching": "neural.flow_matching:FlowMatching",
}
OUTSIDE_STARTUP_SECONDS = {"arfpy": 1.5, "synthcity": 10.0}


def create(name: str) -> Generator:
    """A new generator with its default settings."""
    if name == "arfpy" or name.startswith("synthcity:"):
        from bird.generators.outside import Arfpy, Synthcity

        return Arfpy() if name == "arfpy" else Synthcity(name.removeprefix("synthcity:"))
    if name not in BUILT_IN:
        raise ValueError(f"unknown generator {name!r}; choose from {', '.join(BUILT_IN)}, arfpy or synthcity:PLUGIN")
    module, kind = BUILT_IN[name].split(":")
    return getattr(import_module(f"bird.generators.{module}"), kind)()


def startup_seconds(name: str) -> float:
    """The `startup_seconds` of `create(name)`, without the imports that it stands for."""
    if BUILT_IN.get(name, "").startswith("neural."):
        return STARTUP_SECONDS
    return OUTSIDE_STARTUP_SECONDS.get(name.partition(":")[0], 0.0)


def is_built_in(generator: Generator) -> bool:
    return generator.name in BUILT_IN and type(generator).__module__.startswith("bird.generators.")
