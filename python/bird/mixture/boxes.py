"""A condition as evidence: one box of bounds for each proposed row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bird.encoded import Array, Condition, Evidence
from bird.mixture.mixture import Mixture
from bird.seeds import stream
from bird.space import Space

# Every box gets some chance, since fields that go together can fill one far more than their marginals say.
LEAST_MASS = 1e-4


@dataclass(frozen=True)
class Joint:
    """Disjoint boxes over some fields, of which a row lies in one. `boxes` has a column for each of those fields."""

    fields: list[int]
    boxes: Evidence
    odds: Array
    """How often to propose each box. They decide how even the weights are, and not what the rows stand for."""


class Boxes:
    """Picks an interval of each bounded field, and a box of each joint, and undoes the pick in the weight."""

    def __init__(self, space: Space, bounds: Condition, joints: Sequence[Joint] = ()) -> None:
        taken = {j for joint in joints for j in joint.fields}
        alone = [
            Joint([j], _as_boxes(parts), marginal_masses(space, j, parts) + LEAST_MASS)
            for j, parts in bounds.items()
            if j not in taken
        ]
        self._space, self._joints = space, [*alone, *joints]
        self._chances = [joint.odds / joint.odds.sum() for joint in self._joints]

    def propose(self, mixture: Mixture, n: int, seed: int) -> tuple[Array, Array]:
        """Rows of a mixture of one component, and their log weights. Forests share the work of a run of equal boxes."""
        evidence, rng, log_chances = Evidence.free(n, len(self._space)), stream(seed, "parts"), np.zeros(n)
        picks = [rng.choice(len(chances), n, p=chances) for chances in self._chances]
        order = np.lexsort(picks) if picks else None
        for joint, chances, picked in zip(self._joints, self._chances, picks, strict=True):
            boxes = joint.boxes.take(picked[order])
            evidence.low[:, joint.fields], evidence.high[:, joint.fields] = boxes.low, boxes.high
            log_chances += np.log(chances)[picked[order]]
        rows, log_weights = mixture.sample_given(evidence, np.zeros(n, int), seed)
        return rows, log_weights - log_chances


def marginal_masses(space: Space, j: int, parts: list[tuple[float, float]]) -> Array:
    """The share of the real rows in each interval of a field."""
    return box_masses(space, [j], _as_boxes(parts))


def box_masses(space: Space, fields: list[int], boxes: Evidence) -> Array:
    """The share of the real rows that each box would hold if its fields were independent."""
    from scipy.special import ndtr

    own = Space([space.axes[j] for j in fields])
    low, high = map(ndtr, own.intervals(boxes))
    filled = (1 - own.gap_shares) * np.maximum(high - low, 0)
    masses = np.where(np.isnan(boxes.low), own.gap_shares, np.where(np.isneginf(boxes.low), 1, filled))
    return masses.prod(axis=1)


def _as_boxes(parts: list[tuple[float, float]]) -> Evidence:
    ends = np.array(parts, float).reshape(-1, 2)
    return Evidence(ends[:, :1].copy(), ends[:, 1:].copy())
