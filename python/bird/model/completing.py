"""Choosing values for the empty cells of given rows."""

from __future__ import annotations

import numpy as np

from bird.encoded import Array
from bird.mixture.mixture import Mixture
from bird.model.predictor import Predictor
from bird.seeds import derive, stream
from bird.table.completion import Completion

PARTICLES = 64
LIKELIEST_PARTICLES = 8
# Candidates for each row. A row with none that obeys the rules gets the next, larger number.
CANDIDATES = (2, 16, 128, 1024)
LIKELIEST_CANDIDATES = (32, 128, 1024)
# The last number is spent only on a few unlucky rows. Many that are left have a cause that no number would mend.
UNLUCKY_ROWS = 20
UNLUCKY_SHARE = 0.005
CHUNK_CELLS = 1_000_000


def complete(mixture: Mixture, predictor: Predictor | None, task: Completion, most_likely: bool, seed: int) -> Array:
    """The encoded rows: a draw for each given its known cells, or its most likely values.

    The predictor gives those at once. Weighted candidates serve the rows in which it has no answer within the rules.
    """
    result = task.evidence.low.copy()
    pending = np.flatnonzero((task.evidence.low < task.evidence.high).any(axis=1))
    if most_likely and predictor and len(pending):
        result[pending], is_answered = predictor(task.evidence.take(pending))
        pending = pending[~(is_answered & task.consistent(pending, result[pending]))]
    for attempt, n_candidates in enumerate(LIKELIEST_CANDIDATES if most_likely else CANDIDATES):
        if n_candidates == CANDIDATES[-1] and len(pending) > max(UNLUCKY_ROWS, UNLUCKY_SHARE * len(task)):
            break
        chosen = np.repeat(np.arange(len(mixture.components)), np.ceil(mixture.weights * n_candidates).astype(int))
        step, unsolved = max(CHUNK_CELLS // (len(chosen) * len(mixture.space)), 1), [pending[:0]]
        for start in range(0, len(pending), step):
            index, chunk_seed = pending[start : start + step], derive(seed, attempt, start)
            result[index], is_solved = _solve(mixture, task, index, chosen, most_likely, chunk_seed)
            unsolved.append(index[~is_solved])
        pending = np.concatenate(unsolved)
    if len(pending):
        raise ValueError(
            f"row {pending[0] + 1} cannot be completed within the rules (in all, {len(pending):,} cannot); "
            "correct its known cells or switch the rule off"
        )
    return result


def _solve(
    mixture: Mixture, task: Completion, index: Array, chosen: Array, most_likely: bool, seed: int
) -> tuple[Array, Array]:
    """A completion of each row from one candidate of each `chosen` component, and whether it obeys the rules."""
    repeated, effort = np.repeat(index, len(chosen)), LIKELIEST_PARTICLES if most_likely else PARTICLES
    rows, log_weights = mixture.sample_given(task.evidence.take(repeated), np.tile(chosen, len(index)), seed, effort)
    is_allowed = task.consistent(repeated, rows).reshape(len(index), -1)
    # Known cells may be ones that the model holds impossible. Their candidates then count alike.
    log_weights = np.fmax(log_weights, -1e6).reshape(is_allowed.shape) - np.log(np.bincount(chosen))[chosen]
    log_weights = np.where(is_allowed, log_weights, -1e9)
    candidates = rows.reshape(*is_allowed.shape, -1)
    noise = 0 if most_likely else stream(seed, "pick").gumbel(size=is_allowed.shape)
    picked = candidates[np.arange(len(index)), np.argmax(log_weights + noise, axis=1)]
    if most_likely:
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
        central = _central(candidates, weights, mixture.space.n_levels > 0)
        picked = np.where(task.consistent(index, central)[:, None], central, picked)
    return picked, np.asarray(is_allowed.any(axis=1))


def _central(candidates: Array, weights: Array, is_category: Array) -> Array:
    """Each field's weighted mode if it is a category, and otherwise its median."""
    rows = np.arange(len(candidates))
    result = np.empty(candidates[:, 0].shape)
    for j, is_mode in enumerate(is_category):
        values = candidates[:, :, j]
        if is_mode:
            codes = np.nan_to_num(values, nan=-1)
            best = np.argmax(np.einsum("nab,nb->na", codes[:, :, None] == codes[:, None, :], weights), axis=1)
        else:
            order = np.argsort(values, axis=1)
            totals = np.cumsum(np.take_along_axis(weights, order, axis=1), axis=1)
            best = order[rows, np.argmax(totals >= totals[:, -1:] / 2, axis=1)]
        result[:, j] = values[rows, best]
    return result
