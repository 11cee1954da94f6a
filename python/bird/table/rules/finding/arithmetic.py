"""Finding sums, differences, products and ratios.

Greedy least squares picks a few columns for each target, on the values for sums and on their logarithms for products.
If next to nothing is left over, the coefficients are rounded and the formula is checked on every row.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from bird.encoded import Array
from bird.table.rules.expression import Expression, apply, column, number
from bird.table.rules.finding.formulas import verified
from bird.table.rules.finding.regression import centred, least_squares, sparse_fit
from bird.table.rules.finding.survey import HUGE, MIN_SUPPORT, Survey
from bird.table.rules.formulas import Formula, agrees

_FIT_ROWS = 200
_PARTNERS = 100  # A wide table offers each target so many columns beside it, and so many that correlate with it.


def find(survey: Survey) -> None:
    numbers = [c for c in survey.quantities if survey.n_distinct[c] > 1]
    values = _tame(survey.pool[:, numbers])
    with np.errstate(divide="ignore"):
        logs = np.where(values == 0, np.nan, np.log(np.abs(values)))
    logs[:, [survey.columns[c].kind == "date" for c in numbers]] = np.nan
    # Rounding leaves a formula exact only for its finest column, so that is the one to derive.
    ranks = {c: rank for rank, c in enumerate(sorted(numbers, key=lambda c: (*_coarseness(survey, c), -c)))}
    sums, products = (
        _Search(survey, np.array(numbers), values, _sum),
        _Search(survey, np.array(numbers), logs, _product),
    )

    def best(search: _Search, target: int) -> Formula | None:
        if (rule := search.run(target, search.partners(target))) is None:
            return None
        # The same relation, solved for another column, may be finer, or need no gaps of its own.
        better = [c for c in rule.sources if rule.keeps or ranks[c] < ranks[target]]
        options = filter(None, [rule, *(search.run(other, rule.columns) for other in better)])
        return min(options, key=lambda option: (option.keeps, ranks[option.target]))

    # A sum can be solved for any of its columns and a product cannot, so products choose first. A mere multiple waits,
    # since rounding would let it stand in for an exact sum, as `1.2 * net` would for `net + tax`.
    multiples = set()
    for target in ranks:
        if (rule := best(products, target)) and len(rule.sources) > 1:
            survey.add(rule)
        elif rule:
            multiples.add(target)
    for target in ranks:
        # A column that now derives from the target may have hidden its product, by resembling the true source.
        for search in (sums, products) if target in multiples or len(survey.downstream(target)) > 1 else (sums,):
            if rule := best(search, target):
                survey.add(rule)


def _tame(values: Array) -> Array:
    """Gaps in place of the values whose squares could overflow or vanish."""
    sizes = np.abs(values)
    return np.where((sizes < HUGE) & ((sizes > 1 / HUGE) | (sizes == 0)), values, np.nan)


def _coarseness(survey: Survey, index: int) -> tuple[float, float]:
    cells, converter = survey.pool[:, index], survey.columns[index]
    cells = cells[np.abs(cells) < HUGE]
    if len(distinct := np.unique(cells)) < 2:
        return math.inf, 0.0
    step = converter.fields[0].step if converter.kind == "number" else np.diff(distinct).min()
    size = cells.std() if converter.kind == "date" else np.abs(cells).mean()
    return step / size, -size


@dataclass(frozen=True)
class _Search:
    """`matrix` holds the `numbers` columns on some scale, and `build` turns weights on that scale into formulas."""

    survey: Survey
    numbers: Array
    matrix: Array
    build: Callable[[Survey, int, list[int], Array, Array], Iterator[Expression]]

    def partners(self, target: int) -> list[int]:
        """The columns that a formula for the target may use."""
        if len(self.numbers) <= 2 * _PARTNERS:
            return list(self.numbers.tolist())
        own = int(np.searchsorted(self.numbers, target))
        beside = self.numbers[max(own - _PARTNERS // 2, 0) : own + _PARTNERS // 2]
        return [*beside.tolist(), *self.numbers[self._correlated[own]].tolist()]

    @cached_property
    def _correlated(self) -> Array:
        cells = centred(self.matrix[: 5 * _FIT_ROWS])
        unit = (cells / np.maximum(np.linalg.norm(cells, axis=0), 1 / HUGE)).astype(np.float32)
        blocks = (np.abs(unit[:, start : start + 512].T @ unit) for start in range(0, len(self.numbers), 512))
        return np.concatenate([np.argpartition(-block, _PARTNERS)[:, :_PARTNERS].copy() for block in blocks])

    def run(self, target: int, candidates: list[int]) -> Formula | None:
        survey, own = self.survey, int(np.searchsorted(self.numbers, target))
        if not survey.can_derive(target):
            return None
        offered = np.array(sorted(set(candidates) - survey.downstream(target) | {target}))
        slots, place = np.searchsorted(self.numbers, offered), int(np.searchsorted(offered, target))
        filled = np.flatnonzero(~np.isnan(self.matrix[:, own]))
        chosen = filled[:_FIT_ROWS]
        for _ in range(3):
            if (fit := sparse_fit(self.matrix[np.ix_(chosen, slots)], place)) is None:
                return None
            wrong = np.ones(len(self.matrix), bool)
            for expression in self.build(survey, target, offered[fit[0]].tolist(), *fit[1:]):
                misses = ~agrees(survey.pooled, target, expression.evaluate(survey.pooled))
                if not misses.any():
                    return verified(survey, target, expression)
                wrong = min(wrong, misses, key=np.sum)
            if wrong.mean() > 0.05:
                return None
            # A term that is nearly always 0 shows only in the rows that went wrong.
            chosen = np.union1d(chosen, filled[wrong[filled]][:_FIT_ROWS])
        return None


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
    computed, actual = _tame(product.evaluate(survey.pooled)), _tame(survey.pooled[target])
    both = ~np.isnan(computed + actual)
    if both.sum() >= MIN_SUPPORT:
        (scale,), (error,) = least_squares(computed[both, None], actual[both])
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
