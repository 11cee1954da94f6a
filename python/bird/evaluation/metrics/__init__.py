"""Each metric on its own, for pandas or Polars frames, Arrow tables and 2-D arrays.

These use every row and column that they are given. A numeric or datetime dtype makes a column a number, and any
other makes it a category.
"""

from bird.evaluation.metrics.closeness import Closeness, closer, copies
from bird.evaluation.metrics.detectors import detection, forest_accuracy
from bird.evaluation.metrics.geometry import mmd2, precision_recall, precision_recall_by_class
from bird.evaluation.metrics.marginals import column_shapes, ikl, jsd
from bird.evaluation.metrics.pairs import associations, column_pairs, quality_score
from bird.evaluation.metrics.prediction import utility
from bird.evaluation.metrics.survival import c_index, survival_utility

__all__ = [
    "Closeness",
    "associations",
    "c_index",
    "closer",
    "column_pairs",
    "column_shapes",
    "copies",
    "detection",
    "forest_accuracy",
    "ikl",
    "jsd",
    "mmd2",
    "precision_recall",
    "precision_recall_by_class",
    "quality_score",
    "survival_utility",
    "utility",
]
