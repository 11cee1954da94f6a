"""Finding sums, differences, products and ratios.

Greedy least squares picks a few columns for each target, on the values for sums and on their logarithms for products.
If next to nothing is left over, the coefficients are rounded and the formula is checked on every row.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce

import numpy as np

from bird.encoded import Array
from bird.table.rules.expression import Expression, apply, column, number
from bird.table.rules.finding.survey import MIN_SUPPORT, Survey, is_varied
from bird.table.rules.formulas import Formula, agrees

_FIT_ROWS = 200
_MAX_PICKS = 7  # A few more than the terms of a formula, since an early pick can turn out needless.
_MIN_GAIN = 0.1  # The largest term of a sum explains more than this share of what is left.


def find(survey: Survey) -> None:
    numbers = [c for c in survey.quantities if survey.n_distinct[c] > 1]
    values = survey.pool[:, numbers]
    with np.errstate(divide="ignore"):
        logs = np.where(values == 0, np.nan, np.log(np.abs(values)))
    logs[:, [survey.columns[c].kind.startswith("date") for c in numbers]] = np.nan
    values = np.where(np.abs(values) < 1e100, values, np.nan)
    # Rounding leaves a formula exact only for its finest column. A column with more gaps can inherit the others'.
    for target in sorted(numbers, key=lambda c: (-survey.n_gaps[c], *_coarseness(survey, c), -c)):
        if survey.can_derive(target):
            excluded = survey.downstream(target)
            usable = np.array([c not in excluded for c in numbers])
            for matrix in (values, logs):
                if _search(survey, target, numbers, matrix, usable, product=matrix is logs):
                    break


def _coarseness(survey: Survey, index: int) -> tuple[float, float]:
    cells, converter = survey.pool[:, index], survey.columns[index]
    cells = np.unique(cells[np.abs(cells) < 1e100])
    if len(cells) < 2:
        return math.inf, 0.0
    step = converter.fields[0].step if converter.kind == "number" else np.diff(cells).min()
    size = cells.std() if converter.kind.startswith("date") else np.abs(cells).mean()
    return step / size, -size


def _search(survey: Survey, target: int, numbers: list[int], matrix: Array, usable: Array, *, product: bool) -> bool:
    own = numbers.index(target)
    filled = np.flatnonzero(~np.isnan(matrix[:, own]))
    chosen = filled[:_FIT_ROWS]
    for _ in range(3):
        fit = _sparse_fit(matrix[chosen], own, usable)
        if fit is None:
            return False
        picks, weights, errors = fit
        sources = [numbers[pick] for pick in picks]
        build = _product if product else _sum
        wrong = None
        for expression in build(survey, target, sources, weights, errors):
            wrong = ~agrees(survey.pooled, target, expression.evaluate(survey.pooled))
            if not wrong.any():
                return add_formula(survey, target, expression)
        if wrong is None or wrong.mean() > 0.05:
            return False
        # A term that is nearly always 0 shows only in the rows that went wrong.
        chosen = np.union1d(chosen, filled[wrong[filled]][:_FIT_ROWS])
    return False


def _sparse_fit(matrix: Array, own: int, usable: Array) -> tuple[list[int], Array, Array] | None:
    """The few columns that nearly fix one, their weights, and how far each weight may be off."""
    if len(matrix) < MIN_SUPPORT:
        return None
    gaps = np.isnan(matrix)
    centred = np.where(gaps, 0, matrix)
    centred = np.where(gaps, 0, centred - centred.sum(axis=0) / np.maximum(len(matrix) - gaps.sum(axis=0), 1))
    usable = usable & (len(matrix) - gaps.sum(axis=0) >= MIN_SUPPORT)
    picks: list[int] = []
    rest = centred
    total = rest[:, own] @ rest[:, own]
    sizes = np.einsum("ij,ij->j", rest, rest)
    while len(picks) < _MAX_PICKS and (left := rest[:, own] @ rest[:, own]) > 1e-22 * total:
        norms = np.einsum("ij,ij->j", rest, rest) if picks else sizes
        gains = np.where(usable & (norms > 1e-20 * sizes), (rest[:, own] @ rest) ** 2 / np.maximum(norms, 1e-300), 0)
        pick = int(gains.argmax())
        if gains[pick] < _MIN_GAIN * left:
            break
        picks.append(pick)
        if (whole := ~gaps[:, pick]).sum() < MIN_SUPPORT:
            return None
        if whole.all():
            rest = rest - np.outer(rest[:, pick], rest[:, pick] @ rest / norms[pick])
        else:
            centred, gaps = centred[whole], gaps[whole]
            basis = np.linalg.qr(np.column_stack([np.ones(len(centred)), centred[:, picks]]))[0]
            rest = centred - basis @ (basis.T @ centred)
    if not picks or rest[:, own] @ rest[:, own] > 0.003 * total:
        return None
    weights, errors = _least_squares(centred[:, picks], centred[:, own])
    picks = [pick for pick, weight, error in zip(picks, weights, errors, strict=True) if abs(weight) > 1.5 * error]
    return (picks, *_least_squares(centred[:, picks], centred[:, own])) if picks else None


def _least_squares(terms: Array, target: Array) -> tuple[Array, Array]:
    terms, target = terms - terms.mean(axis=0), target - target.mean()
    sizes = np.maximum(np.linalg.norm(terms, axis=0), 1e-150)
    inverse = np.linalg.pinv(terms / sizes) / sizes[:, None]
    weights = inverse @ target
    noise = max((target - terms @ weights).std(), 1e-13 * target.std())
    return weights, 4 * noise * np.linalg.norm(inverse, axis=1)


def _sum(survey: Survey, target: int, sources: list[int], weights: Array, errors: Array) -> Iterator[Expression]:
    terms = sorted(zip(sources, weights, errors, strict=True), key=lambda term: (term[1] < 0, term[0]))
    signed = [(weight > 0, _scaled(column(source), abs(weight), error)) for source, weight, error in terms]
    total = signed[0][1] if signed[0][0] else apply("-", number(0), signed[0][1])
    for positive, term in signed[1:]:
        total = apply("+" if positive else "-", total, term)
    rests = survey.pooled[target] - total.evaluate(survey.pooled)
    rests = rests[~np.isnan(rests)]
    yield total
    if len(rests) and (constant := _shortest(np.median(rests), 5 * rests.std() / len(rests) ** 0.5)):
        yield apply("+" if constant > 0 else "-", total, number(abs(constant)))


def _product(survey: Survey, target: int, sources: list[int], weights: Array, errors: Array) -> Iterator[Expression]:
    powers = np.rint(weights)
    if np.abs(weights - powers).max() > 0.1 or np.abs(powers).max() > 3 or not powers.any():
        return
    factors = [
        (
            "*" if power > 0 else "/",
            column(source) if abs(power) == 1 else apply("**", column(source), number(abs(power))),
        )
        for source, power in sorted(zip(sources, powers, strict=True), key=lambda pair: (pair[1] < 0, pair[0]))
        if power
    ]
    first = factors.pop(0)[1] if factors[0][0] == "*" else number(1)
    product = reduce(lambda result, factor: apply(factor[0], result, factor[1]), factors, first)
    yield product
    computed, actual = product.evaluate(survey.pooled), survey.pooled[target]
    both = (np.abs(computed) < 1e100) & (np.abs(actual) < 1e100)
    if both.sum() >= MIN_SUPPORT:
        (scale,), (error,) = _least_squares(computed[both, None], actual[both])
        scaled = _scaled(product, abs(scale), error)
        yield scaled if scale > 0 else apply("-", number(0), scaled)


def _scaled(term: Expression, weight: float, error: float) -> Expression:
    """The term times the weight, or divided by its inverse if that is the rounder number."""
    factor = _shortest(weight, error)
    if factor == 1:
        return term
    if 0 < weight < 1 and len(f"{(divisor := _shortest(1 / weight, error / weight**2)):.15g}") < len(f"{factor:.15g}"):
        return apply("/", term, number(divisor))
    return apply("*", number(factor), term)


def _shortest(value: float, error: float) -> float:
    """The number with the fewest digits within `error` of a value."""
    options = (float(f"{value:.{digits}e}") for digits in range(15))
    return next((option for option in options if abs(option - value) <= error + 1e-12 * abs(value)), float(value))


def formula(survey: Survey, target: int, expression: Expression, **more: list[float]) -> Formula:
    """The rule for a formula, whether or not the real rows obey it."""
    sources = list(dict.fromkeys(expression.columns))
    rule = Formula(
        text=f"{survey.names[target]} = {expression.text(survey.names)}",
        target=target,
        sources=sources,
        expression=expression,
        spans=[survey.span(index) for index in (target, *sources)],
        changes=more.get("changes", []),
        shifts=more.get("shifts", []),
    )
    undefined = np.isnan(rule.compute(survey.rows))
    rule.keeps = not np.array_equal(undefined, np.isnan(survey.rows[target]))
    rule.partial = bool((undefined & ~np.isnan(sum(survey.rows[source] for source in sources))).any())
    return rule


def add_formula(survey: Survey, target: int, expression: Expression, **more: list[float]) -> bool:
    """Accept a formula if every real row obeys it, and enough of them put it to the test."""
    rule = formula(survey, target, expression, **more)
    result = rule.compute(survey.rows)
    tested = np.where(np.isnan(result), np.nan, survey.rows[target])
    return is_varied(tested) and bool(agrees(survey.rows, target, result).all()) and survey.add(rule)
