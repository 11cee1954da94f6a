"""Where a link's training starts: at a linear prediction and the column's marginal shares."""

from __future__ import annotations

import numpy as np

from bird import _core
from bird.encoded import Array, State
from bird.generators.protocol import Rows
from bird.space import Space

# The bumps that are centred on the linear prediction. They come first.
FREE_BUMPS = 6
# Magnifying a tiny residual further would magnify the errors of generated rows too.
LEAST_SURPRISE_SCALE = 0.15
# A factor survives when its squared t-statistic is a few times this.
RELEVANCE = 4.0
# A prediction that varies less than this says nothing, and must not be magnified into odds.
LEAST_VARIANCE = 0.01


def fit_predictions(space: Space, links: list[State], rows: Rows, regressors: list[int]) -> list[Array]:
    """Set each link's regression of its score, and the scale of what that leaves.

    Returns, for each link, the slope and offset that the prediction adds to the log odds of each of its parts.
    """
    features = _core.Chain(space.core, links).prepare(rows.values, rows.weights).features()
    weighted = features * np.sqrt(rows.weights / rows.weights.mean(), dtype=np.float32)[:, None]
    moments = (weighted.T @ weighted).astype(float)
    scores, odds = space.scores(rows.values).astype(np.float32), []
    for link in links:
        score = link["inputs"][-2] + 1
        used = np.isin(link["inputs"], regressors)
        slots = link["inputs"][used]
        link["linear"][used] = _sparse_ridge(moments, slots, score, len(rows))
        rest = features[:, score] - features[:, slots] @ link["linear"][used]
        link["surprise_scale"] = max(float(rest.std()), LEAST_SURPRISE_SCALE)
        link["scales"][link["centres"] == 0] = max(rest.std(), 0.01) / 2
        odds.append(_discriminants(link, scores[:, link["column"]], features[:, score] - rest))
    return odds


def _sparse_ridge(moments: Array, slots: Array, score: int, n_rows: int) -> Array:
    """Ridge regression, repeated with each factor's penalty set by its last size, so that weak factors fade out."""
    gram, cross, total = moments[np.ix_(slots, slots)], moments[slots, score], moments[score, score]

    def solve(penalties: Array | float) -> Array:
        return np.linalg.solve(gram + np.diag(1 + (slots > 0) * penalties), cross)

    unexplained = max(1 - cross @ solve(0.0) / (total + 1e-9), 0)
    factors, noise = solve(2.0 * len(slots) * unexplained), max(unexplained * total / n_rows, 1e-4)
    for _ in range(3):
        factors = solve(RELEVANCE * noise / (factors**2 + 0.1 * noise / (np.diag(gram) + 1)))
    return factors


def _discriminants(link: State, scores: Array, predictions: Array) -> Array:
    """Linear discriminant analysis, of each point mass and of all the smooth parts together.

    Descent stops early on a small table, and from zero it would leave the ties of few-valued columns too weak.
    """
    n_points, n_smooth = len(link["points"]), len(link["scales"]) + link["n_exact"]
    classes = np.column_stack([scores[:, None] == link["points"], np.ones(len(scores), bool)]).argmax(axis=1)
    centre = predictions.mean()
    means = np.bincount(classes, predictions - centre, n_points + 1) / (
        np.bincount(classes, minlength=n_points + 1) + 5
    )
    slopes = means / max(np.var(predictions - means[classes]), 0.1 * predictions.var(), LEAST_VARIANCE)
    parts = np.append(np.full(n_smooth, n_points), np.arange(n_points))
    return np.stack([slopes, -slopes * (centre + means / 2)])[:, parts]


def layer_shapes(link: State) -> list[tuple[int, int]]:
    n_inputs, n_hidden = len(link["inputs"]), link["n_hidden"]
    n_outputs = -(-(3 * len(link["scales"]) + link["n_exact"] + len(link["points"])) // 16) * 16
    return [(n_inputs, n_hidden), (n_hidden + 1, n_hidden), (n_hidden + n_inputs, n_outputs)]


def initial_parameters(link: State, point_shares: Array, odds: Array, rng: np.random.Generator) -> Array:
    """Random hidden layers, and outputs that start from the marginal shares and the linear prediction."""
    first, second, third = layer_shapes(link)
    hidden = [rng.standard_normal(shape) * 0.7 / np.sqrt(shape[0]) for shape in (first, second)]
    n_bumps, n_smooth = len(link["scales"]), len(link["scales"]) + link["n_exact"]
    shares = np.append(np.full(n_smooth, max(1 - point_shares.sum(), 0.02) / max(n_smooth, 1)), point_shares)
    shifts = np.zeros(n_bumps)
    shifts[:FREE_BUMPS] = np.linspace(-1.2, 1.2, FREE_BUMPS)[:n_bumps]
    output = np.zeros(third)
    output[-1, : len(shares) + 2 * n_bumps] = np.concatenate([np.log(shares + 1e-7), shifts, np.full(n_bumps, -0.3)])
    output[[-2 - len(link["anchors"]), -1], : len(shares)] += odds
    return np.concatenate([layer.ravel() for layer in (*hidden, output)]).astype(np.float32)
