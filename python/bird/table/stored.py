"""Dataclasses to plain state and back. State is untrusted, so every value is checked against its annotation."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterator
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints


def require(holds: object, what: str) -> None:
    """Check an invariant of stored state."""
    if not holds:
        raise ValueError(f"{what} is not valid")


def dump(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        parts = {field.name: dump(getattr(value, field.name)) for field in dataclasses.fields(value) if field.init}
        return {"class": type(value).__name__, **parts}
    if isinstance(value, list):
        return [dump(item) for item in value]
    return value


def load(state: Any, annotation: Any) -> Any:
    """Build a value of the annotated type. A dataclass may come back as one of its subclasses, and as nothing else."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:  # always `X | None`
        return None if state is None else load(state, arguments[0])
    if origin is Literal:
        require(state in arguments, "a choice")
    elif origin is list:
        require(isinstance(state, list), "a list")
        return [load(item, arguments[0]) for item in state]
    elif dataclasses.is_dataclass(annotation):
        chosen = {cls.__name__: cls for cls in _family(annotation)}[state["class"]]
        return chosen(**{name: load(state[name], hint) for name, hint in _annotations(chosen).items()})
    elif annotation is float:
        require(type(state) in (int, float) and math.isfinite(state), "a number")
        return float(state)
    else:
        require(type(state) is annotation, f"a value of type {annotation.__name__}")
    return state


def _family(cls: Any) -> Iterator[Any]:
    yield cls
    for child in cls.__subclasses__():
        yield from _family(child)


@functools.cache
def _annotations(cls: Any) -> dict[str, Any]:
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}
