"""A forest's leaves as a model file holds them, without loss and in about a third of the room.

Most pieces are point masses, which need only two of their five numbers, and most of the numbers repeat.
"""

from __future__ import annotations

import numpy as np

from bird.encoded import Array, State

MAX_DISTINCT = 2**16
POINT_NUMBERS = 2


def pack(leaves: State) -> State:
    pieces, sizes = leaves["pieces"], np.diff(leaves["cell_ends"].astype(np.int64), prepend=0)
    is_point = pieces[:, POINT_NUMBERS] == 0
    return {
        "coverage": leaves["coverage"],
        "cell_sizes": sizes.astype(np.min_scalar_type(sizes.max())),
        "is_point": np.packbits(is_point),
        "points": [_coded(numbers) for numbers in pieces[is_point, :POINT_NUMBERS].T],
        "normals": [_coded(numbers) for numbers in pieces[~is_point].T],
    }


def unpack(state: State) -> State:
    """The leaves, which the core has yet to check."""
    points, normals = (np.column_stack([_decoded(part) for part in state[kind]]) for kind in ("points", "normals"))
    pieces = np.zeros((len(points) + len(normals), 5), np.float32)
    is_point = np.unpackbits(state["is_point"], count=len(pieces)).astype(bool)
    pieces[is_point, :POINT_NUMBERS], pieces[~is_point] = points, normals
    return {
        "coverage": state["coverage"],
        "cell_ends": np.cumsum(state["cell_sizes"]).astype(np.uint32),
        "pieces": pieces,
    }


def _coded(numbers: Array) -> State:
    values = np.unique(numbers)
    if len(values) > min(MAX_DISTINCT, len(numbers) / 2):
        return {"values": numbers}
    return {"values": values, "codes": np.searchsorted(values, numbers).astype(np.min_scalar_type(len(values) - 1))}


def _decoded(part: State) -> Array:
    return np.asarray(part["values"][part["codes"]] if "codes" in part else part["values"])
