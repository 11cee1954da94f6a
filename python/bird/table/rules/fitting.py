"""A table's rules: those that the user declares, checked against the real rows, and then those that are found."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from bird.encoded import Array
from bird.table.encoder import Encoder
from bird.table.rules import declared
from bird.table.rules.base import Rule
from bird.table.rules.building import Builder, check_real_rows
from bird.table.rules.finding import arithmetic, bands, calendar, clocks, gaps, lookups, offsets, orders, pairs, totals
from bird.table.rules.finding.survey import MIN_SUPPORT, Survey
from bird.table.rules.rows import RuleRows


def declarations(rules: Any) -> list[declared.Declaration]:
    """The `rules` argument as a list: None finds rules, False does not, and others are declarations or their text."""
    if rules is None or isinstance(rules, bool):
        return [declared.Off()] if rules is False else []
    result = []
    for rule in rules if isinstance(rules, Iterable) and not isinstance(rules, str) else [rules]:
        try:
            rule = declared.parse(rule) if isinstance(rule, str) else rule
        except ValueError as error:
            raise ValueError(f"rule {rule[:200]!r}: {error}") from None
        if not isinstance(rule, declared.Declaration) and not callable(rule):
            raise ValueError(f"rules holds {rule!r}; give the classes of bird.rules, or their text")
        result.append(rule if isinstance(rule, declared.Declaration) else declared.Predicate(rule))
    return result


def fit_rules(
    encoder: Encoder,
    rows: RuleRows,
    people: Array | None,
    wanted: list[declared.Declaration],
    min_count: int,
    seed: int,
) -> list[Rule]:
    if wanted == [declared.Off()]:
        return []
    survey = Survey(rows, people, min_count, seed)
    for declaration in wanted:
        try:
            for rule in Builder(encoder, survey).build(declaration):
                # Rare combinations are left out of a learned list, and their rows are not at fault.
                if not isinstance(declaration, declared.Combinations) or declaration.allowed is not None:
                    check_real_rows(rule.holds(rows))
                rule.declared = True
                survey.add(rule)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"rule {declared.describe(declaration)!r:.200}: {error}") from None
    if declared.Off() not in wanted:
        searches = (calendar, arithmetic, totals, clocks, bands, lookups, gaps, orders, pairs)
        for search in searches if len(rows) >= MIN_SUPPORT else (orders,):
            search.find(survey)
    offsets.find(survey)
    return survey.rules
