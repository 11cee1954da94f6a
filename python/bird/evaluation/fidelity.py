"""The report's figures of fidelity."""

from __future__ import annotations

import math
from collections.abc import Hashable

import numpy as np
import pandas as pd

from bird import seeds
from bird.evaluation import aggregates, metrics
from bird.evaluation.findings import ColumnScore, Figure, PairScore
from bird.evaluation.metrics import detectors, geometry
from bird.evaluation.metrics.aligned import level_counts
from bird.evaluation.metrics.pairs import mean_over_pairs
from bird.evaluation.study import Study

COLUMN_ROWS = 50_000
DETECTION_ROWS = 20_000
FOREST_ROWS = 2000
FOREST_TREES = 30
CLOUD_ROWS = 3000
MAP_ROWS = 10_000
PAIR_COLUMNS = 200
N_WORST_PAIRS = 10
EXPECTED_TO_APPEAR = 10  # chance alone loses a label with this many expected rows once in 22,000 times


def measure(study: Study) -> None:
    _detection(study)
    _columns(study)
    _pairs(study)
    _clouds(study)
    mapped = study.limit(MAP_ROWS, "the map", study.tables.real, study.tables.synthetic)
    study.findings.pictures.densities = aggregates.densities(study.tables, *mapped)


def _detection(study: Study) -> None:
    tables, figures = study.tables, study.findings.figures

    def detect(real: pd.DataFrame, other: pd.DataFrame) -> tuple[float, float]:
        if min(len(real), len(other)) < detectors.MIN_ROWS:
            study.note(f"Detection needs {detectors.MIN_ROWS} rows on each side, so some of its figures cannot be had.")
            return math.nan, math.nan
        many = study.limit(DETECTION_ROWS, "boosted detection", real, other)
        few = study.limit(FOREST_ROWS, "the forest", real, other)
        return (
            metrics.detection(*many, random_state=study.seed),
            metrics.forest_accuracy(*few, n_trees=FOREST_TREES, random_state=study.seed),
        )

    unseen = tables.real if tables.holdout is None else tables.holdout
    figures["detection"], figures["forest_accuracy"] = map(
        Figure, detect(unseen, tables.synthetic), detect(*study.real_pair)
    )


def _columns(study: Study) -> None:
    tables, findings = study.tables, study.findings
    both = study.limit_both(COLUMN_ROWS, "columns and pairs")
    shapes, real_shapes = (metrics.column_shapes(*pair) for pair in both)
    findings.figures["column_shapes"] = Figure(shapes.mean(), real_shapes.mean())
    findings.figures["jsd"] = Figure(*(metrics.jsd(*pair) for pair in both))
    findings.figures["ikl"] = Figure(*(metrics.ikl(*pair) for pair in both))
    for name, kind in tables.kinds.items():
        gaps = [float(frame[name].isna().mean()) for frame in (tables.real, tables.synthetic)]
        lost = _lost_labels(study, name)
        findings.columns.append(ColumnScore(str(name), kind, shapes[name], real_shapes[name], gaps[0], gaps[1], lost))
        findings.pictures.distributions[str(name)] = aggregates.distribution(tables, name)
    findings.columns.sort(key=lambda column: (-column.loss, column.shape))


def _lost_labels(study: Study, name: Hashable) -> list[str]:
    tables = study.tables
    if not tables.is_discrete(name):
        return []
    real, synthetic = tables.as_labels(name, tables.real, tables.synthetic)
    expected = level_counts(real) * len(synthetic) / len(real)
    lost = (expected >= EXPECTED_TO_APPEAR) & (level_counts(synthetic) == 0)
    return real.dtype.categories[:-1][lost[:-1]].tolist()


def _pairs(study: Study) -> None:
    findings, names = study.findings, study.tables.real.columns
    if len(names) > PAIR_COLUMNS:
        study.note(f"Pairs are taken among {PAIR_COLUMNS} of the columns, drawn at random.")
        names = names[np.sort(seeds.stream(study.seed, "pairs").choice(len(names), PAIR_COLUMNS, replace=False))]
    both = [[frame.loc[:, names] for frame in pair] for pair in study.limit_both(COLUMN_ROWS, "columns and pairs")]
    findings.figures["column_pairs"] = Figure(*(mean_over_pairs(metrics.column_pairs(*pair)) for pair in both))
    real, synthetic = (metrics.associations(frame).to_numpy() for frame in both[0])
    findings.pictures.associated, findings.pictures.associations = [str(name) for name in names], [real, synthetic]
    firsts, seconds = np.triu_indices(len(names), 1)
    worst = np.argsort(-np.abs(real - synthetic)[firsts, seconds], kind="stable")[:N_WORST_PAIRS]
    findings.pairs = [
        PairScore(str(names[i]), str(names[j]), real[i, j], synthetic[i, j])
        for i, j in zip(firsts[worst], seconds[worst], strict=True)
    ]


def _clouds(study: Study) -> None:
    # Precision and recall depend on the number of rows, so all four sets have the same.
    sizes = [len(frame) for frame in (study.tables.synthetic, *study.real_pair)]
    scores = [[math.nan] * 4] * 2
    if min(sizes) >= geometry.MIN_ROWS:
        both = study.limit_both(min(CLOUD_ROWS, *sizes), "MMD, precision and recall")
        found = [metrics.precision_recall(*pair) for pair in both]
        scores = [[*result, result.f1, metrics.mmd2(*pair)] for result, pair in zip(found, both, strict=True)]
    study.findings.figures.update(zip(("precision", "recall", "f1", "mmd2"), map(Figure, *scores), strict=True))
