"""From users' tables to a report."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from bird import threads
from bird.evaluation import fidelity, privacy, usefulness
from bird.evaluation.metrics.aligned import column_of
from bird.evaluation.report import Report
from bird.evaluation.study import Study
from bird.evaluation.tables import Tables, prepare
from bird.seeds import seed_of


@threads.limited(None)
def evaluate(
    real: Any,
    synthetic: Any,
    *,
    holdout: Any = None,
    target: Hashable | None = None,
    event: Hashable | None = None,
    model: Any = None,
    columns: Mapping[Any, str] | None = None,
    min_count: int = 5,
    random_state: Any = 0,
    note: str | None = None,
) -> Report:
    """Score any generator's rows for fidelity, utility and privacy.

    `real` is what the generator was trained on, and `holdout` real rows that it never saw. Utility predicts `target`,
    which is a survival time if `event` names the column that tells events from censoring. A fitted `model` adds its
    history to the report, and lends its column types and a stricter `min_count`. `columns` overrides detected types,
    as in `Synthesizer`. Nothing that fewer than `min_count` people share is shown. `note` heads the report.
    """
    if event is not None and target is None:
        raise ValueError(f"event is {event!r}, but there is no target; name the column of survival times")
    if model is not None:
        if not hasattr(model, "history_"):
            raise ValueError("model has no history_; pass a fitted Synthesizer, or leave it out")
        columns = {**(getattr(model, "columns", None) or {}), **(columns or {})}
        min_count = max(min_count, getattr(model, "min_count", min_count))
    tables = prepare(real, synthetic, holdout, columns, min_count)
    study = Study(tables, seed_of(random_state))
    if tables.holdout is None:
        study.note("Without unseen rows, real rows' scores compare one half of the real table with the other.")
    if tables.left_out:
        study.note(f"Keys and identifiers are neither compared nor shown: {', '.join(map(repr, tables.left_out))}.")
    if target is not None:
        usefulness.measure(study, _compared(tables, target), None if event is None else _compared(tables, event))
    fidelity.measure(study)
    privacy.measure(study)
    return Report(study.finish(), history=None if model is None else model.history_, note=note)


def _compared(tables: Tables, name: Hashable) -> Hashable:
    if str(name) in map(str, tables.left_out):
        raise ValueError(f"column {name!r} is a key or an identifier; name another, or give its type in columns")
    return column_of(tables.real, name, "the real table").name
