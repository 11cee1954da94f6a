"""Monotone rational-quadratic splines (Durkan et al., 2019), which are the identity outside `BOUND`."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

BOUND = 4.0
BINS = 8
N_PARAMETERS = 3 * BINS - 1
# Raw parameters are squashed to this range, so that no bin or slope vanishes.
REACH = 3.0


class _Bin(NamedTuple):
    x: Tensor
    y: Tensor
    width: Tensor
    height: Tensor
    first_slope: Tensor
    last_slope: Tensor


def forward(x: Tensor, parameters: Tensor) -> tuple[Tensor, Tensor]:
    """The spline at `x` and the log of its slope. `parameters` has one more dimension than `x`, its first."""
    inside = x.clamp(-BOUND, BOUND)
    b = _find(inside, parameters, 0)
    slope, t = b.height / b.width, (inside - b.x) / b.width
    both = t * (1 - t)
    below = slope + (b.first_slope + b.last_slope - 2 * slope) * both
    y = b.y + b.height * (slope * t**2 + b.first_slope * both) / below
    rise = (b.last_slope * t**2 + 2 * slope * both + b.first_slope * (1 - t) ** 2) * (slope / below) ** 2
    return y + (x - inside), rise.log()


def inverse(y: Tensor, parameters: Tensor) -> Tensor:
    inside = y.clamp(-BOUND, BOUND)
    b = _find(inside, parameters, 1)
    slope, above = b.height / b.width, inside - b.y
    linear = b.height * b.first_slope - above * (b.first_slope + b.last_slope - 2 * slope)
    square, constant = b.height * slope - linear, slope * above
    t = 2 * constant / (linear + (linear**2 + 4 * square * constant).clamp(min=0).sqrt())
    return b.x + t * b.width + (y - inside)


def _find(at: Tensor, parameters: Tensor, axis: int) -> _Bin:
    """The bin that holds each value, along the spline's input (axis 0) or its output (axis 1)."""
    widths, heights, slopes = (REACH * functional.softsign(parameters / REACH)).exp().split([BINS, BINS, BINS - 1])
    sizes = [2 * BOUND / part.sum(0) * part for part in (widths, heights)]
    running = torch.ones(BINS, BINS, dtype=at.dtype).tril(-1)
    starts = [torch.tensordot(running, part, 1) - BOUND for part in sizes]
    index = (at >= starts[axis][1:]).sum(0, keepdim=True)
    slopes = functional.pad(slopes, (0, 0) * at.dim() + (1, 1), value=1)
    return _Bin(*(part.gather(0, index)[0] for part in (*starts, *sizes, slopes[:-1], slopes[1:])))
