"""The one encoding that every generator shares: each column's quantile function."""

from bird.space.space import EDGE, FEW_VALUES, GAP_SCORE, Space

__all__ = ["EDGE", "FEW_VALUES", "GAP_SCORE", "Space"]
