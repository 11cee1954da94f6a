"""The report's figures of utility, and of each class of the target."""

from __future__ import annotations

import math
from collections.abc import Hashable

import numpy as np
import pandas as pd

from bird.evaluation import metrics
from bird.evaluation.findings import ClassScore, Figure
from bird.evaluation.metrics.aligned import draw, level_counts
from bird.evaluation.metrics.prediction import MAX_CLASSES, has_classes
from bird.evaluation.study import Study

MODEL_ROWS = 20_000
SURVIVAL_ROWS = 5000
CLASS_ROWS = 1500


def measure(study: Study, target: Hashable, event: Hashable | None) -> None:
    tables, findings = study.tables, study.findings
    findings.target = str(target)
    real, test = tables.real, tables.holdout
    if test is None:
        study.note(
            "Utility is tested on a quarter of the real rows. The generator may have seen them, which flatters it."
        )
        shuffled = draw(real, len(real), study.seed, "utility")
        test, real = shuffled.iloc[: math.ceil(len(real) / 4)], shuffled.iloc[math.ceil(len(real) / 4) :]
    test, *trains = study.limit(MODEL_ROWS if event is None else SURVIVAL_ROWS, "utility", test, tables.synthetic, real)
    noise = 0.5 / math.sqrt(len(test))  # that of a share, which these scores resemble
    if event is not None:
        made, own = (metrics.survival_utility(rows, test, target, event) for rows in trains)
        findings.figures["c_index"] = Figure(made, own, noise)
        return
    classify = has_classes(tables.real[target])
    made, own = (metrics.utility(rows, test, target, classify=classify, random_state=study.seed) for rows in trains)
    findings.figures["auc" if classify else "r2"] = Figure(made, own, noise)
    if classify:
        findings.classes = _classes(study, target)


def _classes(study: Study, target: Hashable) -> list[ClassScore]:
    tables = study.tables
    frames = [frame.copy(deep=False) for frame in (tables.real, tables.synthetic, *study.real_pair)]
    labels = tables.as_labels(target, *frames)
    counts = level_counts(labels[0])[:-1]
    shown = [i for i in np.argsort(-counts, kind="stable")[:MAX_CLASSES] if counts[i] >= tables.min_count]
    for frame, column in zip(frames, labels, strict=True):
        frame[target] = column.cat.set_categories(column.dtype.categories[shown])
    study.record_limit(CLASS_ROWS, "each class", *frames)

    def by_class(real: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
        return metrics.precision_recall_by_class(real, other, target, max_rows=CLASS_ROWS, random_state=study.seed)

    found = by_class(*frames[:2]).assign(real_f1=by_class(*frames[2:])["f1"])
    return [ClassScore(*row) for row in found.itertuples()]
