"""All that a model knows of a user's table: its kind, its columns' types and its rules."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bird.encoded import Array, Field, State, checking_state
from bird.seeds import stream
from bird.table import conditions, frames, stored
from bird.table.completion import Completion
from bird.table.conditions import Where
from bird.table.encoder import Encoder, by_column
from bird.table.rules.base import Derivation, Rule
from bird.table.rules.building import check_real_rows
from bird.table.rules.checks import Named
from bird.table.rules.declared import Predicate
from bird.table.rules.fitting import declarations, fit_rules
from bird.table.rules.rows import RuleRows
from bird.table.rules.ruleset import RuleSet


class Schema:
    """Turns a table into the matrix that generators model, and their matrices into rows that obey its rules."""

    def __init__(
        self, encoder: Encoder, kind: State, rules: list[Rule], never_empty: list[int], predicates: list[Predicate]
    ) -> None:
        self.encoder, self.kind, self.never_empty, self.predicates = encoder, kind, never_empty, predicates
        self.rules = RuleSet(encoder.columns, rules)

    @classmethod
    def fit(
        cls,
        table: Any,
        *,
        columns: Mapping[Any, str] | None = None,
        rules: Any = None,
        min_count: int = 5,
        seed: int = 0,
    ) -> tuple[Schema, Array, Array | None]:
        """The schema of a table, the table's matrix and, if rows repeat a person, each row's person."""
        wanted = declarations(rules)
        frame, kind = frames.to_pandas(table)
        encoder, matrix, people = Encoder.fit(frame, columns=columns, min_count=min_count, seed=seed)
        predicates = [declaration for declaration in wanted if isinstance(declaration, Predicate)]
        for predicate in predicates:
            holds = _run(predicate, frame)
            try:
                check_real_rows(holds)
            except ValueError as error:
                raise ValueError(f"rule {str(predicate)!r}: {error}") from None
        rows = RuleRows.of(encoder.columns, matrix)
        found = fit_rules(encoder, rows, people, wanted, min_count, seed)
        gapped = np.asarray(np.isnan(matrix).any(axis=0))
        never_empty = [i for i, c in enumerate(encoder.columns) if c.kind != "empty" and not gapped[c.span][:1].any()]
        schema = cls(encoder, kind, found, never_empty, predicates)
        return schema, schema.rules.reduce(rows) if schema.rules.derived else matrix, people

    @property
    def fields(self) -> list[Field]:
        """The fields that generators model. Those that rules derive are left out."""
        return self.rules.fields

    def condition(self, where: Any) -> Where:
        """A condition, from a dict of values, lists and ranges, or from texts such as `age>=30`."""
        return conditions.condition(self.encoder, self.rules, self.never_empty, where)

    def accept(self, matrix: Array, condition: Where | None = None, *, seed: int | None = None) -> Array:
        """Which generated rows obey the rules and meet the condition.

        With a `seed`, a few more are dropped at random, so that the rules do not shift the shares of gaps.
        """
        if not self.rules.rules and condition is None:
            return np.ones(len(matrix), bool)
        rows = self.rules.expand(matrix)
        passes = self.rules.accept(rows)
        if seed is not None and not passes.all():
            passes = self.rules.evened(matrix, rows, passes, stream(seed, "gaps"))
        return self._allows(rows, passes if condition is None else passes & condition.mask(rows))

    def _allows(self, rows: RuleRows, passes: Array | None = None) -> Array:
        """The rows that obey the predicates, among those that pass: by default, those that obey the other rules."""
        passes = self.rules.accept(rows) if passes is None else passes
        if self.predicates and passes.any():
            frame = self.encoder.decode_blocks(rows.take(passes).blocks, seed=0)
            passes[passes] = np.all([_run(predicate, frame) for predicate in self.predicates], axis=0)
        return passes

    def decode(self, matrix: Array, *, seed: int, first_row: int = 0) -> pd.DataFrame:
        """The frame of generated rows. Made-up values depend only on `seed` and the row's number."""
        return self.encoder.decode_blocks(self.rules.expand(by_column(matrix)).blocks, seed=seed, first_row=first_row)

    def deliver(self, frame: pd.DataFrame) -> Any:
        """A decoded frame as the kind of table that was fitted."""
        return frames.from_pandas(frame, self.kind)

    def completion(self, table: Any) -> Completion:
        """The task of filling a table's empty cells and absent columns."""
        return Completion(table, self.kind, self.encoder, self.rules, self._allows)

    def describe(self) -> dict[str, list[dict[str, Any]]]:
        """The columns, as `Encoder.describe` gives them, and the rules."""
        close = [set(offset.columns) for offset in self.rules.offsets.values()]
        rules = [
            {
                "rule": rule.text,
                "kind": rule.kind,
                "columns": [self.encoder.columns[column].label for column in dict.fromkeys(rule.columns)],
                "declared": rule.declared,
                "enforced": "construction"
                if isinstance(rule, Derivation) or set(rule.columns) in close
                else "redrawing",
            }
            for rule in self.rules.rules
            if rule.kind != "offset"
        ]
        return {"columns": self.encoder.describe(), "rules": rules}

    def state(self) -> State:
        """Plain JSON values. Of a predicate, they hold only the name."""
        rules = stored.dump(self.rules.rules)
        return {"encoder": self.encoder.state(), "kind": self.kind, "rules": rules, "never_empty": self.never_empty}

    @classmethod
    def restore(cls, state: State, rules: Any = None) -> Schema:
        """`rules` must hold the predicates that the schema was fitted with; other declarations in it are ignored."""
        given = [declaration for declaration in declarations(rules) if isinstance(declaration, Predicate)]
        try:
            with checking_state():
                encoder = Encoder.restore(state["encoder"])
                found, never_empty = (
                    stored.load(state["rules"], list[Rule]),
                    stored.load(state["never_empty"], list[int]),
                )
                schema = cls(encoder, state["kind"], found, never_empty, [])
                # What the types cannot show fails here, and not in mid-run.
                trial = np.zeros((1, len(schema.fields)))
                schema.accept(trial)
                schema.decode(trial, seed=0)
        except ValueError as error:
            raise ValueError(f"the model's schema is damaged ({error!s:.200}); fit it again") from error
        names = [rule.text for rule in found if isinstance(rule, Named)]
        for name in names:
            if names.count(name) > [str(predicate) for predicate in given].count(name):
                raise ValueError(
                    f"the model was fitted with the Python rule {name!r}, which a file cannot hold; "
                    "load it in Python, and pass that Predicate again in `rules`"
                )
        schema.predicates = [predicate for predicate in given if str(predicate) in names]
        return schema


def _run(predicate: Predicate, frame: pd.DataFrame) -> Array:
    """A predicate's verdicts. Where it gives a gap, as a comparison with one can, the row passes."""
    verdicts = predicate.function(frame.copy())
    if np.shape(verdicts) != (len(frame),):
        raise ValueError(f"rule {str(predicate)!r} must take a frame, and return True or False for each of its rows")
    return pd.array(verdicts, dtype="boolean").to_numpy(bool, na_value=True)
