"""The report's figures of privacy."""

from __future__ import annotations

import math

from bird.evaluation import aggregates, metrics
from bird.evaluation.findings import Figure
from bird.evaluation.metrics.closeness import FALSE_POSITIVE_RATE
from bird.evaluation.study import Study

ASKING_ROWS = 3000


def measure(study: Study) -> None:
    tables, figures, pictures = study.tables, study.findings.figures, study.findings.pictures
    real, synthetic, holdout = tables.real, tables.synthetic, tables.holdout
    sizes = len(synthetic), len(real if holdout is None else holdout)
    n_made, n_fresh = (min(size, ASKING_ROWS) for size in sizes)
    figures["copies"] = Figure.of_shares(metrics.copies(real, synthetic), metrics.copies(real, holdout), *sizes)

    study.record_limit(ASKING_ROWS, "nearest neighbours, which are sought in whole tables", real, synthetic)
    closeness = metrics.Closeness(real, synthetic, holdout, max_rows=ASKING_ROWS, random_state=study.seed)
    figures["near_copies"] = Figure.of_shares(*closeness.near_copies(), n_made, n_fresh)
    curves = aggregates.distance_curves(closeness.real_to_real, closeness.synthetic_to_real)
    pictures.distances, pictures.distance_curves = curves

    if holdout is None:
        study.note("Without unseen rows, the share nearer to training and the membership attack cannot be had.")
        figures.update(closer=Figure(), attack_auc=Figure(), attack_tpr=Figure())
    else:
        # Fresh real rows score chance on these three, by symmetry.
        n_members = min(len(real), ASKING_ROWS)
        auc, hits = closeness.attack()
        figures["closer"] = Figure(closeness.closer(), 0.5, math.sqrt(1 / n_made + 1 / min(len(real), sizes[1])) / 2)
        figures["attack_auc"] = Figure(auc, 0.5, math.sqrt((1 / n_members + 1 / n_fresh) / 12))
        figures["attack_tpr"] = Figure.of_shares(hits, FALSE_POSITIVE_RATE, n_members, n_fresh)
    if tables.reused:
        figures["reused_identifiers"] = max(tables.reused.values(), key=lambda figure: figure.excess)
