"""Made-up codes in the shapes that a column's codes share, such as `ORD-00000` or `(000) 000-0000`."""

from __future__ import annotations

import math
import re
import string
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bird.encoded import Array
from bird.table import arrow
from bird.table.cells import Cells
from bird.table.draws import Draws
from bird.table.madeup.integers import quiet_digits
from bird.table.madeup.maker import Maker
from bird.table.stored import require

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
MAX_LENGTH = 200
_ALPHABETS = {"0": string.digits, "A": string.ascii_uppercase, "a": string.ascii_lowercase}
_SAMPLE = 1000
_MAX_SHAPES = 8
_WORD = 2**31  # the most values that one random number is spent on


@dataclass(frozen=True)
class Shape:
    """The characters that each place can hold, and the shape's percentage of the values."""

    places: list[str]
    weight: int = 1

    def __post_init__(self) -> None:
        fit_a_byte = all(len(place) == 1 or (place.isascii() and 1 < len(place) < 128) for place in self.places)
        require(0 < len(self.places) <= MAX_LENGTH and fit_a_byte and 0 < self.weight <= 100, "a code's shape")

    @property
    def capacity(self) -> int:
        """For how many rows in sequence `spell` repeats nothing."""
        return math.prod(self._size(word) for word in self._words()[:2])

    def spell(self, draws: Draws, unique: bool) -> pa.Array:
        words = self._words()
        numbers = list(draws.pair(self._size(words[0]), self._size(words[1]))) if unique else []
        numbers += [draws.below(self._size(word), "word", i) for i, word in enumerate(words) if i >= len(numbers)]
        starts = np.cumsum([0] + [len(place[0].encode()) for place in self.places])
        text = np.tile(np.frombuffer("".join(place[0] for place in self.places).encode(), np.uint8), (len(draws), 1))
        for word, number in zip(words, numbers, strict=True):
            number = number.astype(np.uint32)
            for i in word:
                rest = number // len(self.places[i])
                alphabet = np.frombuffer(self.places[i].encode(), np.uint8)
                text[:, starts[i]], number = alphabet.take(number - rest * len(alphabet)), rest
        cells = pa.Array.from_buffers(pa.binary(int(starts[-1])), len(draws), [None, pa.py_buffer(text)])
        return cells.cast(pa.binary()).view(pa.string())

    def _words(self) -> list[list[int]]:
        """The free places in groups that share a random number. The first two are about equally large."""
        free = [i for i, place in enumerate(self.places) if len(place) > 1]
        words: list[list[int]] = [[], []]
        for i in reversed(free):
            word = min(words[:2], key=self._size) if len(words) == 2 else words[-1]
            if self._size([*word, i]) > _WORD:
                words.append(word := [])
            word.append(i)
        return words

    def _size(self, word: list[int]) -> int:
        return math.prod(len(self.places[i]) for i in word)


@dataclass(frozen=True, kw_only=True)
class Pattern(Maker):
    """No value has two of the shapes."""

    shapes: list[Shape]

    def __post_init__(self) -> None:
        require(0 < len(self.shapes) <= _MAX_SHAPES, "a list of shapes")

    def make(self, draws: Draws) -> pa.Array:
        chosen = draws.choice([shape.weight for shape in self.shapes], "shape")
        capacities = np.array([shape.capacity for shape in self.shapes])
        if self.unique:
            chosen[draws.rows >= capacities[chosen]] = capacities.argmax()
        groups = [np.flatnonzero(chosen == i) for i in range(len(self.shapes))]
        order = np.empty(len(draws), np.intp)
        order[np.concatenate(groups)] = np.arange(len(draws))
        parts = [shape.spell(draws.take(rows), self.unique) for shape, rows in zip(self.shapes, groups, strict=True)]
        values = pa.concat_arrays(parts).take(order)
        laps = draws.rows // capacities.max()
        if not (self.unique and laps.any()):
            return values
        # Longer than any shape, and so unlike any earlier value.
        width = max(len(shape.places) for shape in self.shapes) - len(self.shapes[capacities.argmax()].places) + 1
        return arrow.join(values, pc.if_else(pa.array(laps > 0), arrow.padded(laps, width), ""))


def fit(cells: Cells, unique: bool, *, keep_start: bool = False, avoid: bool = True) -> Pattern | None:
    """The shapes of a column of text, or None if most values share none.

    `keep_start` keeps first digits that all values share, as a phone's country code. `avoid` stays clear of the
    leading digits that real values crowd into.
    """
    rows = np.unique(np.linspace(0, len(cells.distinct) - 1, _SAMPLE).astype(np.intp))
    sample = dict(zip(rows.tolist(), cells.distinct.take(rows).to_pylist(), strict=True))
    if all(re.fullmatch(UUID, value) for value in sample.values()):
        return Pattern(unique=unique, shapes=[_uuid(next(iter(sample.values())))])
    hexadecimal = all(re.fullmatch(r"(0x)?[0-9a-f:-]{8,}|[0-9A-F:-]{8,}", value) for value in sample.values())
    hexadecimal &= sum(bool(re.search(r"\d[a-fA-F]", value)) for value in sample.values()) > len(sample) / 2
    for coarse in (True,) if hexadecimal else (False, True):
        groups = _groups(cells, sample, coarse)
        if sum(map(len, groups)) > len(sample) / 2:
            shapes = []
            for group in groups:
                places = _places([sample[i] for i in group], coarse, keep_start, _shared(cells, group))
                if avoid and not (coarse or keep_start):
                    _quieten(places, {i: sample[i] for i in group}, cells, unique)
                shapes.append(Shape(places, max(100 * len(group) // len(sample), 1)))
            return Pattern(unique=unique, shapes=shapes)
    return None


def _mask(value: str, coarse: bool) -> str:
    if coarse:
        return re.sub(r"[^\W_]", "0", value)
    return "".join("0" if c.isdigit() else "A" if c.isupper() else "a" if c.isalnum() else c for c in value)


def _shared(cells: Cells, group: list[int]) -> bool:
    chosen = np.zeros(len(cells.distinct), bool)
    chosen[group] = True
    return len(group) >= cells.min_count and cells.shared(chosen)


def _groups(cells: Cells, sample: dict[int, str], coarse: bool) -> list[list[int]]:
    """The sample by shape, the largest groups first. A few prefixes that nearly all values have split a shape."""
    by_mask: dict[str, list[int]] = defaultdict(list)
    for i, value in sample.items():
        if len(value) <= MAX_LENGTH:
            by_mask[_mask(value, coarse)].append(i)
    groups = []
    # A table too small to share anything still has a shape, if all its values agree on it.
    for mask, group in sorted(by_mask.items(), key=lambda item: (-len(item[1]), item[0]))[:_MAX_SHAPES]:
        if not re.search("[0Aa]", mask) or not (len(by_mask) == 1 or _shared(cells, group)):
            continue
        by_prefix: dict[str, list[int]] = defaultdict(list)
        for i in group:
            by_prefix[re.split(r"[\W\d_]", sample[i], maxsplit=1)[0]].append(i)
        large = [part for _, part in sorted(by_prefix.items()) if len(part) >= len(group) / 10 and _shared(cells, part)]
        groups += large if sum(map(len, large)) >= 0.9 * len(group) else [group]
    return sorted(groups, key=len, reverse=True)[:_MAX_SHAPES]


def _places(values: list[str], coarse: bool, keep_start: bool, shared: bool) -> list[str]:
    """Whole runs of letters or digits stay if all values have them, as in `INV-2024-`."""
    mask = _mask(values[0], coarse)
    seen = "".join(values)
    mixed = "".join(alphabet for alphabet in _ALPHABETS.values() if not set(alphabet).isdisjoint(seen))
    if coarse and re.fullmatch(r"[0-9a-fA-Fx\W]+", seen):
        mixed = re.sub("[g-zG-Z]", "", mixed)
    places = [(mixed or string.digits if coarse else _ALPHABETS[c]) if c in _ALPHABETS else c for c in mask]
    same = [shared and len(set(column)) == 1 for column in zip(*values, strict=True)]
    fixed = [range(*run.span()) for run in re.finditer(r"0+|[Aa]+", mask) if all(same[slice(*run.span())])]
    start = next((i for i, constant in enumerate(same) if not constant), 0)
    if keep_start or coarse:
        fixed.append(range(min(start, len(mask) // 3)))
    for i in (i for run in fixed for i in run):
        places[i] = values[0][i]
    return places


def _quieten(places: list[str], values: dict[int, str], cells: Cells, unique: bool) -> None:
    """Narrow the first place of the longest run of digits to those that few people have."""
    runs = re.finditer("0+", "".join("0" if place == string.digits else " " for place in places))
    run = max(runs, key=lambda run: len(run[0]), default=None)
    capacity = math.prod(map(len, places))
    if run and len(run[0]) >= 3 and capacity < 10**12:
        leading: Array = np.full(len(cells.distinct), -1)
        leading[list(values)] = [string.digits.find(value[run.start()]) for value in values.values()]
        places[run.start()] = "".join(map(str, quiet_digits(cells, leading, list(range(10)), capacity // 10, unique)))


def _uuid(example: str) -> Shape:
    places = [{"x": "0123456789abcdef", "y": "89ab"}.get(c, c) for c in "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx"]
    return Shape([place.upper() for place in places] if example.isupper() else places)
