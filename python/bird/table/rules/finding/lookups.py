"""Finding columns that one or two others fix.

Rows that share a key must share the target. A few hundred such pairs of rows screen all targets at once.
"""

from __future__ import annotations

import itertools
from collections import defaultdict

import numpy as np
import pandas as pd

from bird.encoded import Array
from bird.table.rules.finding.survey import MIN_SUPPORT, Survey, information
from bird.table.rules.lookups import MAX_VARIANTS, Lookup
from bird.table.rules.rows import CombinationIndex, is_label, stand_in_code

_SCREEN_PAIRS = 128
_MAX_PAIRED = 32  # So many columns are tried as halves of a key.
_MAX_TARGETS = 64  # Of one key.
_MAX_TRIES = 3  # Keys checked on all rows, for each target.
_FEW_VALUES = 64
_MAX_UNLISTED = 0.01  # Refusing the keys of this share of rows bends nothing much.
_MAX_AMBIGUOUS_KEYS = 0.02
_MAX_AMBIGUOUS_ROWS = 0.002
# A value that few people hold is an exception, unless its key is so rare that it has this share of the top count.
_LEAST_VARIANT = 0.1


def find(survey: Survey) -> None:
    repeating = [c for c in survey.labels + survey.quantities if 1 < survey.n_distinct[c] < 0.9 * len(survey.sample)]
    keys = [c for c in repeating if _can_be_key(survey, c)]
    if not keys:
        return
    screen = _Screen(survey, repeating)
    # Of two columns that fix each other, the labels stay, and otherwise the earlier column.
    keys.sort(key=lambda c: (survey.n_distinct[c], c not in survey.labels, c))
    halves = sorted(keys, key=lambda c: (c not in survey.labels, -survey.n_distinct[c]))[:_MAX_PAIRED]
    for candidates in ([(key,) for key in keys], itertools.combinations(sorted(halves), 2)):
        passed = defaultdict(list)
        for key in candidates:
            for target in screen.targets(key):
                passed[target].append(key)
        for target in sorted(passed, key=lambda c: (c in survey.labels, -c)):
            usable = (key for key in passed[target] if survey.can_derive(target, key))
            for key in itertools.islice(usable, _MAX_TRIES):
                rule = lookup(survey, target, list(key), strict=True)
                if rule and survey.add(rule):
                    break


def _can_be_key(survey: Survey, column: int) -> bool:
    """Labels can, and numbers that leave a generator no room to draw a value between the real ones."""
    if is_label(survey.columns[column]) or survey.n_distinct[column] <= _FEW_VALUES:
        return True
    steps = np.diff(np.unique(survey.sample[column]))
    steps = steps[~np.isnan(steps)]
    return len(steps) < len(survey.sample) / 10 and steps.sum() <= 1.2 * len(steps) * steps.min()


class _Screen:
    def __init__(self, survey: Survey, columns: list[int]) -> None:
        self.columns, self.slots = np.array(columns), {column: slot for slot, column in enumerate(columns)}
        self.codes = np.column_stack([pd.factorize(survey.sample[c])[0] for c in columns]).astype(np.int16)
        # How often two rows with nothing in common differ.
        self.chance = _differ(self.codes[1:], self.codes[:-1]).mean(axis=0)
        self.keys = {
            column: np.where(survey.sample[column] == stand_in_code(survey.columns[column]), -1, self.codes[:, slot])
            for column, slot in self.slots.items()
        }
        self.sizes = {column: int(codes.max()) + 1 for column, codes in self.keys.items()}

    def targets(self, key: tuple[int, ...]) -> list[int]:
        codes = self.keys[key[0]]
        if len(key) == 2:
            other = self.keys[key[1]]
            codes = np.where((codes < 0) | (other < 0), -1, codes.astype(np.int32) * self.sizes[key[1]] + other)
        order = np.argsort(codes.astype(np.int16) if codes.max() < 2**15 else codes, kind="stable")  # Radix sort.
        ranked = codes[order]
        twins = np.flatnonzero((ranked[1:] == ranked[:-1]) & (ranked[1:] >= 0))
        few = twins[:: len(twins) // _SCREEN_PAIRS + 1]
        broken = _differ(self.codes[order[few]], self.codes[order[few + 1]]).sum(axis=0)
        passing = broken <= 0.01 * len(few) * self.chance + (self.chance > 0.5)
        passing[[self.slots[column] for column in key]] = False
        if not (slots := np.flatnonzero(passing)).size:
            return []
        # Nearly constant columns pass so short a test by luck, and a wide table can have hundreds of them.
        slots = slots[np.argsort(-self.chance[slots], kind="stable")[:_MAX_TARGETS]]
        cells = self.codes[:, slots]
        broken, expected = _differ(cells[order[twins]], cells[order[twins + 1]]).sum(axis=0), len(twins) * self.chance
        return self.columns[slots[(broken <= 0.01 * expected[slots]) & (expected[slots] >= MIN_SUPPORT / 2)]].tolist()


def _differ(first: Array, second: Array) -> Array:
    return (first != second) & ((first | second) >= 0)


def lookup(survey: Survey, target: int, sources: list[int], *, strict: bool) -> Lookup | None:
    """The lookup of the real rows, with the entries that enough people hold.

    If `strict`, there is none unless nearly every key has one value, and that is not chance. Otherwise, each key gets
    its commonest value.
    """
    filled = ~np.isnan(sum(survey.rows[column] for column in (target, *sources)))
    if not filled.any():
        return None
    *keys, values = (survey.rows[column][filled] for column in (*sources, target))
    entries = CombinationIndex([*keys, values])
    keys, values = [cells[entries.first] for cells in keys], values[entries.first]
    owner = CombinationIndex(keys).codes
    counts, shared = np.bincount(entries.codes), survey.holders(entries.codes, filled) >= survey.min_count
    n_variants, top = np.bincount(owner), np.zeros(owner.max() + 1, np.int64)
    np.maximum.at(top, owner, counts)
    stand_ins = [stand_in_code(survey.columns[source]) for source in sources]
    pooled = np.any([cells == code for cells, code in zip(keys, stand_ins, strict=True)], axis=0)
    ambiguous = n_variants[owner] > 1
    real = ~(pooled & ambiguous)  # A stand-in is many labels, which need not agree.
    listed = real & shared
    if not strict:
        commonest = np.lexsort((-counts, owner))
        listed &= np.isin(np.arange(len(owner)), commonest[np.unique(owner[commonest], return_index=True)[1]])
    elif not _is_convincing(owner[real], values[real], counts[real], shared[real], top):
        return None
    if not listed.any():
        return None
    closed = bool(counts[real & ~listed].sum() <= _MAX_UNLISTED * counts.sum())
    one_to_one = len(sources) == 1 and real.all() and len(owner) == len(top) == len(np.unique(values))
    same_gaps = survey.n_gaps[target] == survey.n_gaps[sources[0]] == np.count_nonzero(~filled)
    order = np.lexsort([cells[listed] for cells in (values, *keys)])  # The order of the rows must not show.
    return Lookup(
        text=f"lookup({', '.join(survey.names[column] for column in (target, *sources))})",
        target=target,
        sources=sources,
        keeps=not (closed and one_to_one and same_gaps),
        keys=[cells[listed][order].tolist() for cells in keys],
        values=values[listed][order].tolist(),
        closed=closed,
        stand_ins=[None if np.isnan(code) else float(code) for code in stand_ins],
    )


def _is_convincing(owner: Array, values: Array, counts: Array, shared: Array, top: Array) -> bool:
    if counts[shared].sum() <= counts.sum() / 2:
        return False
    n_variants = np.bincount(owner, minlength=len(top))
    n_keys, n_exceptions = np.count_nonzero(n_variants), counts.sum() - top[n_variants > 0].sum()
    by_value = np.bincount(np.unique(values, return_inverse=True)[1], counts)
    return bool(
        (shared | (counts >= _LEAST_VARIANT * top[owner])).all()
        and n_variants.max() <= MAX_VARIANTS
        and np.count_nonzero(n_variants > 1) <= _MAX_AMBIGUOUS_KEYS * n_keys
        and n_exceptions <= _MAX_AMBIGUOUS_ROWS * (counts.sum() - by_value.max())
        and information(by_value) - n_keys * np.log(len(by_value)) >= MIN_SUPPORT
    )
