"""Finding sums, differences, products and ratios.

Greedy least squares picks a few columns for each target, on the values for sums and on their logarithms for products.
If next to nothing is left over, the coefficients are rounded and the formula is checked on every row.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bird.encoded import Array
from bird.table.rules.expression import Expression, apply, column, number
from bird.table.rules.finding.formulas import verified
from bird.table.rules.finding.regression import centred, least_squares, sparse_fit
from bird.table.rules.finding.survey import HUGE, MIN_SUPPORT, Survey
from bird.table.rules.formulas import Formula, agrees
from bird.table.rules.rows import least_step

_FIT_ROWS = 200
_PARTNERS = 100  # A wide table offers each target so many columns beside it, and so many that correlate with it.
_MAX_WITH_RATES = 40  # Numbers in a table.
_MAX_RATES = 100  # Values in a column.


def find(survey: Survey) -> None:
    numbers = [c for c in survey.quantities if survey.n_distinct[c] > 1]
    terms, values = list(map(column, numbers)), _tame(survey.pool[:, numbers])
    logs = _logs(values)
    logs[:, [survey.columns[c].kind == "date" for c in numbers]] = np.nan
    # Rounding leaves a formula exact only for its finest column, so that is the one to derive.
    ranks = {c: rank for rank, c in enumerate(sorted(numbers, key=lambda c: (*_coarseness(survey, c), -c)))}
    sums, products = _Search(survey, terms, values, _sum), _Search(survey, terms, logs, _product)

    # A sum can be solved for any of its columns and a product cannot, so products choose first. A mere multiple waits,
    # since rounding would let it stand in for an exact sum, as `1.2 * net` would for `net + tax`.
    multiples = set()
    for target in ranks:
        if (rule := products.best(target, ranks)) and len(rule.sources) > 1:
            survey.add(rule)
        elif rule:
            multiples.add(target)
    for target in ranks:
        # A column that now derives from the target may have hidden its product, by resembling the true source.
        for search in (sums, products) if target in multiples or len(survey.downstream(target)) > 1 else (sums,):
            if rule := search.best(target, ranks):
                survey.add(rule)
    if len(numbers) <= _MAX_WITH_RATES and (factors := _rate_factors(survey, numbers)):
        more = np.column_stack([_logs(factor.evaluate(survey.pooled)) for factor in factors])
        with_rates = _Search(survey, terms + factors, np.hstack([logs, more]), _product)
        for target in ranks:
            if survey.n_distinct[target] > MIN_SUPPORT and (rule := with_rates.best(target, ranks)):
                survey.add(rule)


def _rate_factors(survey: Survey, numbers: list[int]) -> list[Expression]:
    """`1 - rate` and `1 + rate`, for each column that could be a discount or a tax, as a fraction or in percent."""
    factors = []
    for c in numbers:
        low, high = np.nanmin(survey.pool[:, c]), np.nanmax(survey.pool[:, c])
        if survey.columns[c].kind == "number" and survey.n_distinct[c] <= _MAX_RATES and low >= 0 and high <= 100:
            rate = column(c) if high <= 1 else apply("/", column(c), number(100))
            factors += [apply(sign, number(1), rate) for sign in "-+"]
    return factors


def _logs(values: Array) -> Array:
    return np.log(np.where(values == 0, np.nan, np.abs(values)))


def _tame(values: Array) -> Array:
    """Gaps in place of the values whose squares could overflow or vanish."""
    sizes = np.abs(values)
    return np.where((sizes < HUGE) & ((sizes > 1 / HUGE) | (sizes == 0)), values, np.nan)


def _coarseness(survey: Survey, index: int) -> tuple[float, float]:
    cells, converter = survey.pool[:, index], survey.columns[index]
    cells = cells[np.abs(cells) < HUGE]
    if len(distinct := np.unique(cells)) < 2:
        return math.inf, 0.0
    step = least_step(converter) if converter.kind == "number" else np.diff(distinct).min()
    size = cells.std() if converter.kind == "date" else np.abs(cells).mean()
    return step / size, -size


@dataclass(frozen=True)
class _Search:
    """`matrix` holds the `terms` on some scale, and `build` turns weights on that scale into formulas.

    Each term reads one column. The columns themselves come first, in order.
    """

    survey: Survey
    terms: list[Expression]
    matrix: Array
    build: Callable[[Survey, int, list[Expression], Array, Array], Iterator[Expression]]

    def best(self, target: int, ranks: dict[int, int]) -> Formula | None:
        """A formula for the target, or its relation solved for a column that is finer or needs no gaps of its own."""
        if (rule := self._solved_for(target, self._partners(target))) is None:
            return None
        better = [c for c in rule.sources if rule.keeps or ranks[c] < ranks[target]]
        options = filter(None, [rule, *(self._solved_for(other, rule.columns) for other in better)])
        return min(options, key=lambda option: (option.keeps, ranks[option.target]))

    @cached_property
    def _columns(self) -> Array:
        return np.array([term.columns[0] for term in self.terms])

    def _slot(self, target: int) -> int:
        return int(np.argmax(self._columns == target))

    def _partners(self, target: int) -> list[int]:
        """The columns that a formula for the target may use."""
        if len(self.terms) <= 2 * _PARTNERS:
            return list(self._columns.tolist())
        own = self._slot(target)
        beside = self._columns[max(own - _PARTNERS // 2, 0) : own + _PARTNERS // 2]
        return [*beside.tolist(), *self._columns[self._correlated[own]].tolist()]

    @cached_property
    def _correlated(self) -> Array:
        cells = centred(self.matrix[: 5 * _FIT_ROWS])
        unit = (cells / np.maximum(np.linalg.norm(cells, axis=0), 1 / HUGE)).astype(np.float32)
        blocks = (np.abs(unit[:, start : start + 512].T @ unit) for start in range(0, len(self.terms), 512))
        return np.concatenate([np.argpartition(-block, _PARTNERS)[:, :_PARTNERS].copy() for block in blocks])

    def _solved_for(self, target: int, candidates: list[int]) -> Formula | None:
        survey, own = self.survey, self._slot(target)
        if not survey.can_derive(target):
            return None
        offered = np.zeros(len(survey.columns), bool)
        offered[list(set(candidates) - survey.downstream(target))] = True
        slots = np.append(np.flatnonzero(offered[self._columns]), own)
        filled = np.flatnonzero(~np.isnan(self.matrix[:, own]))
        chosen = filled[:_FIT_ROWS]
        for _ in range(3):
            if (fit := sparse_fit(self.matrix[np.ix_(chosen, slots)], len(slots) - 1)) is None:
                return None
            picks, weights, errors = fit
            order = np.lexsort((np.array(picks), weights < 0))  # What is subtracted, or divided by, comes last.
            terms = [self.terms[slot] for slot in slots[picks][order]]
            wrong = np.ones(len(self.matrix), bool)
            for expression in self.build(survey, target, terms, weights[order], errors[order]):
                misses = ~agrees(survey.pooled, target, expression.evaluate(survey.pooled))
                if not misses.any():
                    return None if _interpolates(survey, target, expression) else verified(survey, target, expression)
                wrong = min(wrong, misses, key=np.sum)
            if wrong.mean() > 0.05:
                return None
            # A term that is nearly always 0 shows only in the rows that went wrong.
            chosen = np.union1d(chosen, filled[wrong[filled]][:_FIT_ROWS])
        return None


def _interpolates(survey: Survey, target: int, expression: Expression) -> bool:
    """Whether fitted weights may merely pass through the few different rows that there are.

    Any six numbers that describe five people obey some sum, in however many rows, and its weights give them away.
    """
    if all(float(f"{constant:.1e}") == constant for constant in expression.constants):
        return False
    cells = survey.pool[:, sorted({target, *expression.columns})]
    return len(np.unique(cells[~np.isnan(cells).any(axis=1)], axis=0)) <= 2 * cells.shape[1]


def _sum(survey: Survey, target: int, terms: list[Expression], weights: Array, errors: Array) -> Iterator[Expression]:
    signed = [
        ("+" if weight > 0 else "-", _scaled(term, abs(weight), error))
        for term, weight, error in zip(terms, weights, errors, strict=True)
    ]
    total = _chained(signed, 0)
    yield total
    rests = survey.pooled[target] - total.evaluate(survey.pooled)
    rests = rests[~np.isnan(rests)]
    if len(rests) and (constant := _shortest(np.median(rests), 5 * rests.std() / len(rests) ** 0.5)):
        if weights[0] > 0:
            yield apply("+" if constant > 0 else "-", total, number(abs(constant)))
        else:
            yield _chained(signed, constant)


def _product(
    survey: Survey, target: int, terms: list[Expression], weights: Array, errors: Array
) -> Iterator[Expression]:
    powers = np.rint(weights)
    if np.abs(weights - powers).max() > 0.1 or np.abs(powers).max() > 3 or not powers.any():
        return
    factors = [
        ("*" if power > 0 else "/", term if abs(power) == 1 else apply("**", term, number(abs(power))))
        for term, power in zip(terms, powers, strict=True)
        if power
    ]
    product = _chained(factors, 1)
    yield product
    computed, actual = _tame(product.evaluate(survey.pooled)), _tame(survey.pooled[target])
    both = ~np.isnan(computed + actual)
    if both.sum() >= MIN_SUPPORT:
        (scale,), (error,) = least_squares(computed[both, None], actual[both])
        scaled = _scaled(product, abs(scale), error)
        yield scaled if scale > 0 else apply("-", number(0), scaled)


def _chained(steps: list[tuple[str, Expression]], start: float) -> Expression:
    """The terms joined by their signs. `start` stands before a first term that is subtracted or divided by."""
    (sign, first), *rest = steps
    result = first if sign in "+*" else apply(sign, number(start), first)
    for sign, term in rest:
        result = apply(sign, result, term)
    return result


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
