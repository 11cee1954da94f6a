"""Made-up names, addresses and sentences, put together from Faker's word lists."""

from __future__ import annotations

import functools
import importlib
import re
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from bird.table import arrow
from bird.table.draws import Draws
from bird.table.madeup.maker import Maker
from bird.table.stored import require

Case = Literal["", "lower", "upper"]

_FAKER = {
    "first": ("person.en_US", "first_names"),
    "last": ("person.en_US", "last_names"),
    "street": ("address.en_US", "street_suffixes"),
    "word": ("lorem.en_US", "word_list"),
    "any first": ("person.en", "first_names"),
}
_OWN = {
    "house": [str(n) for n in range(1, 1000)],
    "byte": [str(n) for n in range(1, 255)],
    "domain": ["example.com", "example.net", "example.org"],
}


@functools.cache
def words(name: str) -> pa.Array:
    """A word list. No two of its words differ only in case."""
    if name in _OWN:
        return pa.array(_OWN[name])
    if name == "Word":
        return pc.utf8_capitalize(words("word"))
    module, attribute = _FAKER[name]
    listed = getattr(importlib.import_module(f"faker.providers.{module}").Provider, attribute)
    return pa.array(sorted({word.lower(): word for word in listed}.values()))


@dataclass(frozen=True, kw_only=True)
class Phrase(Maker):
    """A template such as `{first} {last}`. Once its first two lists are used up, a number goes where `{}` stands."""

    template: str
    case: Case = ""

    def __post_init__(self) -> None:
        require(len(self.template) < 1000 and "{}" in self.template and self._names(), "a template")

    def _names(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.template)

    def make(self, draws: Draws) -> pa.Array:
        lists = [words(name) for name in self._names()]
        if self.case:
            lists = [pc.call_function(f"utf8_{self.case}", [listed]) for listed in lists]
        sizes = [*map(len, lists), 1][:2]
        picks = [*draws.pair(*sizes), *(draws.below(len(listed), i) for i, listed in enumerate(lists[2:]))]
        if len(lists) == 1:  # With nothing to pair it with, the list would be read in order.
            picks[0] = draws.shuffled(sizes[0]) if self.unique else draws.below(sizes[0], "word")
        filled = (listed.take(pick) for listed, pick in zip(lists, picks, strict=False))
        laps = draws.rows // (sizes[0] * sizes[1])
        number = pc.if_else(pa.array(laps > 0), arrow.padded(laps + 1, 1), "") if self.unique and laps.any() else ""
        pieces = re.split(r"(\{\w*\})", self.template)
        return arrow.join(*(number if p == "{}" else next(filled) if i % 2 else p for i, p in enumerate(pieces)))
