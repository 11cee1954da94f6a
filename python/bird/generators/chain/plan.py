"""Lay out a chain's links from the training rows: their order, inputs, anchors and bins.

`cpp/core/chain/link.hpp` says what a link's entries mean.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bird.budget import Budget
from bird.encoded import Array, Evidence, State
from bird.generators.chain.anchors import Found, find_anchors, fit_line, spread
from bird.generators.chain.start import FREE_BUMPS, fit_predictions, initial_parameters, layer_shapes
from bird.generators.protocol import Rows
from bird.space import EDGE, FEW_VALUES, GAP_SCORE, Space
from bird.trees import NO_TREES

MAX_CONTEXT = 64
# A column that one formula fixes in this share of the rows needs only a tiny network.
FIXED_SHARE = 0.95
FIXED_CONTEXT = 8
MAX_INPUTS = 320
WIDE_INPUTS = 128
PLANNED_ROWS = 8000
ANCHOR_ROWS = 1000
MAX_POINTS = 48
MAX_FLAGS = 32
TENTS = 144
ORDERS = ("predictable", "given", "informative", "repetitive", "reversed")
MAX_BINS = 256


def plan_links(
    space: Space,
    rows: Rows,
    order: str,
    early: list[int],
    labels_last: bool,
    n_hidden: int,
    budget: Budget,
    rng: np.random.Generator,
) -> list[State]:
    """Links whose networks are ready to train. The search for anchors stops when `budget` runs out."""
    planner = _Planner(space, rows.at_most(PLANNED_ROWS, rng), len(rows), rng)
    links = [planner.link(j, n_hidden, budget) for j in planner.order(order, early, labels_last)]
    all_odds = fit_predictions(space, links, planner.rows, planner.regressors)
    for link, odds in zip(links, all_odds, strict=True):
        link["parameters"] = initial_parameters(link, planner.shares[link["column"]], odds, rng)
    budget.spend(2e-7 * planner.rows.values.size + sum(1e-3 + 1e-10 * len(link["inputs"]) ** 3 for link in links))
    return links


class _Planner:
    """Makes the links in order, keeping count of the feature slots."""

    def __init__(self, space: Space, rows: Rows, n_rows: int, rng: np.random.Generator) -> None:
        rows = rows.where(rng.permutation(len(rows)))  # anchors are sought in the first ones
        self.space, self.rows, self.n_rows, self.rng = space, rows, n_rows, rng
        self.present = ~np.isnan(rows.values)
        self.scores = np.where(self.present, space.scores(rows.values), 0)
        self.n_distinct = np.array([len(np.unique(column)) for column in rows.values.T])
        self.is_fine = (space.n_levels == 0) & (self.n_distinct > FEW_VALUES)
        centred = self.scores - self.scores.mean(axis=0)
        self.covariance = centred.T @ centred / len(rows) + 1e-4 * np.eye(len(space))
        self.value_centres, self.value_scales = _value_scales(rows.values, self.is_fine)
        steps = [space.values(self.scores[:ANCHOR_ROWS] + shift) for shift in (-0.25, 0.25)]
        self.slopes = 2 * (steps[1] - steps[0])
        self.n_slots = 1
        self.offered: dict[int, list[int]] = {}
        self.regressors: list[int] = [0]
        self.shares: dict[int, Array] = {}

    def order(self, kind: str, early: list[int], labels_last: bool) -> list[int]:
        """Two-valued columns at the end are predicted from all the others, which models trained on the rows need."""
        return sorted(self._order(kind, early), key=lambda j: labels_last and self.n_distinct[j] <= 2)

    def _order(self, kind: str, early: list[int]) -> list[int]:
        """Few-valued columns come first, since conditions on those are then cheap, and next the `early` ones.

        `kind` orders the rest: each time the column that those before it predict best, or that has the fewest values,
        or that says most about those after it; or in reverse. The "given" order is the table's own throughout, where
        causes tend to come first.
        """
        coarse, fine = np.flatnonzero(~self.is_fine), np.flatnonzero(self.is_fine).tolist()
        sizes = self.n_distinct[coarse] * (1 if kind == ORDERS[0] else self.rng.uniform(0.6, 1.4, len(coarse)))
        order = coarse[np.argsort(sizes, kind="stable")].tolist()
        if kind == "given":
            return list(dict.fromkeys([*early, *range(len(self.space))]))
        order, fine = order + [j for j in early if j in fine], [j for j in fine if j not in early]
        if kind in ("repetitive", "reversed"):
            return order + (fine[::-1] if kind == "reversed" else sorted(fine, key=self.n_distinct.__getitem__))
        rest = self.covariance / np.sqrt(np.outer(*[np.diag(self.covariance)] * 2))
        for k in range(len(self.space)):
            if k == len(order):
                variances = np.diag(rest)[fine]
                is_by_variance = kind == "predictable" and k > 0
                keys = variances if is_by_variance else -(rest[fine] ** 2).sum(axis=1) / variances
                order.append(fine.pop(int(np.argmin(keys))))
            rest -= np.outer(rest[order[k]], rest[order[k]] / rest[order[k], order[k]])
        return order

    def link(self, j: int, n_hidden: int, budget: Budget) -> State:
        context = self._context(j, MAX_CONTEXT)
        anchors = self._anchors(j, context, budget) if self.is_fine[j] else []
        if any(anchor.exact_share > FIXED_SHARE for anchor in anchors):
            context, n_hidden = self._context(j, FIXED_CONTEXT, anchors[0].formula["columns"][:FIXED_CONTEXT]), 16
        points, self.shares[j], n_flags = self._points(j)
        # The point masses of a label fall short of 1 by less than a row, at the ends of its axis.
        has_bumps = self.shares[j].sum() < 0.999 - 1 / self.n_rows or (
            self.space.n_levels[j] == 0 and self.n_distinct[j] > 4
        )
        own = list(range(self.n_slots, self.n_slots + 1 + len(anchors)))
        n_exact = sum(anchor.is_exact for anchor in anchors)
        inputs = [slot for k in context for slot in self.offered[k]] + own + [0]
        self._offer(j, own[-1] + 1, n_exact, n_flags)
        bumps = [(0, 1.0)] * (FREE_BUMPS * bool(has_bumps))
        bumps += [(k + 1, factor * anchor.scale) for k, anchor in enumerate(anchors) for factor in (0.5, 2.0)]
        link = {
            "column": j,
            "inputs": np.array(inputs, np.int32),
            "linear": np.zeros(len(inputs), np.float32),
            "anchors": [anchor.formula for anchor in anchors],
            "n_exact": n_exact,
            "centres": np.array([centre for centre, _ in bumps], np.int32),
            "scales": np.array([scale for _, scale in bumps], np.float32),
            "points": points,
            "n_flags": n_flags,
            "n_tents": self._n_tents(j),
            "value_centre": float(self.value_centres[j]),
            "value_scale": float(self.value_scales[j]),
            "surprise_scale": 1.0,
            "n_hidden": 16 if len(context) == 0 else n_hidden if self.n_distinct[j] > 3 else max(n_hidden // 2, 16),
            "edges": self._edges(j, points),
            "context": context.astype(np.int32),
            "trees": NO_TREES,
        }
        link["parameters"] = np.zeros(sum(rows * columns for rows, columns in layer_shapes(link)), np.float32)
        return link

    def _context(self, j: int, n: int, sources: Array | Sequence[int] = ()) -> Array:
        """The earlier columns, or `n` of them: the `sources`, and those that go most with this one."""
        earlier = np.array(list(self.offered), int)
        ties = np.abs(self.covariance[j, earlier]) / np.sqrt(self.covariance[earlier, earlier])
        ties += 100 * np.isin(earlier, sources) + 10 * np.isin(earlier, self._gap_mates(j))
        closest = np.argsort(-ties)[:n]
        n_inputs = np.cumsum([len(self.offered[k]) for k in earlier[closest]])
        return earlier[np.sort(closest[n_inputs <= (MAX_INPUTS if len(self.space) < 2 * MAX_CONTEXT else WIDE_INPUTS)])]

    def _gap_mates(self, j: int) -> Array:
        """The columns whose gaps lie mostly among this one's."""
        n_gaps = len(self.present) - self.present.sum(axis=0) if self.space.gap_shares[j] else 0
        return np.flatnonzero(2 * (~self.present[~self.present[:, j]]).sum(axis=0) > n_gaps)

    def _n_tents(self, j: int) -> int:
        n = min(TENTS // max(self.is_fine.sum(), 1), 24, int(np.sqrt(self.n_rows) / 4))
        return int(n) if self.is_fine[j] and n >= 5 else 0

    def _offer(self, j: int, score: int, n_exact: int, n_flags: int) -> None:
        """Note which of the column's slots later links read, and which of those enter linear predictions."""
        hits = list(range(score + 3, score + 3 + n_exact))
        self.n_slots = score + 3 + n_exact + n_flags
        plain = [score, *[score + 1] * int(self.is_fine[j]), *range(score + 3 + n_exact, self.n_slots)]
        self.regressors += plain
        hits += range(self.n_slots, self.n_slots + self._n_tents(j))
        self.n_slots += self._n_tents(j)
        self.offered[j] = plain + hits + [score + 2] * int(self.is_fine[j])

    def _anchors(self, j: int, context: Array, budget: Budget) -> list[Found]:
        """The exact ones come first."""
        values = self.rows.values[:ANCHOR_ROWS]
        distinct, counts = np.unique(values[:, j], return_counts=True)
        # A value that most rows share, such as zero, is hit by chance.
        telling = ~np.isin(values[:, j], distinct[counts > 0.1 * len(values)]) & (self.slopes[:, j] > 0)
        telling &= ~np.isnan(values[:, j])
        numbers, fine = context[self.space.n_levels[context] == 0], context[self.is_fine[context]]
        if len(numbers) == 0 or telling.sum() < 50 or budget.left <= 0:
            return []
        factors = np.linalg.solve(self.covariance[np.ix_(context, context)], self.covariance[context, j])
        rest = (self.scores[:ANCHOR_ROWS, j] - self.scores[:ANCHOR_ROWS, context] @ factors)[telling]
        values, slopes, scale = values[telling], self.slopes[telling, j], spread(rest - np.median(rest))
        line = fit_line(values[:, j], slopes, values[:, numbers], numbers, scale)
        found = [line] if line else []
        budget.spend(1e-3 + 5e-5 * len(numbers))
        if len(fine):
            more, work = find_anchors(values[:, j], slopes, values[:, fine], fine, scale, self.rng)
            budget.spend(work)
            found += more
        return sorted(found, key=lambda anchor: not anchor.is_exact)

    def _points(self, j: int) -> tuple[Array, Array, int]:
        """The scores and shares of the column's largest point masses, and how many of them get a flag."""
        values, shares = self.space.point_masses(j)
        gap = self.space.gap_shares[j]
        values, shares = np.append(np.nan, values), np.append(gap, shares * (1 - gap))
        least = 8 / self.n_rows if self.is_fine[j] else 0
        keep = np.flatnonzero((shares > least) | (np.isnan(values) & (shares > 0)))[
            : MAX_POINTS // (1 + self.is_fine[j])
        ]
        scores = Space([self.space.axes[j]]).scores(values[keep, None])[:, 0]
        least_flagged = max(10 / self.n_rows, 0.02 if self.is_fine[j] else 0)
        n_flags = 0 if self.n_distinct[j] <= 2 and not gap else max(int(gap > 0), (shares > least_flagged).sum())
        return scores.astype(np.float32), shares[keep], int(min(n_flags, MAX_FLAGS, len(keep)))

    def _edges(self, j: int, points: Array) -> Array:
        """Bins of about equal mass that cut no value's interval. Each level, large point mass and gap has its own."""
        alone = Space([self.space.axes[j]])

        def ends(scores: Array) -> Array:
            values = alone.values(scores[:, None])
            return np.hstack(alone.intervals(Evidence(values, values)))

        marks = self.space.axes[j]["scores"][:-1] + 1e-9
        if self.is_fine[j]:
            n_bins = int(np.clip(2 ** np.floor(np.log2(self.n_rows / 70)), 4, MAX_BINS))
            marks = np.quantile(
                self.scores[self.present[:, j], j], np.linspace(0, 1, max(n_bins - 2 * len(points), n_bins // 2))[1:-1]
            )
        cuts = np.concatenate([ends(marks)[:, 0], ends(points[points > -EDGE]).ravel(), [-EDGE, EDGE]])
        cuts = np.unique(cuts[cuts >= -EDGE].astype(np.float32))
        cuts = cuts[np.diff(cuts, prepend=-np.inf) > 1e-5]
        return np.concatenate([[2 * GAP_SCORE] * bool(self.space.gap_shares[j]), cuts], dtype=np.float32)


def _value_scales(values: Array, is_fine: Array) -> tuple[Array, Array]:
    """Centres and scales that neither outliers nor spikes move."""
    centres, scales = np.zeros(values.shape[1]), np.ones(values.shape[1])
    for j in np.flatnonzero(is_fine):
        low, high = np.quantile(np.unique(values[~np.isnan(values[:, j]), j]), [0.16, 0.84])
        centres[j], scales[j] = (low + high) / 2, (high - low) / 2
    return centres, scales
