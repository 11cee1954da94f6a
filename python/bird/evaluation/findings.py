"""What an evaluation found: plain numbers and labels, with nothing of a single row."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bird.encoded import Array


class Metric(NamedTuple):
    section: str
    title: str
    meaning: str
    format: str = ".3f"

    def show(self, value: float) -> str:
        return "n/a" if math.isnan(value) else format(value, self.format)


METRICS = {
    "detection": Metric(
        "fidelity", "Detection, boosted trees", "AUC of telling synthetic rows from real ones; 0.5 is a guess"
    ),
    "forest_accuracy": Metric("fidelity", "Detection, random forest", "Accuracy at the same task; 0.5 is a guess"),
    "column_shapes": Metric("fidelity", "Column shapes", "Agreement of single columns; 1 is identical"),
    "column_pairs": Metric("fidelity", "Column pairs", "Agreement of pairs of columns; 1 is identical"),
    "precision": Metric("fidelity", "Precision", "How far synthetic rows lie among real ones; higher is better"),
    "recall": Metric("fidelity", "Recall", "How far real rows lie among synthetic ones; higher is better"),
    "f1": Metric("fidelity", "F1", "The harmonic mean of precision and recall"),
    "mmd2": Metric("fidelity", "MMD squared", "Kernel distance between the tables; about 0 is best", "z.5f"),
    "jsd": Metric("fidelity", "JSD", "Smoothed Jensen-Shannon distance of columns; 0 is best", ".4f"),
    "ikl": Metric("fidelity", "IKL", "Inverse Kullback-Leibler divergence of columns; 1 is best"),
    "auc": Metric("utility", "Classification AUC", "Boosted trees trained on each table, tested on real rows"),
    "r2": Metric("utility", "Regression R squared", "Boosted trees trained on each table, tested on real rows"),
    "c_index": Metric("utility", "Survival C-index", "A Cox model trained on each table, tested on real rows"),
    "copies": Metric("privacy", "Exact copies", "Rows equal to a training row, apart from keys and identifiers", ".2%"),
    "near_copies": Metric(
        "privacy", "Near copies", "Rows as near to a training row as the nearest 1% of real ones", ".2%"
    ),
    "closer": Metric(
        "privacy", "Nearer to training", "Rows nearer to the training rows than to as many unseen ones", ".1%"
    ),
    "attack_auc": Metric(
        "privacy", "Membership attack AUC", "Guessing who was in training by distance; 0.5 is a guess"
    ),
    "attack_tpr": Metric(
        "privacy", "Attack hits at 1% false alarms", "Training rows that this attack picks out", ".1%"
    ),
    "reused_identifiers": Metric(
        "privacy",
        "Reused identifiers",
        "Real values in the worst such column, beside what made-up ones hit by chance",
        ".1%",
    ),
}


def known(value: float | None) -> float | None:
    """A JSON number, or None for one that cannot be had."""
    return None if value is None or not math.isfinite(value) else float(value)


@dataclass(frozen=True)
class Figure:
    """A metric of the synthetic rows, beside what real rows score in their place. NaN cannot be had."""

    value: float = math.nan
    real: float = math.nan
    noise: float = 0.0  # roughly, the standard error of their difference

    @classmethod
    def of_shares(cls, value: float, real: float, n_values: int, n_real: int) -> Figure:
        rate = (real * n_real + 1) / (n_real + 2)  # a count of zero is not yet a rate of zero
        return cls(value, real, math.sqrt(rate * (1 - rate) * (1 / n_values + 1 / n_real)))

    @property
    def excess(self) -> float:
        """How far the value lies above the real rows', beyond what chance explains."""
        return self.value - self.real - 3 * self.noise


@dataclass(frozen=True)
class ColumnScore:
    name: str
    kind: str
    shape: float
    real_shape: float
    real_gaps: float
    synthetic_gaps: float
    lost_labels: list[str]

    @property
    def loss(self) -> float:
        shortfall = max(self.real_shape - self.shape, 0)
        return shortfall + abs(self.real_gaps - self.synthetic_gaps) + 0.1 * bool(self.lost_labels)


@dataclass(frozen=True)
class PairScore:
    first: str
    second: str
    real: float
    synthetic: float


@dataclass(frozen=True)
class ClassScore:
    label: str
    real_share: float
    synthetic_share: float
    precision: float
    recall: float
    f1: float
    real_f1: float


@dataclass(frozen=True)
class Verdict:
    grade: Literal["good", "fair", "poor", "unknown"]
    headline: str
    detail: str


@dataclass(frozen=True)
class Distribution:
    """Shares of rows: for bars, one for each label; for a histogram, one between each two."""

    labels: list[str]
    real: Array
    synthetic: Array

    @property
    def is_histogram(self) -> bool:
        return len(self.labels) > len(self.real)


@dataclass
class Pictures:
    """What the plots are drawn from. Pairs hold the real table's aggregate, then the synthetic one's."""

    distributions: dict[str, Distribution | None] = field(default_factory=dict)
    associated: list[str] = field(default_factory=list)
    associations: list[Array] = field(default_factory=list)
    densities: list[Array] = field(default_factory=list)
    distances: Array | None = None
    distance_curves: list[Array] = field(default_factory=list)


@dataclass
class Findings:
    rows: dict[str, int]
    min_count: int
    target: str | None = None
    figures: dict[str, Figure] = field(default_factory=dict)
    columns: list[ColumnScore] = field(default_factory=list)  # the worst first
    pairs: list[PairScore] = field(default_factory=list)  # likewise
    classes: list[ClassScore] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    pictures: Pictures = field(default_factory=Pictures)
