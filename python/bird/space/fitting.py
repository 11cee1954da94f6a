"""Fit a `Space` to the encoded rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bird.encoded import Array, Field, State
from bird.space.quantiles import merge, number_knots
from bird.space.seriation import order_levels
from bird.space.space import Space

CONTEXT_COLUMNS = 128
CONTEXT_ROWS = 50_000


def fit_space(rows: Array, fields: Sequence[Field], people: Array | None = None, min_count: int = 5) -> Space:
    axes = [_axis(rows[:, j], field, people, min_count) for j, field in enumerate(fields)]
    to_order = [j for j, field in enumerate(fields) if field.n_levels > 2]
    if to_order:
        some = rows[:: 1 + len(rows) // CONTEXT_ROWS]
        unordered = Space(axes)
        context, owners = unordered.embed(some)[:, :CONTEXT_COLUMNS], unordered.embedded_fields[:CONTEXT_COLUMNS]
        context = context - context.mean(axis=0)
        for j in to_order:
            present = ~np.isnan(some[:, j])
            codes = order_levels(some[present, j].astype(int), fields[j].n_levels, context[present][:, owners != j])
            axes[j] = _axis(rows[:, j], fields[j], people, min_count, codes)
    return Space(axes, min_count)


def _axis(column: Array, field: Field, people: Array | None, min_count: int, codes: Array | None = None) -> State:
    gaps = np.isnan(column)
    codes = np.arange(field.n_levels) if codes is None else codes
    if field.n_levels and not gaps.all():
        counts = np.bincount(column[~gaps].astype(int), minlength=field.n_levels)[codes]
        scores, values = merge(np.flatnonzero(counts).astype(float), counts[counts > 0], [])
    else:
        scores, values = number_knots(column, field.step, people, min_count)
    return {
        "name": field.name,
        "scores": scores,
        "values": values,
        "step": 1.0 if field.n_levels else float(field.step),
        "codes": codes.astype(np.int32),
        "gap_share": float(gaps.mean()) if len(scores) else 1.0,
    }
