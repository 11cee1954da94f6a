"""Labels that take the place of a category's rare ones."""

from __future__ import annotations

import numpy as np

from bird.table import arrow
from bird.table.cells import Cells
from bird.table.draws import Draws
from bird.table.madeup import shapes
from bird.table.madeup.look import Look

MAX_STAND_INS = 1000


def stand_ins(cells: Cells, kept: list[str], seed: int) -> list[str]:
    """About as many labels as were withheld. Codes get codes of their shape, and words get `other-1`, `other-2`."""
    n = min(len(cells.distinct) - len(kept), MAX_STAND_INS)
    if not arrow.is_text(cells.distinct) or cells.storage.objects == "interval":
        # Such a column has no room for a word, and a made-up value would mean something else.
        if kept:
            return [kept[i] for i in Draws(seed, np.arange(n)).below(len(kept))]
        if not cells.storage.objects:
            return [str(code) for code in range(min(n, 100))]
    taken = set(kept)
    candidates = [f"other-{i + 1}" for i in range(n + len(kept))]
    look = Look(cells)
    # Among words such as `ward 3`, or a few labels such as `20-29`, a made-up `ward 47` or `47-83` would mislead.
    many_codes = len(cells.distinct) >= 20 and look.mostly(r"\P{Ll}*\d\P{Ll}*", 0.9)
    coded = many_codes or look.mostly(rf"\d+|{shapes.UUID}", 0.9)
    if coded and (pattern := shapes.fit(cells, unique=True)):
        candidates = pattern.make(Draws(seed, np.arange(2 * n + 20))).to_pylist() + candidates
    return [label for label in dict.fromkeys(candidates) if label not in taken][:n]
