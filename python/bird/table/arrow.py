"""Small steps between Arrow arrays, NumPy and plain text."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bird.encoded import Array


def is_text(values: pa.Array) -> bool:
    return values.type == pa.string()


def is_numeric(values: pa.Array) -> bool:
    return any(test(values.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal))


def floats(values: pa.Array) -> Array:
    """Numbers, or plain text of numbers, as float64 with NaN for null. A float32 0.1 gives 0.1."""
    if values.type == pa.float32() or pa.types.is_decimal(values.type):
        values = values.cast(pa.string())
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def flags(values: pa.Array) -> Array:
    return values.fill_null(False).to_numpy(zero_copy_only=False)


def select(values: pa.Array, chosen: Array) -> pa.Array:
    return values.filter(pa.array(chosen))


def matches(text: pa.Array, pattern: str) -> Array:
    """Which values the regular expression matches in full."""
    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def extract(text: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """The named groups of a full match, apart from spaces at either end: null where there is no match."""
    found = pc.extract_regex(text, rf"^\s*(?:{pattern})\s*$")
    return {field.name: part for field, part in zip(found.type, found.flatten(), strict=True)}


def escape(text: str) -> str:
    """A regular expression for exactly this text. Arrow's engine rejects some of what `re.escape` writes."""
    return "".join(rf"\x{{{ord(character):x}}}" for character in text)


def digits(text: pa.Array) -> Array:
    """A group of digits as numbers: 0 where it is empty, and NaN where it is null."""
    return floats(pc.utf8_lpad(text, 1, "0"))


def padded(numbers: Array, width: int) -> pa.Array:
    """Integers as text of at least `width` digits."""
    return pc.utf8_lpad(pa.array(numbers).cast(pa.string()), width, "0")


def join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def spread(values: pa.Array, n: int = 500) -> pa.Array:
    """At most n values, evenly spaced."""
    return values if len(values) <= n else values.take(np.linspace(0, len(values) - 1, n).astype(np.int64))


def once_each(write: Callable[[Array], pa.Array], numbers: Array) -> pa.Array:
    """Apply `write` to each distinct number once. NaN gives null."""
    codes, distinct = pd.factorize(numbers)
    return write(distinct).take(pa.array(codes, mask=codes < 0))


def parse_type(name: str) -> pa.DataType:
    """The Arrow type whose `str` is `name`."""
    if found := re.fullmatch(r"timestamp\[(\w+), tz=(.+)\]", name):
        return pa.timestamp(*found.groups())
    if found := re.fullmatch(r"(decimal(?:32|64|128|256))\((\d+), (-?\d+)\)", name):
        return getattr(pa, found[1])(int(found[2]), int(found[3]))
    return pa.type_for_alias(name)


def ticks(values: pa.Array) -> pa.Array:
    """Dates, times and durations as the integers that they are stored as."""
    return values.view(_carrier(values.type))


def from_ticks(counts: pa.Array, type: pa.DataType) -> pa.Array:
    return counts.cast(_carrier(type)).view(type)


def to_labels(values: pa.Array) -> list[str]:
    """Values of any type as text, which `from_labels` reads back exactly."""
    return (ticks(values) if pa.types.is_temporal(values.type) else values).cast(pa.string()).to_pylist()


def from_labels(labels: Sequence[str], type: pa.DataType) -> pa.Array:
    text = pa.array(labels, pa.string())
    return from_ticks(text, type) if pa.types.is_temporal(type) else text.cast(type)


def _carrier(type: pa.DataType) -> pa.DataType:
    return pa.int32() if type.bit_width == 32 else pa.int64()
