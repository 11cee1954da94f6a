"""Find formulas of earlier columns that hit a column exactly or nearly, in all rows or in some.

A candidate is a sum or a product of up to three columns, each with a sign, and a constant. Taking logs turns the
products into sums, and taking differences between rows removes the constant, so one search serves all four kinds.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bird import _core
from bird.encoded import Array, State
from bird.generators.protocol import PINNED

MAX_ANCHORS = 4
LINE_STEPS = 8
# A small difference of large terms magnifies their errors, so the terms may vary at most this much more than it.
MAX_GAIN = 6
# An exact sum of this few terms is kept all the same.
EXACT_TERMS = 4
SCREENED_ROWS = 96
SHORTLIST = 4
SEEDS_FOR_THREE = 24
# A row counts for an anchor when its error is this many times smaller, in logs, than it was without.
MARGIN = 2.5
LEAST_GAIN = 0.12
LEAST_EXACT_SHARE = 0.02


@dataclass(frozen=True)
class Found:
    formula: State
    scale: float
    """The typical error, in scores, on the rows that it helps."""
    exact_share: float
    """Of the rows, those that it hits."""

    @property
    def is_exact(self) -> bool:
        return self.exact_share > LEAST_EXACT_SHARE


def find_anchors(
    target: Array, slopes: Array, sources: Array, columns: Array, scale: float, rng: np.random.Generator
) -> tuple[list[Found], float]:
    """The anchors of `target`, and the work of finding them.

    `slopes` is the change of the target for a unit of score at each row, and `scale` the error that a linear
    prediction leaves, in scores. `columns` names the columns of `sources`.
    """
    found: list[Found] = []
    errors, work = np.full(len(target), scale), 0.0
    while len(found) < MAX_ANCHORS:
        open_rows = np.flatnonzero(errors > 10 * PINNED)
        if len(open_rows) < max(SCREENED_ROWS // 2, len(target) // 20):
            break
        some = rng.permutation(open_rows)[:SCREENED_ROWS]
        with np.errstate(all="ignore"):
            formulas = _candidates(target[some], sources[some], slopes[some] * errors[some])
            # A plain copy is cheap to look for in all the rows, which finds it even where it is rare.
            n_equal = (sources[open_rows] == target[open_rows, None]).sum(axis=0)
            formulas.append(_formula(False, n_equal.argmax(keepdims=True), np.ones(1)))
            trials = [_errors(formula, target, sources, slopes) for formula in formulas]
        work += 2e-3 + 1.5e-6 * len(columns) ** 2
        gains = [np.maximum(np.log(errors / trial) - MARGIN, 0).mean() for trial in trials]
        best = int(np.argmax(np.array(gains) - 0.02 * np.array([len(f["columns"]) for f in formulas])))
        if gains[best] < LEAST_GAIN:
            break
        helped = trials[best][trials[best] < errors / 3]
        formula = {**formulas[best], "columns": columns[formulas[best]["columns"]].astype(np.int32)}
        found.append(Found(formula, float(np.median(helped)), _exact_share(trials[best])))
        errors = np.minimum(errors, 10 * trials[best])
    return found, work


def fit_line(target: Array, slopes: Array, sources: Array, columns: Array, scale: float) -> Found | None:
    """A sum with free factors, in the columns' own units, where a prediction of scores would bend a straight line.

    Reweighting closes in on the rows that lie on a line, so a change of units is hit exactly despite exceptions.
    """
    is_used = np.isnan(sources).mean(axis=0) < 0.1
    is_whole = ~np.isnan(sources[:, is_used]).any(axis=1)
    x, y, slopes = sources[is_whole][:, is_used], target[is_whole], slopes[is_whole]
    if not is_used.any() or len(y) < 4 * (x.shape[1] + 5):
        return None
    centres = np.median(x, axis=0)
    spreads = np.quantile(np.abs(x - centres), 0.9, axis=0)
    spreads[spreads == 0] = np.inf
    terms = np.column_stack([np.clip((x - centres) / spreads, -1e6, 1e6), np.ones(len(y))])
    terms, goal = terms * (np.median(slopes) / slopes)[:, None], (y - np.median(y)) / slopes
    far = np.maximum(np.abs(terms).max(axis=1) / 5, 1) ** 2
    errors, ridge = np.ones(len(y)), 1e-9 * np.eye(terms.shape[1])
    for _ in range(LINE_STEPS):
        weights = 1 / far / (errors**2 + spread(errors, 1e-4) ** 2)
        weighted = terms.T * (weights / weights.sum())
        solved = np.linalg.solve(weighted @ terms + ridge, weighted @ goal)
        errors = goal - terms @ solved
    if spread(errors) > 1.05 * scale:
        return None
    solved *= np.median(slopes)
    is_needed = np.abs(solved[:-1]) > 1e-6 * np.median(slopes)
    is_exact, gain = (
        spread(errors, 0) < PINNED / 4,
        np.linalg.norm(solved[:-1]) / np.quantile(np.abs(y - np.median(y)), 0.9),
    )
    if gain > MAX_GAIN and not (is_exact and is_needed.sum() <= EXACT_TERMS):
        return None
    factors = (solved[:-1] / spreads)[is_needed]
    formula = _formula(False, columns[is_used][is_needed].astype(np.int32), factors)
    formula["constant"] = float(np.median(y) + solved[-1] - factors @ centres[is_needed])
    return Found(formula, spread(errors) / 2, is_exact * _exact_share(np.abs(errors)))


def spread(errors: Array, least: float = 0.01) -> float:
    """A standard deviation that outliers do not move."""
    return max(float(np.quantile(np.abs(errors), 0.68)), least)


def _formula(is_product: bool, columns: Array, signs: Array) -> State:
    return {"is_product": is_product, "constant": float(is_product), "columns": columns, "factors": signs}


def _exact_share(errors: Array) -> float:
    return float(np.mean(errors < 1.05 * PINNED))


def _evaluate(formula: State, sources: Array) -> Array:
    terms = sources[:, formula["columns"]]
    if formula["is_product"]:
        return formula["constant"] * np.where(formula["factors"] > 0, terms, 1 / terms).prod(axis=1)
    return formula["constant"] + terms @ formula["factors"]


def _errors(formula: State, target: Array, sources: Array, slopes: Array) -> Array:
    return np.fmin(np.abs(_evaluate(formula, sources) - target) / slopes, 1e3) + PINNED


def _candidates(target: Array, sources: Array, tolerance: Array) -> list[State]:
    formulas = []
    for is_product in (False, True):
        y, x, slack = target, sources, tolerance
        if is_product:
            y, x, slack = np.log(np.abs(target)), np.log(np.abs(sources)), tolerance / np.abs(target)
        plain = _closest_sums(y, x, slack)
        shifted = _closest_sums(np.diff(y), np.diff(x, axis=0), slack[1:] + slack[:-1])
        for has_constant, sums in ((False, plain), (True, shifted)):
            for columns, signs in sums:
                formula = _formula(is_product, columns, signs)
                if has_constant:
                    rest = _evaluate(formula, sources)
                    formula["constant"] = _mode(target / rest if is_product else target - rest)
                formulas.append(formula)
    return formulas


def _closest_sums(y: Array, x: Array, slack: Array) -> list[tuple[Array, Array]]:
    """The columns and signs of the sums of one, two and three columns that most often lie within `slack` of y."""
    n = x.shape[1]
    goal, terms = (y / slack).astype(np.float32), (np.hstack([x, -x]) / slack[:, None]).astype(np.float32)
    first, second = np.nonzero(np.triu(np.arange(2 * n) % n != np.arange(2 * n)[:, None] % n))
    picks = [[k] for k in _least(_core.count_misses(goal[None], terms, 0.1), 2)]
    if len(first):
        after_one = goal - terms.T
        near, far = (_core.count_misses(after_one, terms, reach)[first, second] for reach in (0.1, 2.0))
        picks += [[first[k], second[k]] for k in _least(near, SHORTLIST)]
        seeds = _least(far, SEEDS_FOR_THREE)
        after_two = after_one[first[seeds]] - terms.T[second[seeds]]
        for k in _least(_core.count_misses(after_two, terms, 0.1), SHORTLIST):
            picks.append([first[seeds[k // (2 * n)]], second[seeds[k // (2 * n)]], k % (2 * n)])
    return [(np.array(pick) % n, np.where(np.array(pick) < n, 1.0, -1.0)) for pick in picks]


def _least(values: Array, n: int) -> Array:
    """The flat indices of the `n` least values, in order."""
    some = np.argpartition(values, min(n, values.size) - 1, axis=None)[:n]
    return some[np.argsort(values.flat[some])]


def _mode(values: Array) -> float:
    """The middle of the densest fifth, to six digits."""
    values = np.sort(values[np.isfinite(values)])
    span = len(values) // 5
    if span < 2:
        return 0.0
    start = int(np.argmin(values[span:] - values[:-span]))
    return float(f"{values[start : start + span + 1].mean():.6g}")
