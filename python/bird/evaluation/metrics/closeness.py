"""Whether synthetic rows sit nearer to the training rows than fresh real rows would."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bird import kernels
from bird.encoded import Array
from bird.evaluation.metrics.aligned import align, codes, draw, is_category
from bird.evaluation.metrics.detectors import auc
from bird.evaluation.metrics.embedding import Embedding

NEAR_SHARE = 0.01
FALSE_POSITIVE_RATE = 0.01
_TIE = 1e-4  # the relative accuracy of distances
_BLOCK_CELLS = 2**22


def copies(real: Any, synthetic: Any = None) -> float:
    """The share of synthetic rows that equal a real row; without them, of real rows that equal another."""
    if synthetic is None:
        return float(_fingerprints(*align(real)).duplicated(keep=False).mean())
    seen, made = map(_fingerprints, align(real, synthetic))
    return float(made.isin(seen).mean())


def closer(real: Any, synthetic: Any, holdout: Any, *, random_state: int = 0) -> float:
    """The share of synthetic rows nearer to a training row than to any unseen one, in sets of one size. 0.5 is best."""
    return Closeness(real, synthetic, holdout, random_state=random_state).closer()


class Closeness:
    """The distances behind the privacy figures, each found once.

    At most `max_rows` rows of a table ask for their nearest neighbour, and they search the whole of the other table.
    """

    def __init__(
        self, real: Any, synthetic: Any, holdout: Any = None, *, max_rows: int | None = None, random_state: int = 0
    ) -> None:
        real, self._synthetic, *unseen = align(real, synthetic, *([] if holdout is None else [holdout]))
        self._real = draw(real, len(real), random_state, "members")
        self._holdout = draw(unseen[0], len(unseen[0]), random_state, "others") if unseen else None
        self._embed = Embedding(real, *unseen)
        self._asking = slice(max_rows)
        self._made = self._embed(draw(self._synthetic, max_rows or len(self._synthetic), random_state, "made"))
        self._n_matched = min(map(len, [real, *unseen]))

    @cached_property
    def synthetic_to_real(self) -> Array:
        """Synthetic rows' distances to the nearest training row."""
        return np.minimum(self._to_matched, self._nearest(self._made, self._real.iloc[self._n_matched :]))

    @cached_property
    def real_to_real(self) -> Array:
        """The same for unseen rows or, without them, for each training row to the others."""
        if self._holdout is None:
            return self._nearest(self._embed(self._real.iloc[self._asking]), self._real, k=2)
        return self._nearest(self._others, self._real)

    def near_copies(self) -> tuple[float, float]:
        """The shares of synthetic and of real rows as near to a training row as the nearest 1% of real ones."""
        radius = np.quantile(self.real_to_real, NEAR_SHARE, method="lower") * (1 + _TIE)
        return float(np.mean(self.synthetic_to_real <= radius)), float(np.mean(self.real_to_real <= radius))

    def closer(self) -> float:
        to_unseen = self._nearest(self._made, self._unseen.iloc[: self._n_matched])
        tied = np.isclose(self._to_matched, to_unseen, rtol=_TIE, atol=0)
        return float(np.mean(np.where(tied, 0.5, self._to_matched < to_unseen)))

    def attack(self) -> tuple[float, float]:
        """Guess that real rows near a synthetic one were in training: the AUC, and the hits at 1% false alarms."""
        from sklearn.metrics import roc_curve

        members = self._embed(self._real.iloc[self._asking])
        scores = -self._nearest(np.vstack([members, self._others]), self._synthetic)
        is_member = np.arange(len(scores)) < len(members)
        false_alarms, hits, _ = roc_curve(is_member, scores)
        return auc(is_member, scores), float(np.interp(FALSE_POSITIVE_RATE, false_alarms, hits))

    @property
    def _unseen(self) -> pd.DataFrame:
        if self._holdout is None:
            raise ValueError("this figure needs real rows that the generator never saw; pass holdout")
        return self._holdout

    @cached_property
    def _others(self) -> Array:
        return self._embed(self._unseen.iloc[self._asking])

    @cached_property
    def _to_matched(self) -> Array:
        return self._nearest(self._made, self._real.iloc[: self._n_matched])

    def _nearest(self, points: Array, rows: pd.DataFrame, k: int = 1) -> Array:
        """The distance to the k-th nearest row. Rows are embedded a block at a time, to bound the memory."""
        best = np.full((len(points), k), np.inf)
        block = max(_BLOCK_CELLS // self._embed.n_dimensions, 1000)
        for start in range(0, len(rows), block):
            others = self._embed(rows.iloc[start : start + block])
            best = np.sort(np.hstack([best, kernels.nearest(points, others, min(k, len(others)))]))[:, :k]
        return best[:, -1]


def _fingerprints(frame: pd.DataFrame) -> pd.Series:
    """Numbers count in single precision, so that a copy stays one after passing through a float32 model."""
    with np.errstate(over="ignore"):
        cells = [codes(c) if is_category(c) else c.to_numpy(np.float32) + np.float32(0) for _, c in frame.items()]
    # Gaps differ in their bits.
    return pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(cells))).fillna(np.inf), index=False)
