"""Aggregates as SVG path data. Curves fill a box of 100 by 100, and grids have cells of 1 by 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bird.encoded import Array

N_SHADES = 12


class Layer(NamedTuple):
    """The cells of a grid that share a sign and a shade, as strokes one cell wide."""

    negative: bool
    opacity: float
    path: str


class Chart(NamedTuple):
    low: float
    high: float
    paths: list[str]


def steps(shares: Array, top: float) -> str:
    """The outline of a histogram."""
    ends = np.linspace(0, 100, len(shares) + 1)[1:]
    return (
        "M0 100"
        + "".join(f"V{100 - 96 * share / top:.1f}H{x:.1f}" for share, x in zip(shares, ends, strict=True))
        + "V100"
    )


def lines(series: Sequence[Sequence[float]], low: float | None = None, high: float | None = None) -> Chart:
    """Curves on shared axes, with a value at each step from the left. Values that are not finite are skipped."""
    curves = [np.array(values, dtype=float) for values in series]
    finite = np.concatenate([[], *(curve[np.isfinite(curve)] for curve in curves)])
    if low is None:
        low = finite.min() if len(finite) else 0.0
    if high is None:
        high = finite.max() if len(finite) else 1.0
    last = max([2, *map(len, curves)]) - 1

    def path(curve: Array) -> str:
        heights = (curve - low) / (high - low) if high > low else curve * 0 + 0.5
        points = [f"{100 * i / last:.1f} {100 - 100 * y:.1f}" for i, y in enumerate(heights) if np.isfinite(y)]
        return f"M{'L'.join(points)}h0" if points else ""  # h0 makes a lone point a dot

    return Chart(low, high, list(map(path, curves)))


def layers(grid: Array, top: float = 1.0, power: float = 1.0) -> list[Layer]:
    """Shades of (|value| / top) ** power."""
    shades = (np.sign(grid) * np.round(np.minimum(np.abs(grid) / top, 1) ** power * N_SHADES)).astype(int)
    return [
        Layer(
            shade < 0, round(abs(shade) / N_SHADES, 2), "".join(f"M{x} {y}h1" for y, x in np.argwhere(shades == shade))
        )
        for shade in np.unique(shades[shades != 0]).tolist()
    ]
