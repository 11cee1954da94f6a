"""The one encoding that every generator shares: each column's quantile function."""

from bird.space.space import EDGE, GAP_SCORE, Space

__all__ = ["EDGE", "GAP_SCORE", "Space"]
