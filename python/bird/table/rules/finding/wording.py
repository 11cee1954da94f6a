"""Positions as a rule's text shows them."""

from __future__ import annotations

import numpy as np

from bird.table.columns.base import Column
from bird.table.draws import Draws
from bird.table.rules.allowed import EMPTY, FILLED, Allowed
from bird.table.rules.rows import stand_in_code

_MAX_SHOWN = 6


def value_text(column: Column, position: float) -> str:
    if position == stand_in_code(column):
        return "(a rare label)"
    return str(column.decode(column.place(np.array([position])), Draws(0, np.zeros(1, np.int64)))[0])


def values_text(column: Column, values: Allowed) -> str:
    """What follows a column's name to say that it holds one of some single values."""
    if values in (EMPTY, FILLED):
        return "is empty" if values.gap else "is not empty"
    shown = [value_text(column, position) for position in values.lows[:_MAX_SHOWN]]
    return "= " + ",".join(shown + ["..."] * (len(values.lows) > _MAX_SHOWN)) + " or is empty" * values.gap
