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
JOINT_FLATTENING = 0.8


@dataclass(frozen=True)
class Joint:
    """Disjoint boxes over some fields, of which a row lies in one. `boxes` has a column for each of those fields."""

    fields: list[int]
    boxes: Evidence


class Boxes:
    """Picks an interval of each bounded field, and a box of each joint, by their marginal probabilities."""

    def __init__(self, space: Space, bounds: Condition, joints: Sequence[Joint] = ()) -> None:
        taken = {j for joint in joints for j in joint.fields}
        alone = [_alone(j, parts) for j, parts in bounds.items() if j not in taken]
        masses = [joint_masses(space, joint) + LEAST_MASS for joint in alone]
        masses += [joint_masses(space, joint) ** JOINT_FLATTENING + 1e-30 for joint in joints]
        self._space, self._joints, self._chances = space, [*alone, *joints], [part / part.sum() for part in masses]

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
    return joint_masses(space, _alone(j, parts))


def joint_masses(space: Space, joint: Joint) -> Array:
    """The share of the real rows that each box would hold if its fields were independent."""
    from scipy.special import ndtr

    own = Space([space.axes[j] for j in joint.fields])
    low, high = map(ndtr, own.intervals(joint.boxes))
    filled = (1 - own.gap_shares) * np.maximum(high - low, 0)
    masses = np.where(np.isnan(joint.boxes.low), own.gap_shares, np.where(np.isneginf(joint.boxes.low), 1, filled))
    return masses.prod(axis=1)


def _alone(j: int, parts: list[tuple[float, float]]) -> Joint:
    ends = np.array(parts, float).reshape(-1, 2)
    return Joint([j], Evidence(ends[:, :1].copy(), ends[:, 1:].copy()))
