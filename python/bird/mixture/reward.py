"""How good a generator's rows are. Higher is better."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from bird import kernels
from bird.budget import Budget
from bird.encoded import Array
from bird.generators import Rows
from bird.seeds import derive, stream
from bird.space import Space
from bird.trees import Detector

BANDWIDTH_FACTORS = np.array([1, 1 / 2, 1 / 4])
PAPER_SAMPLES = 100
MMD_ROWS = 500
CLOSENESS_ROWS = 4000
CLOSENESS_PAIRS = 24_000_000
# The price of the share of rows nearer to training than to unseen rows. It doubles above `FAIR_CLOSENESS`.
CLOSENESS_PRICE = 1.0
FAIR_CLOSENESS = 0.54
# The price of a microsecond of sampling for each cell.
SAMPLING_PRICE = 0.01


class Sampler(Protocol):
    def sample(self, n: int, seed: int) -> Array: ...
    def row_seconds(self) -> float: ...


class Reward(Protocol):
    noise: float
    """Rewards this close cannot be told apart."""

    def __call__(self, sampler: Sampler, budget: Budget) -> float: ...


class TrainingReward:
    """The paper's: minus the squared MMD between 100 samples and the training rows, at the median bandwidth."""

    noise = 0.0

    def __init__(self, space: Space, rows: Rows, seed: int) -> None:
        self._space, self._seed, self._n_calls = space, seed, 0
        self._real = space.embed(rows.values[rows.draw(int(np.clip(len(rows), 2, 2000)), stream(seed))])
        self._bandwidth = [kernels.median_bandwidth(self._real)]
        self._within = kernels.kernel_means(self._real, None, self._bandwidth)

    def __call__(self, sampler: Sampler, budget: Budget) -> float:
        self._n_calls += 1
        made = self._space.embed(sampler.sample(PAPER_SAMPLES, derive(self._seed, self._n_calls)))
        within = self._within + kernels.kernel_means(made, None, self._bandwidth)
        return float((2 * kernels.kernel_means(self._real, made, self._bandwidth) - within)[0])


class ValidationReward:
    """Minus the sum of four costs, measured against validation rows:

    - the squared MMD at several bandwidths, which tells bad generators from good ones;
    - a quick critic's AUC above 0.5, which tells the good ones apart;
    - a price for sitting nearer to the training rows than to the validation rows;
    - a small price for slow sampling.

    Every call uses the same seeds, so that differences are not those of the draw.
    """

    def __init__(self, space: Space, rows: Rows, n_rows: int, seed: int) -> None:
        assert rows.validation is not None
        rng = stream(seed)
        self._space, self._seed = space, seed
        unseen = rows.validation.some(n_rows // 2, rng)
        self._detector = Detector(space, rows.some(n_rows, rng), unseen, seed)
        self._seen = space.embed(rows.at_most(CLOSENESS_ROWS, rng).values)
        self._unseen = space.embed(rows.validation.at_most(CLOSENESS_ROWS, rng).values)
        self._bandwidths = kernels.median_bandwidth(self._seen[:MMD_ROWS]) * BANDWIDTH_FACTORS
        self._mmd_rows = space.embed(unseen[:MMD_ROWS])
        self._n_placed = min(max(n_rows, MMD_ROWS), CLOSENESS_PAIRS // self._n_real)
        self.noise = self._detector.noise

    def __call__(self, sampler: Sampler, budget: Budget) -> float:
        made = sampler.sample(max(self._detector.n_fakes, self._n_placed), self._seed)
        auc, points = self._detector.auc(self._space.bins(made), budget), self._space.embed(made[: self._n_placed])
        mmd = kernels.mmd2(self._mmd_rows, points[:MMD_ROWS], self._bandwidths).mean()
        pairs = len(points) * (len(self._seen) + len(self._unseen))
        budget.spend(len(made) * sampler.row_seconds() + 4e-8 * made.size + 2e-11 * pairs * points.shape[1])
        speed = SAMPLING_PRICE * 1e6 * sampler.row_seconds() / len(self._space)
        closeness = self.closeness(points)
        copying = CLOSENESS_PRICE * (closeness - 0.5 + max(closeness - FAIR_CLOSENESS, 0))
        return float(0.5 - auc - mmd - copying - speed)

    def closeness(self, points: Array) -> float:
        """An estimate of the share of points that would be nearer to training rows than to as many unseen."""
        to_seen, to_unseen = (kernels.nearest(points, real)[:, 0] for real in (self._seen, self._unseen))
        share = np.mean((to_seen < to_unseen) + (to_seen == to_unseen) * len(self._seen) / self._n_real)
        seen, unseen = share / len(self._seen), (1 - share) / len(self._unseen)
        return float(seen / (seen + unseen))

    @property
    def _n_real(self) -> int:
        return len(self._seen) + len(self._unseen)
