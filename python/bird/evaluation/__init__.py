"""How faithful, useful and safe a synthetic table is. `bird.evaluation.metrics` has the figures one by one."""

from bird.evaluation.report import Report
from bird.evaluation.scoring import evaluate

__all__ = ["Report", "evaluate"]
