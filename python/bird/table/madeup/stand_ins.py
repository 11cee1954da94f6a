"""Labels that take the place of a category's rare ones."""

from __future__ import annotations

from bird.table import arrow
from bird.table.cells import Cells

MAX_STAND_INS = 1000


def stand_ins(cells: Cells, kept: list[str], seed: int) -> list[str]:
    """About as many labels as were withheld."""
    n = min(len(cells.distinct) - len(kept), MAX_STAND_INS)
    if not arrow.is_text(cells.distinct):
        # A column of codes has no room for a word, and a made-up code would mean something else.
        return kept or [str(code) for code in range(min(n, 100))]
    taken = set(kept)
    return [label for i in range(n + len(kept)) if (label := f"other-{i + 1}") not in taken][:n]
