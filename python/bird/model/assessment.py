"""A report on a way of fitting, made without touching the delivered model."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from bird.evaluation import Report, evaluate
from bird.model.settings import Settings
from bird.model.training import fit_model
from bird.seeds import derive, stream
from bird.table.encoder import Encoder
from bird.table.sampling import Subsample

UNSEEN_SHARE = 0.25
MAX_ROWS = 100_000
NOTE = (
    "These figures score a second fit, with the same settings, that left a quarter of the real rows out. "
    "The delivered rows come from a fit on all of them."
)


def assess(real: Subsample, settings: Settings, seed: int, target: Any, report: Callable[[str, float], None]) -> Report:
    """Fit again without some of the people, and score that fit's rows against them."""
    rng, rows = stream(seed, "report"), real.rows
    if real.n_rows > len(rows):  # undo the subsample's favour for rare classes
        rows = rows[rng.random(len(rows)) * real.weights.max() < real.weights]
    _, _, people = Encoder.fit(rows, columns=settings.columns, min_count=settings.min_count, seed=0)
    people = np.arange(len(rows)) if people is None else np.unique(people, return_inverse=True)[1]
    is_unseen = rng.permutation(people.max() + 1)[people] < UNSEEN_SHARE * (people.max() + 1)
    seen = rows[~is_unseen].reset_index(drop=True)
    model = fit_model(seen, settings, derive(seed, "report"), report=report)
    made = pd.concat(model.pages(model.drawing(min(len(seen), MAX_ROWS), None, None, derive(seed, "report"))))
    options = {"target": target, "min_count": settings.min_count, "note": NOTE}
    return evaluate(seen, made, holdout=rows[is_unseen], model=model, **options)
