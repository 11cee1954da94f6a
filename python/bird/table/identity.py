"""Which columns are keys and identifiers, judged by header, values and ties to other columns."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from bird.table import arrow, headers
from bird.table.cells import Cells
from bird.table.headers import Header
from bird.table.madeup import integers, shapes
from bird.table.madeup.look import EMAIL, IP_ADDRESS, STREET, WORDS, Look

_MANY = 20  # distinct values
_CODE = r"\S*\d\S*(?: \S+){0,7}|\S+ \d+"
# UUIDs, hashes, social security numbers, IBANs and card numbers.
_OPAQUE = shapes.UUID + r"|[0-9a-fA-F]{16,}|\d{3}-\d\d-\d{4}|[A-Z]{2}\d\d[A-Z0-9 ]{11,}|(?:\d{4}[ -]){3}\d{4}"
_PERSONAL_PAIRS = {("security", "number"), ("record", "number"), ("credit", "card"), ("user", "name")}
_PERSONAL_PAIRS |= {("tax", "id"), ("national", "id")}
_LIFELONG = {(word,) for word in headers.TRAITS - {"age"}}
_ROWS_FOR_TIES = 20_000
_COLUMNS_FOR_TIES = 50


class Owner(IntEnum):
    """How surely equal values mean that two rows are about one person."""

    NOBODY = 0
    LIKELY = 1
    CONTACT = 2
    NUMBERED = 3
    DECLARED = 4


@dataclass(frozen=True)
class Finding:
    """`unless_quantity` marks a finding that gives way if the column reads as numbers, dates or times."""

    reason: str
    owner: Owner = Owner.NOBODY
    key: bool = False
    is_name: bool = False
    unless_quantity: bool = False


def recognise(cells: Cells, table: list[Cells]) -> Finding | None:
    look = Look(cells)
    if not len(cells.distinct) or not (arrow.is_text(cells.distinct) or look.is_whole):
        return None
    if contact := _contact(look):
        return contact
    if numbered := _person_number(look):
        return None if _counts_within_groups(look, table) else numbered
    return _name(look) or _key(look) or _code(look, table)


def declared(cells: Cells) -> Finding:
    """For an identifier of no known kind. A handful of values are not the people that the rows are about."""
    return Finding("declared", Owner.LIKELY if len(cells.distinct) >= _MANY / 2 else Owner.NOBODY)


def _owner(look: Look, sure: Owner) -> Owner:
    return Owner.NOBODY if look.header.has(headers.STAFF) and not look.header.has(headers.SUBJECTS) else sure


def _contact(look: Look) -> Finding | None:
    # A handful of addresses in a long table are those of offices.
    owner = _owner(look, Owner.CONTACT if len(look.cells.distinct) >= _MANY / 2 else Owner.NOBODY)
    if look.is_phone:
        return Finding("phone numbers", owner)
    if look.is_whole:
        return None
    if look.mostly(EMAIL, 0.5):
        return Finding("e-mail addresses", owner)
    if look.mostly(IP_ADDRESS) and (len(look.text) >= _MANY or "ip" in look.header.words):
        return Finding("IP addresses")
    if not look.header.has(headers.THINGS):
        named = look.header.head in headers.ADDRESSES | {"line"} and look.header.has(headers.ADDRESSES)
        if look.mostly(STREET, 0.5) or (named and look.mostly(r"(?s).*\pL.*") and look.mostly(r"(?s).*\d.*", 0.5)):
            return Finding("street addresses")
    return None


def _person_number(look: Look) -> Finding | None:
    header, n = look.header, len(look.cells.distinct)
    if header.last.isdigit() and look.is_whole and not header.has(headers.PERSONAL):
        return None  # one of a series of measurements
    plain = header.head in headers.PLAIN_SUBJECTS
    if look.is_whole or look.mostly(r"\d+"):
        wide = look.mostly(r"\d{5,}")
        # A `child_no` with few values counts within a family.
        numbered = wide or n > (2 if plain or header.last in headers.IDS else _MANY)
        bare = plain and len(header.words) == 1 and n >= _MANY / 2
    else:
        coded = look.mostly(_CODE)
        wide = coded or (n >= _MANY and look.mostly(r"\S+"))
        numbered, bare = header.last in headers.IDS or wide, coded and (n >= _MANY or (plain and n > 2))
    tagged = header.last in headers.IDS | headers.SERIALS and (header.last != "code" or n >= _MANY)
    doubtful = not (tagged or look.is_whole or look.mostly(r"\d+"))
    if (header.head in headers.PERSONAL or header.words[-2:] in _PERSONAL_PAIRS) and (wide or (tagged and numbered)):
        return Finding("the header names a personal number", _owner(look, Owner.NUMBERED), unless_quantity=doubtful)
    if header.head in headers.SUBJECTS | headers.STAFF and (numbered if tagged else bare and header.last != "name"):
        owner = Owner.NUMBERED if header.head in headers.SUBJECTS else Owner.NOBODY
        return Finding(f"the header says that it identifies each {header.head}", owner, unless_quantity=doubtful)
    return None


def _counts_within_groups(look: Look, table: list[Cells]) -> bool:
    """Whether small numbers start again in each school or site, so that rows that share one are of different people.

    It takes all of these: they fix no column, not even a person's sex or birth; and with a group that does not fix
    that either, they tell the rows apart.
    """
    cells = look.cells
    if len(table) > _COLUMNS_FOR_TIES or 2 * len(cells.distinct) > cells.n_filled or not look.mostly(r"\d{1,4}", 1.0):
        return False
    others = [(other, Header.of(other.label)) for other in table if other is not cells]
    traits = [other for other, header in others if header.words in _LIFELONG and _disagreement(cells, other) > 0.7]
    groups = [other for other, header in others if header.head in headers.GROUPS and _tell_rows_apart(cells, other)]
    is_mixed = any(_disagreement(group, trait) > 0.3 for group in groups for trait in traits)
    return is_mixed and not any(_fixes(cells, other) for other, _ in others)


def _tell_rows_apart(cells: Cells, other: Cells) -> bool:
    pairs = (cells.codes + 1) * (len(other.distinct) + 1) + other.codes
    return len(np.unique(pairs)) >= 0.98 * len(pairs)


def _name(look: Look) -> Finding | None:
    header, n = look.header, len(look.cells.distinct)
    if look.is_whole or not look.mostly(r".*\pL.*") or not look.mostly(r"(?:\S+ +){0,5}\S+"):
        return None
    full, people = look.mostly(r".+[ ,_].+", 0.5), headers.SUBJECTS | headers.STAFF
    if look.name_part or (header.last == "name" and header.head in people | {"full"}):
        sure = True
    elif header.head in headers.THINGS:
        sure = False
    elif (header.words[:1] == ("name",) and not header.head) or (header.last in people and look.mostly(WORDS)):
        many = n >= _MANY and (full or "name" in (header.last, header.words[0]))
        sure = many or (n > 1 and look.known("any first", "last") >= (0.4 if full else 0.7))
    elif full:
        sure = n >= 3 and look.mostly(r"\p{Lu}\D* \p{Lu}\D*") and look.known("any first") >= 0.6
        # Places such as `Austin, Georgia` are made of first names too.
        sure = sure and ((n >= _MANY and not look.mostly(".*,.*", 0.5)) or look.known("last") >= 0.3)
    else:
        sure = n >= _MANY and look.mostly(r"\p{Lu}\p{Ll}+") and look.known("any first", "last") >= 0.8
    if not sure:
        return None
    whole_person = header.has(headers.SUBJECTS) or (full and n >= _MANY / 2)
    owner = _owner(look, Owner.CONTACT) if whole_person and not look.name_part else Owner.NOBODY
    return Finding("names", owner, is_name=True)


def _key(look: Look) -> Finding | None:
    cells, header = look.cells, look.header
    if len(cells.distinct) < max(cells.n_filled, 2):
        return None
    if header.last in headers.IDS and not header.has(headers.TIMES):
        return Finding("all different, and the header names a key", key=True)
    if not look.is_whole:
        coded = header.last in headers.SERIALS and look.mostly(_CODE) and not look.mostly(r"-?\d*\.\d+|\d{1,3}", 0.5)
        return Finding("all different, and the header names a key", key=True) if coded else None
    numbers = arrow.floats(cells.distinct)
    if header.has(headers.TIMES | headers.AMOUNTS):
        return None
    if header.last in headers.SERIALS or header.head in headers.ROW_NUMBERS or not header.words:
        unnamed = header.words[:1] == ("unnamed",) and header.last == "0"
        if integers.is_counter(numbers, cells) or (unnamed and len(numbers) >= _MANY) or _is_wide(look, 5):
            return Finding("all different, and the header names a key", key=True)
    if header.words == ("column", "1") and len(numbers) >= _MANY and np.all(np.diff(numbers) > 0):
        return Finding("an unnamed first column that numbers the rows", key=True)
    years = numbers.min() >= 1000 and numbers.max() <= 2200 and numbers[0] % 1000 > 1
    if len(numbers) >= 2 * _MANY and not cells.has_gaps and not years and np.all(np.diff(numbers) == 1):
        return Finding("it numbers the rows", key=True)
    return None


def _code(look: Look, table: list[Cells]) -> Finding | None:
    """Codes whose header does not say whose they are."""
    cells, header, n = look.cells, look.header, len(look.cells.distinct)
    thing = header.head in headers.THINGS or header.words == ("code",)
    if n < _MANY / 2 or header.has(headers.TIMES) or (thing and n < 0.9 * cells.n_filled):
        return None
    likely = Owner.NOBODY if thing else Owner.LIKELY
    if len(header.words) == 1 and header.last in headers.IDS - {"key"}:
        return Finding("the header names an identifier", Owner.LIKELY)
    if not look.is_whole and look.mostly(_OPAQUE):
        return Finding("long codes, as of accounts", likely, key=n == cells.n_filled, unless_quantity=True)
    if n >= _MANY and not header.has(headers.AMOUNTS) and _is_wide(look, 9 if n >= 5 * _MANY else 10):
        return Finding("long numbers of one width, as of accounts", likely, key=n == cells.n_filled)
    if n < _MANY or n == cells.n_filled or not look.mostly(_CODE):
        return None
    tagged = header.last in headers.IDS or (header.last in headers.SERIALS - {"code"} and not look.is_whole)
    if tagged and n * cells.min_count > cells.n_filled:
        return Finding("the header names an identifier, and few rows share a value", likely)
    # What is constant within a code describes its owner. Short lists of codes are of kinds of things, not of people.
    anything = tagged and n >= 5 * _MANY
    others = (
        other for other in table if other is not cells and (anything or Header.of(other.label).has(headers.TRAITS))
    )
    ties = (other for other in itertools.islice(others, _COLUMNS_FOR_TIES) if _fixes(cells, other))
    if (tagged or not look.is_whole) and (tied := next(ties, None)):
        return Finding(f"codes that repeat, each with its own {tied.label!r}", likely, unless_quantity=not tagged)
    return None


def _is_wide(look: Look, digits: int) -> bool:
    """Whether the values are long numbers of one width that are not round, and not dates or counts since 1970."""
    if not look.mostly(rf"\d{{{digits},30}}", 0.98) or look.mostly(r"\d+0", 0.5):
        return False
    values = look.text.to_pylist()
    if sum(len(value) == len(values[0]) for value in values) < 0.98 * len(values):
        return False
    stamps = r"1\d{9}(?:\d{3}){0,3}|(?:19|20)\d\d[01]\d[0-3]\d(?:\d{4}|\d{6})?"
    return not look.mostly(stamps, 0.95)


def _fixes(cells: Cells, other: Cells) -> bool:
    """Whether rows that share a value nearly always agree in another column, where other rows often do not."""
    return _disagreement(cells, other) <= 1 / 50


def _disagreement(cells: Cells, other: Cells) -> float:
    """How often rows that share a value differ in another column, as a share of chance. Too few rows give NaN."""
    rows = np.flatnonzero(cells.codes[:_ROWS_FOR_TIES] >= 0)
    owners, values = cells.codes[rows], other.codes[rows]
    first = np.zeros(len(cells.distinct), np.intp)
    first[owners[::-1]] = np.arange(len(rows))[::-1]
    repeats = np.flatnonzero(first[owners] != np.arange(len(rows)))
    by_chance = len(repeats) * (1 - np.sum((np.bincount(values + 1) / max(len(rows), 1)) ** 2))
    n_differ = np.sum(values[repeats] != values[first[owners[repeats]]])
    return float(n_differ / by_chance) if by_chance >= _MANY / 2 else np.nan


def is_near_unique(cells: Cells) -> bool:
    """Whether a column of text has too few common values to be a category."""
    n_holders = cells.n_filled if cells.people is None else cells.holders(np.zeros(len(cells.distinct), np.intp))[0]
    mostly_rare = cells.share(cells.common) < 0.1 and len(cells.distinct) > 0.6 * n_holders
    return arrow.is_text(cells.distinct) and len(cells.distinct) >= 5 and mostly_rare
