"""Finding columns that are empty exactly when another is empty, is filled, or has certain values."""

from __future__ import annotations

import numpy as np
import pandas as pd

from bird.encoded import Array
from bird.table.rules.allowed import EMPTY, FILLED, Allowed
from bird.table.rules.base import Derivation
from bird.table.rules.finding.survey import MIN_SUPPORT, Survey, information
from bird.table.rules.finding.wording import values_text
from bird.table.rules.lookups import Blank
from bird.table.rules.rows import has_words

_MAX_VALUES = 200
_SCREEN_EMPTY, _SCREEN_FILLED = 12, 48
_MAX_TRIES = 5


def find(survey: Survey) -> None:
    n_rows = len(survey.rows)
    derived = {rule.target for rule in survey.rules if isinstance(rule, Derivation) and not rule.keeps}
    done = derived | {rule.target for rule in survey.rules if isinstance(rule, Blank)}
    plain = [c for c, column in enumerate(survey.columns) if not has_words(column)]
    sources = [c for c in survey.labels + survey.quantities if c in plain and survey.n_distinct[c] <= _MAX_VALUES]
    sources.sort(key=survey.n_distinct.__getitem__)
    patterns: dict[bytes, int] = {}  # The first column with each pattern of gaps.
    # Columns that a declared rule blanks come first, so that others can follow them.
    for target in sorted(plain, key=lambda c: c not in done or c in derived):
        counts = np.array([survey.n_gaps[target], n_rows - survey.n_gaps[target]])
        if counts.min() < survey.min_count or information(counts) < MIN_SUPPORT:
            continue
        gaps = np.isnan(survey.rows[target])
        same, opposite = np.packbits(gaps).tobytes(), np.packbits(~gaps).tobytes()
        if target not in done:
            twins = [(patterns[key], when) for key, when in ((same, EMPTY), (opposite, FILLED)) if key in patterns]
            if not any(_add(survey, target, source, when) for source, when in twins):
                _by_value(survey, target, gaps, sources)
        if target not in derived:
            patterns.setdefault(same, target)


def _by_value(survey: Survey, target: int, gaps: Array, sources: list[int]) -> None:
    """Look for a source none of whose values goes with both an empty and a filled target."""
    pooled = np.isnan(survey.pool[:, target])
    empty, filled = (
        np.nan_to_num(survey.pool[np.flatnonzero(chosen)[:size]][:, sources], nan=np.inf)
        for chosen, size in ((pooled, _SCREEN_EMPTY), (~pooled, _SCREEN_FILLED))
    )
    excluded, tries = survey.downstream(target), 0
    for source in np.array(sources, int)[~(empty[:, None] == filled).any(axis=(0, 1))].tolist():
        when = Allowed.among(survey.pool[pooled, source])
        if source in excluded or not when.lows or when.contains(survey.pool[~pooled, source]).any():
            continue
        codes, values = pd.factorize(survey.rows[source][gaps], use_na_sentinel=False)
        when = Allowed.among(values)
        strength = information(np.bincount(gaps)) - survey.n_distinct[source] * np.log(2)
        sound = strength >= MIN_SUPPORT and survey.holders(codes, gaps).min() >= survey.min_count
        if sound and not when.contains(survey.rows[source][~gaps]).any() and _add(survey, target, source, when):
            return
        if (tries := tries + 1) == _MAX_TRIES:
            return


def _add(survey: Survey, target: int, source: int, when: Allowed) -> bool:
    text = f"{survey.names[target]} is empty when {survey.names[source]} {values_text(survey.columns[source], when)}"
    rule = Blank(text=text, target=target, sources=[source], keeps=True, when=when)
    return source not in survey.downstream(target) and survey.add(rule)
