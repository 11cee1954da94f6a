"""Faithful synthetic tables in seconds, on a CPU, without copying rows."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bird import kernels, rules
    from bird.evaluation import evaluate
    from bird.mixture.recipe import Recipe
    from bird.synthesizer import Synthesizer, load
    from bird.table.files import read_table, write_table

__version__ = "0.1.0"
__all__ = ["Recipe", "Synthesizer", "evaluate", "kernels", "load", "read_table", "rules", "write_table"]

# Each is imported when first used, so that the command starts at once.
_HOMES = {
    "Recipe": "mixture.recipe",
    "Synthesizer": "synthesizer",
    "load": "synthesizer",
    "evaluate": "evaluation",
    "read_table": "table.files",
    "write_table": "table.files",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"bird.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"bird.{name}")
    raise AttributeError(f"module 'bird' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
