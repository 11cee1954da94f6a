"""What the Gaussian mixture does beyond the contract."""

import numpy as np

from bird.budget import Budget
from bird.encoded import Field
from bird.generators import Rows
from bird.generators.gmm import GaussianMixture
from bird.space.fitting import fit_space


def test_on_other_rows_it_keeps_nothing_of_those_that_it_had_begun_on():
    rng = np.random.default_rng(0)
    former, later = rng.normal(-5, 1, (300, 2)), rng.normal(5, 1, (1500, 2))
    model = GaussianMixture()
    model.start(fit_space(np.vstack([former, later]), [Field("x"), Field("y")]), 0)
    model.train(Rows.of(former[100:], Rows.of(former[:100])), Budget(0, horizon=10))
    assert model.train(Rows.of(later[300:], Rows.of(later[:300])), Budget(10))
    assert (model.sample(2000, 0) < 0).all(axis=1).mean() < 0.02
