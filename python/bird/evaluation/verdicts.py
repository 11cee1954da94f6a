"""The figures in plain words. The thresholds are rules of thumb, and docs/evaluation.md lists them."""

from __future__ import annotations

import math

from bird.evaluation.findings import METRICS, Figure, Findings, Verdict

# The excesses over real rows from which a figure makes privacy fair, and poor.
PRIVACY_LIMITS = {
    "copies": (0.002, 0.05),
    "near_copies": (0.01, 0.1),
    "closer": (0.02, 0.1),
    "attack_auc": (0.02, 0.1),
    "attack_tpr": (0.01, 0.1),
}
CHANCE = {"auc": 0.5, "r2": 0.0, "c_index": 0.5}


def judge(findings: Findings) -> dict[str, Verdict]:
    return {"fidelity": _fidelity(findings), "utility": _utility(findings), "privacy": _privacy(findings)}


def _fidelity(findings: Findings) -> Verdict:
    detection = findings.figures["detection"].value
    emptied = [column for column in findings.columns if column.synthetic_gaps == 1 and column.real_gaps < 0.9]
    lacking = [column for column in findings.columns if column.lost_labels]
    if emptied:
        return Verdict("poor", "A column is lost", f"{emptied[0].name!r} is empty in the synthetic table.")
    detail = "There are too few rows to train a classifier on."
    if not math.isnan(detection):
        detail = f"A classifier that looks for synthetic rows reaches an AUC of {detection:.2f}, where 0.50 is a guess."
    if lacking:
        detail += f" {lacking[0].name!r} never takes the value {lacking[0].lost_labels[0]!r}."
    if any(column.name == findings.target for column in lacking):
        return Verdict("poor", "A class of the target is lost", detail)
    if detection > 0.8:
        return Verdict("poor", "Easy to tell from real rows", detail)
    if lacking:
        return Verdict("fair", "Some labels are lost", detail)
    if math.isnan(detection):
        return Verdict("unknown", "Too few rows to judge", detail)
    if detection > 0.65:
        return Verdict("fair", "Like the real rows, with flaws that show", detail)
    return Verdict("good", "Hard to tell from real rows", detail)


def _utility(findings: Findings) -> Verdict:
    key = next((key for key in CHANCE if key in findings.figures), None)
    if key is None:
        return Verdict("unknown", "Not measured", "Name a target column to see how well the rows train a model.")
    figure = findings.figures[key]
    if math.isnan(figure.value + figure.real):
        return Verdict("unknown", "Not measured", f"{findings.target!r} varies too little in the test rows.")
    detail = (
        f"A model of {findings.target!r} scores {figure.value:.3f} on real rows when trained on synthetic ones,"
        f" and {figure.real:.3f} when trained on real ones."
    )
    skill, loss = figure.real - CHANCE[key], figure.real - figure.value - 2 * figure.noise
    if skill < 0.05:
        return Verdict("unknown", "Even real rows hardly predict the target", detail)
    if skill < 3 * figure.noise:
        return Verdict("unknown", "Too few test rows to judge", detail)
    if loss <= max(0.1 * skill, 0.02):
        return Verdict("good", "Trains a model about as well as real rows", detail)
    if loss <= max(0.3 * skill, 0.05):
        return Verdict("fair", "Trains a somewhat weaker model", detail)
    return Verdict("poor", "Trains a much weaker model", detail)


def _privacy(findings: Findings) -> Verdict:
    figures = findings.figures
    reused = figures.get("reused_identifiers", Figure())
    matches = f"In one column {reused.value:.0%} of the values are real, where chance explains {reused.real:.0%}."
    if reused.excess > 0.25:
        return Verdict("poor", "Holds real identifiers", matches)
    for level, headline in ((1, "Gives training rows away"), (0, "Sits closer to the training rows than it should")):
        for key, limits in PRIVACY_LIMITS.items():
            if figures[key].excess > limits[level]:
                figure, metric = figures[key], METRICS[key]
                detail = f"{metric.title}: {metric.show(figure.value)}, against {metric.show(figure.real)}"
                return Verdict("poor" if level else "fair", headline, f"{detail} for real rows.")
    if reused.excess > 0.02:
        return Verdict("fair", "Some identifiers match real ones", matches)
    if min(findings.rows.values()) < 50:
        return Verdict(
            "unknown", "Too few rows to judge", "With under 50 rows, chance can hide a good deal of copying."
        )
    if "holdout" not in findings.rows:
        detail = "Exact and near copies are no commoner than among real rows. The stronger tests need unseen rows."
        return Verdict("unknown", "No sign of copying, but only partly tested", detail)
    detail = (
        "The rows sit about as near to unseen real rows as to the training rows. This is evidence, not a guarantee."
    )
    return Verdict("good", "No sign of copying", detail)
