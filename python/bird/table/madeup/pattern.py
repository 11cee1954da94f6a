"""Made-up codes in the shapes that a column's codes share, such as `ORD-00000` or `(000) 000-0000`."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bird.table import arrow
from bird.table.draws import Draws
from bird.table.madeup.maker import Maker
from bird.table.stored import require

MAX_LENGTH = 200
MAX_SHAPES = 8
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
    """No value has two of the shapes. Unique values move on to the roomiest shape, then to `spare`, then grow."""

    shapes: list[Shape]
    spare: Shape | None = None

    def __post_init__(self) -> None:
        require(0 < len(self.shapes) <= MAX_SHAPES, "a list of shapes")

    def make(self, draws: Draws) -> pa.Array:
        shapes = [*self.shapes, self.spare] if self.spare else self.shapes
        chosen = draws.choice([shape.weight for shape in self.shapes], "shape")
        capacities = np.array([shape.capacity for shape in self.shapes])
        roomiest, room = capacities.argmax(), capacities.max()
        laps = draws.rows // room * self.unique
        if self.unique:
            chosen[draws.rows >= capacities[chosen]] = roomiest
        if self.spare:
            spared = (laps > 0) & (draws.rows - room < self.spare.capacity)
            chosen[spared], laps[spared] = len(self.shapes), 0
        groups = [np.flatnonzero(chosen == i) for i in range(len(shapes))]
        order = np.empty(len(draws), np.intp)
        order[np.concatenate(groups)] = np.arange(len(draws))
        parts = [shape.spell(draws.take(rows), self.unique) for shape, rows in zip(shapes, groups, strict=True)]
        values = pa.concat_arrays(parts).take(order)
        if not laps.any():
            return values
        # Longer than any shape, and so unlike any earlier value.
        width = max(len(shape.places) for shape in shapes) - len(shapes[roomiest].places) + 1
        return arrow.join(values, pc.if_else(pa.array(laps > 0), arrow.padded(laps, width), ""))
