"""Choosing a maker for the kind of value that a column of identifiers holds."""

from __future__ import annotations

import numpy as np
import pyarrow.compute as pc

from bird.table import arrow, headers
from bird.table.madeup import integers, pattern, shapes
from bird.table.madeup.look import EMAIL, IP_ADDRESS, STREET, Look
from bird.table.madeup.maker import Maker
from bird.table.madeup.phrase import Case, Phrase

_URL = r"(?:https?://|www\.)\S+"


def maker(look: Look, *, key: bool, is_name: bool) -> Maker:
    cells = look.cells
    unique = key or len(cells.distinct) == cells.n_filled
    if arrow.is_numeric(cells.distinct):
        return integers.fit(cells, unique)
    if template := _template(look, is_name):
        return Phrase(unique=unique, template=template, case="lower" if "." in template else _case(look))
    coded = look.mostly(r"(?:\S* ){0,7}\S*") and look.mostly(r".*\d.*|[^\p{Ll}\s]+", 0.5)
    if coded and (shaped := shapes.fit(cells, unique=unique, key=key, is_phone=look.is_phone)):
        return shaped
    if look.mostly(r"[\d\s()+.x-]+"):
        return pattern.Pattern(unique=unique, shapes=[pattern.Shape(["123456789", *["0123456789"] * 9])])
    n_words = int(np.median(pc.count_substring_regex(look.text, r"\S+").to_numpy()))
    first = "{Word}" if look.mostly(r"(?s)\p{Lu}.*", 0.5) else "{word}"
    rest = " {word}" * (min(n_words, 40) - 1) if n_words > 1 else "-{word}"
    stop = "." * look.mostly(r"(?s).*\.", 0.5)
    return Phrase(unique=unique, template=first + rest + "{}" + stop, case="upper" if _case(look) == "upper" else "")


def _template(look: Look, is_name: bool) -> str:
    if look.mostly(EMAIL, 0.5):
        return "{first}.{last}{}@{domain}"
    if look.mostly(_URL):
        return "https://example.com/{word}/{word}{}"
    if look.mostly(IP_ADDRESS):
        return "10.{byte}.{byte}.{byte}{}"
    if look.mostly(STREET, 0.5) or (look.header.has(headers.ADDRESSES) and look.mostly(r"(?s).*\pL \S.*")):
        return "{house} {last}{} {street}"
    if not is_name:
        return ""
    if look.mostly(r"\S+", 0.5):
        part = look.name_part or ("first" if look.known("any first") > look.known("last") else "last")
        return f"{{{part}}}{{}}"
    return "{last}, {first}{}" if look.mostly(".+,.+", 0.5) else "{first} {last}{}"


def _case(look: Look) -> Case:
    return "upper" if look.mostly(r"\P{Ll}*\p{Lu}\P{Ll}*") else "lower" if look.mostly(r"\P{Lu}*\p{Ll}\P{Lu}*") else ""
