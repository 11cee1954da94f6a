"""Which converter each column gets. Identifiers come first, since all else counts people."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import partial

from bird.encoded import Array
from bird.seeds import derive
from bird.table import arrow, identity, people
from bird.table.cells import Cells
from bird.table.columns import boolean, category, clock, constant, date, duration, empty, identifier, number, pair
from bird.table.columns.base import Column, Declined
from bird.table.columns.date_notation import AmbiguousOrder
from bird.table.columns.links import free_of_heaps
from bird.table.identity import Finding, Owner
from bird.table.madeup.look import Look
from bird.table.temporal.layout import Layout

TYPES = ("number", "category", "boolean", "date", "time", "duration", "key", "identifier", "person")
_MADE_UP = ("key", "identifier", "person")


def detect(table: list[Cells], declared: Mapping[Hashable, str], seed: int) -> tuple[list[Column], Array | None]:
    """Each column's converter, and each row's person if rows repeat one."""
    for label, kind in declared.items():
        _check_type(label, kind)
    kinds = [declared.get(cells.label, "") for cells in table]
    findings = [_finding(cells, kind, table) for cells, kind in zip(table, kinds, strict=True)]
    telling, persons = people.find([(cells, found) for cells, found in zip(table, findings, strict=True) if found])

    def convert(i: int, day_first: bool | None = None) -> Column:
        found = findings[i]
        if found and table[i] in telling:
            found = replace(found, reason=f"{found.reason}; rows that share one count as one person")
        column = _convert(replace(table[i], people=persons), kinds[i], found, derive(seed, "stand-ins", i), day_first)
        return date.with_weekday_field(column, table[i], table) if isinstance(column, date.Date) else column

    columns: dict[int, Column] = {}
    for i in range(len(table)):
        with contextlib.suppress(AmbiguousOrder):
            columns[i] = convert(i)
    # One table writes all its dates in one order.
    orders = {column.notation.day_first for column in columns.values() if isinstance(column, date.Date)} - {None}
    day_first = orders.pop() if len(orders) == 1 else None
    converters = [columns.get(i) or convert(i, day_first) for i in range(len(table))]
    free_of_heaps(converters, table)
    return converters, persons


def _check_type(label: Hashable, kind: object) -> None:
    name, colon, pattern = str(kind).partition(":")
    if not isinstance(kind, str) or name not in (("date", "time") if colon else TYPES):
        raise ValueError(
            f"column {label!r} is given the type {kind!r}; use one of {', '.join(TYPES)},"
            " or a format as in 'date:%d/%m/%Y'"
        )
    try:
        Layout(pattern if colon else "%Y")
    except ValueError:
        raise ValueError(
            f"column {label!r} is given the format {pattern!r};"
            " use each of %Y %y %m %b %B %d %a %A %H %I %M %S %f %p %z at most once"
        ) from None


def _finding(cells: Cells, kind: str, table: list[Cells]) -> Finding | None:
    if kind and kind not in _MADE_UP:
        return None
    found = identity.recognise(cells, table)
    if kind:
        found = found or identity.declared(cells)
        owner = {"key": Owner.NOBODY, "person": Owner.DECLARED}.get(kind, found.owner)
        return replace(found, reason="declared", owner=owner, key=kind == "key")
    if found and found.unless_quantity:
        try:
            quantity = _quantity(cells, None)
        except AmbiguousOrder:
            return None
        # Sixteen digits are an account's, not an amount.
        return None if quantity and not Look(cells).mostly(r"\d{16,}") else found
    return found


def _convert(cells: Cells, kind: str, found: Finding | None, seed: int, day_first: bool | None) -> Column:
    with contextlib.suppress(Declined):
        return empty.fit(cells)
    try:
        if found:
            personal = found.owner > Owner.LIKELY
            return identifier.fit(cells, found.reason, key=found.key, is_name=found.is_name, personal=personal)
        column = _declared(cells, kind, seed, day_first) if kind else _detected(cells, seed, day_first)
    except Declined as why:
        raise ValueError(f"column {cells.label!r} cannot have the type {kind!r}, as {why}; give it another") from None
    with contextlib.suppress(Declined):
        return constant.fit(cells, column)
    return column


def _declared(cells: Cells, kind: str, seed: int, day_first: bool | None) -> Column:
    name, _, pattern = kind.partition(":")
    fits: dict[str, Callable[[Cells], Column]] = {
        "number": partial(number.fit, declared=True),
        "category": partial(category.fit, seed=seed),
        "boolean": boolean.fit,
        "date": partial(date.fit, declared=True, pattern=pattern, day_first=day_first),
        "time": partial(clock.fit, declared=True, pattern=pattern),
        "duration": partial(duration.fit, declared=True),
    }
    column = fits[name](cells)
    column.reason = f"declared; {column.reason}"
    return column


def _detected(cells: Cells, seed: int, day_first: bool | None) -> Column:
    # A categorical dtype is the user's own word that the values are labels.
    if not cells.storage.categorical and (column := _quantity(cells, day_first)):
        return column
    if not arrow.is_numeric(cells.distinct):
        with contextlib.suppress(Declined):
            return boolean.fit(cells)
    if identity.is_near_unique(cells):
        key = len(cells.distinct) == len(cells.codes) and Look(cells).mostly(r"\S*\d\S*")
        return identifier.fit(cells, "codes that all differ" if key else "text that seldom repeats", key=key)
    return category.fit(cells, seed)


def _quantity(cells: Cells, day_first: bool | None) -> Column | None:
    fits: list[Callable[[Cells], Column]] = [
        partial(date.fit, day_first=day_first),
        clock.fit,
        duration.fit,
        number.fit,
        pair.fit,
    ]
    for fit in fits:
        with contextlib.suppress(Declined):
            return fit(cells)
    return None
