"""Finding pairs of values that never occur together, although chance would make them common."""

from __future__ import annotations

import numpy as np
import pandas as pd

from bird.encoded import Array
from bird.table.rules.checks import Listed
from bird.table.rules.finding.survey import MIN_SUPPORT, Survey
from bird.table.rules.finding.wording import value_text
from bird.table.rules.lookups import Lookup
from bird.table.rules.rows import stand_in_code

_FEW_VALUES = 32
_MIN_SHARE = 0.0005  # Of all rows, which chance would give the pair.
_MAX_VALUES = 1500  # The commonest values are screened, in one matrix product.
_SCREEN_ROWS = 2000
_MAX_COLUMN_PAIRS = 300


def find(survey: Survey) -> None:
    few = [c for c in survey.quantities if survey.n_distinct[c] <= _FEW_VALUES and survey.columns[c].kind == "number"]
    columns = sorted(c for c in survey.labels + few if c not in survey.valued)
    n_people = len(survey.rows) if survey.people is None else int(survey.people.max()) + 1
    least = max(MIN_SUPPORT / n_people, _MIN_SHARE)
    settled = [set(r.sources) for r in survey.rules if isinstance(r, Lookup) and r.closed]
    settled += [set(r.columns) for r in survey.rules if r.kind in ("order", "combinations")]
    codes: dict[int, tuple[Array, Array]] = {}
    for pair in _screen(survey, columns, least):
        if set(pair) not in settled:
            for column in set(pair) - set(codes):
                codes[column] = _common_values(survey, column, least)
            if rule := _never(survey, pair, codes, least):
                survey.add(rule)


def _screen(survey: Survey, columns: list[int], least: float) -> list[tuple[int, int]]:
    """The pairs of columns whose sample lacks a combination, those that chance would make commonest first."""
    cells = survey.pool[: min(_SCREEN_ROWS, len(survey.sample))]
    found = []
    for column in columns:
        values, counts = np.unique(cells[:, column], return_counts=True)
        usable = (counts >= least * len(cells) / 2) & ~np.isnan(values)
        found += [(count, column, value) for count, value in zip(counts[usable], values[usable], strict=True)]
    if not found:
        return []
    counts, owners, values = map(np.array, zip(*sorted(found, reverse=True)[:_MAX_VALUES], strict=True))
    flags = (cells[:, owners] == values).astype(np.float32)
    shares = counts / len(cells)
    first, second = np.nonzero((flags.T @ flags == 0) & (owners[:, None] < owners))
    chances = shares[first] * shares[second]
    ranked = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances >= least * 0.7)]
    pairs = pd.unique(owners[first[ranked]] * len(survey.columns) + owners[second[ranked]])[:_MAX_COLUMN_PAIRS]
    return [divmod(pair, len(survey.columns)) for pair in pairs.tolist()]


def _common_values(survey: Survey, column: int, least: float) -> tuple[Array, Array]:
    """Each row's code, and the values that the codes stand for. Code 0 is a gap, and code 1 any rare value."""
    codes, values = pd.factorize(survey.rows[column], sort=True)
    codes, values = codes + 1, np.append(np.nan, values)
    named = (survey.holders(codes) >= survey.min_count) & (np.bincount(codes) >= least * len(codes))
    named &= ~np.isnan(values) & (values != stand_in_code(survey.columns[column]))
    renumbered = np.where(named, np.cumsum(named) + 1, 1)
    renumbered[0] = 0
    return renumbered[codes], np.append([np.nan] * 2, values[named])


def _never(survey: Survey, pair: tuple[int, int], codes: dict[int, tuple[Array, Array]], least: float) -> Listed | None:
    (first, first_values), (second, second_values) = codes[pair[0]], codes[pair[1]]
    shape = len(first_values), len(second_values)
    counts = np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)
    counts[0], counts[:, 0] = 0, 0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
    rows, columns = np.nonzero(((counts == 0) & (expected >= least * len(first)))[2:, 2:])
    if not len(rows):
        return None
    values = [first_values[rows + 2].tolist(), second_values[columns + 2].tolist()]
    top = expected[rows + 2, columns + 2].argmax()
    example = " with ".join(
        f"{survey.names[column]} = {value_text(survey.columns[column], cells[top])}"
        for column, cells in zip(pair, values, strict=True)
    )
    more = f", nor {len(rows) - 1} other {'pair' if len(rows) == 2 else 'pairs'} of theirs" * (len(rows) > 1)
    return Listed(text=f"never {example}{more}", among=list(pair), values=values, forbidden=True)
