"""Labels that take the place of a category's rare ones."""

from __future__ import annotations

import numpy as np

from bird.table import arrow
from bird.table.cells import Cells
from bird.table.draws import Draws
from bird.table.madeup import pattern
from bird.table.madeup.forms import Look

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
    if Look(cells).mostly(r".*\d.*", 0.9) and (shaped := pattern.fit(cells, unique=True)):
        # In a crowded shape, a made-up code would often be one of the withheld ones.
        roomy = sum(shape.capacity for shape in shaped.shapes) >= 10 * len(cells.distinct)
        if roomy or cells.storage.objects == "uuid":
            candidates = shaped.make(Draws(seed, np.arange(2 * n + 20))).to_pylist() + candidates
    return [label for label in dict.fromkeys(candidates) if label not in taken][:n]
