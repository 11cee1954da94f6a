"""One small table with every kind of column."""

import numpy as np

from bird.encoded import Field
from bird.generators import Rows
from bird.space.fitting import fit_space

X, Y, KIND, AMOUNT, SCORE, COUNT, CONSTANT, EMPTY = range(8)
FIELDS = [
    Field("x"),
    Field("y"),
    Field("kind", 4),
    Field("amount", step=0.01),
    Field("score"),
    Field("count", step=1),
    Field("constant", step=1),
    Field("empty"),
]


def mixed_table(n, seed):
    """`y` and `kind` follow `x`, `score` is a gap for one `kind`, and `amount` is often exactly 0."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    kind = np.array([0, 1, 3])[np.digitize(0.96 * x + 0.28 * rng.normal(size=n), [0, 0.524])]
    amount = np.where(rng.random(n) < 0.4, 0, np.round(10 + rng.lognormal(2, 0.5, n), 2))
    score = np.where(kind == 3, np.nan, rng.normal(size=n))
    y = x + 0.4 * rng.normal(size=n)
    return np.column_stack([x, y, kind, amount, score, rng.poisson(30, n), np.full(n, 7), np.full(n, np.nan)])


TRAIN, VALIDATION, UNSEEN = (mixed_table(n, seed) for seed, n in enumerate((1000, 300, 1000)))
SPACE = fit_space(np.concatenate([TRAIN, VALIDATION]), FIELDS)
ROWS = Rows.of(TRAIN, Rows.of(VALIDATION))
