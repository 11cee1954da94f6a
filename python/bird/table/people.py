"""Which rows are about one person."""

from __future__ import annotations

import numpy as np
import pandas as pd

from bird.encoded import Array
from bird.table.cells import Cells
from bird.table.identity import Finding, Owner
from bird.table.madeup.look import Look


def find(found: list[tuple[Cells, Finding]]) -> tuple[list[Cells], Array | None]:
    """The identifiers that tell people apart and each row's person, counted from 0, if any person has several rows.

    A row without the identifiers is a person of its own.
    """
    columns = _surest(found) if any(finding.owner for _, finding in found) else _first_and_last_name(found)
    if not columns:
        return [], None
    codes = np.ravel_multi_index([cells.codes + 1 for cells in columns], [len(cells.distinct) + 1 for cells in columns])
    people, distinct = pd.factorize(np.where(codes, codes, -1 - np.arange(len(codes))))
    if len(distinct) == len(people):
        return [], None
    if len(distinct) < columns[0].min_count:
        raise ValueError(
            f"column {columns[0].label!r} shows that the rows are about only {len(distinct)} "
            f"{'person' if len(distinct) == 1 else 'people'}, so min_count={columns[0].min_count} would withhold every "
            "value; lower min_count, or give the column the type 'category' if it does not stand for people"
        )
    return columns, people


def _surest(found: list[tuple[Cells, Finding]]) -> list[Cells]:
    surest: Owner = max(finding.owner for _, finding in found)
    rivals = [cells for cells, finding in found if finding.owner == surest and len(cells.distinct) < cells.n_filled]
    # A customer has a few accounts, and is the safer unit. A column with far fewer values names somebody else.
    most = max((len(cells.distinct) for cells in rivals), default=0)
    rivals = [cells for cells in rivals if len(cells.distinct) >= most / 5]
    return sorted(rivals, key=lambda cells: len(cells.distinct) + len(cells.codes) - cells.n_filled)[:1]


def _first_and_last_name(found: list[tuple[Cells, Finding]]) -> list[Cells]:
    parts = {Look(cells).name_part: cells for cells, finding in reversed(found) if finding.is_name}
    return [parts["first"], parts["last"]] if {"first", "last"} <= set(parts) else []
