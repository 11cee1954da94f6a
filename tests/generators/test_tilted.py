"""A tilt evens out a strand's weights, and leaves alone what the weighted rows stand for."""

import numpy as np
import pytest

from bird.budget import Budget
from bird.encoded import LARGEST, Evidence, Field
from bird.generators import Rows
from bird.generators.chain import Chain
from bird.generators.chain.tilted import Tilted, n_effective
from bird.space.fitting import fit_space


@pytest.fixture(scope="module")
def chain():
    """Two close numbers, and a label and gaps that follow them."""
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=4000), rng.normal(size=(3, 4000))
    values = np.column_stack([x, x + 0.3 * noise[0], x + noise[1] > 1, np.where(x + noise[2] > 1.5, np.nan, noise[2])])
    chain = Chain(n_strands=1)
    chain.start(fit_space(values, [Field("x"), Field("y"), Field("k", 2), Field("z")], None, 5), 0)
    chain.train(Rows.of(values[:3400], Rows.of(values[3400:])), Budget(1, closing=True))
    return chain


def test_a_tilted_strand_agrees_with_rejection_and_wastes_far_less(chain):
    order = [link["column"] for link in chain.state()["strands"][0]]
    early, late = (j for j in order if j < 2)
    plain = chain.sample(400_000, 0)
    kept = plain[plain[:, late] >= (limit := np.quantile(plain[:, late], 0.995))]
    evidence = Evidence.free(10_000, 4)
    evidence.low[:, late], evidence.high[:, late] = limit, LARGEST
    ((strand, _),), sizes = Tilted.strands_of(chain), []
    for seed in range(3):
        rows, log_weights = strand.sample_given(evidence, seed)
        sizes.append(n_effective(weights := np.exp(log_weights)))
        strand = strand.towards(Rows(rows, weights))

    def traits(rows):
        return np.column_stack([rows[:, early], rows[:, 2], np.isnan(rows[:, 3])])

    assert sizes[-1] > 15 * sizes[0]
    assert weights.mean() == pytest.approx(0.005, rel=0.1)
    np.testing.assert_allclose(np.average(traits(rows), 0, weights), traits(kept).mean(axis=0), atol=0.04)
