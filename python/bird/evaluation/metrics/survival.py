"""How well a Cox model fitted on one table orders the survival times of real rows."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bird.encoded import Array
from bird.evaluation.metrics.aligned import align, codes, column_of, is_category, level_counts
from bird.table.cells import Cells
from bird.table.columns import boolean
from bird.table.columns.base import Declined

RIDGE = 1.0  # a standard normal prior keeps collinear and separating columns finite
MAX_INDICATORS = 20
_BLOCK = 256


def c_index(time: ArrayLike, event: ArrayLike, risk: ArrayLike) -> float:
    """Harrell's concordance: of the pairs in which one row is known to fail first, the share where its risk is higher.

    Equal risks count as half, and a row censored at an event's time outlives it. NaN if no pair is comparable.
    """
    time, event, risk = np.asarray(time, float), np.asarray(event, bool), np.asarray(risk, float)
    if not (time.ndim == 1 and time.shape == event.shape == risk.shape) or np.isnan(time + risk).any():
        raise ValueError("time, event and risk must be 1-D, of one length and without NaN")
    order = np.lexsort((~event, time))
    time, event, risk = time[order], event[order], risk[order]
    failed = np.flatnonzero(event)
    # The rows that outlive an event are all those after the last event of its time.
    first_survivor = failed[np.searchsorted(time[failed], time[failed], "right") - 1] + 1
    balance = 0
    for start in range(0, len(failed), _BLOCK):
        risks, firsts = risk[failed[start : start + _BLOCK]], first_survivor[start : start + _BLOCK]
        shared = np.sort(risk[firsts[-1] :])
        balance += np.sum(
            np.searchsorted(shared, risks, "left") + np.searchsorted(shared, risks, "right") - len(shared)
        )
        between = np.arange(firsts[0], firsts[-1])
        balance += np.sum(np.sign(risks[:, None] - risk[between]) * (between >= firsts[:, None]))
    n_pairs = np.sum(len(time) - first_survivor)
    return float(0.5 + balance / (2 * n_pairs)) if n_pairs else np.nan


def survival_utility(train: Any, test: Any, time: Hashable, event: Hashable) -> float:
    """The C-index on `test` of a Cox model fitted on `train`, with all the other columns as covariates."""
    test, train = align(test, train)
    time, event = column_of(test, time).name, column_of(test, event).name
    if is_category(test[time]) or time == event or test.shape[1] < 3:
        raise ValueError(f"survival needs a time ({time!r}) that is a number, an event column, and one more column")
    if (_events(test[event]).isna() & test[event].notna()).any():
        raise ValueError(f"the event column {event!r} must hold 0 and 1, or words for no and yes; recode it")
    train, test = train.copy(), test.copy()
    train[event], test[event] = _events(train[event]), _events(test[event])
    train, test = train.dropna(subset=[time, event]), test.dropna(subset=[time, event])
    risk = np.zeros(len(test))
    if train[event].any():
        x, x_test = _covariates(train.drop(columns=[time, event]), test)
        risk = x_test @ _cox(x, train[time].rank(method="dense").to_numpy(), train[event].to_numpy())
    return c_index(test[time], test[event], risk)


def _events(column: pd.Series) -> pd.Series:
    if not is_category(column):
        return column.where(column.isin([0, 1]))
    try:
        words = boolean.fit(Cells.of(pd.Series(column.dtype.categories[:2])))
    except Declined:
        return pd.Series(np.nan, column.index)
    return _events(pd.Series(words.comparable(column.astype(object)), column.index))


def _covariates(train: pd.DataFrame, test: pd.DataFrame) -> tuple[Array, Array]:
    """Standardised numbers, with gaps at the mean, and indicators of the common labels."""
    parts = []
    for name, column in train.items():
        both = pd.concat([column, test[name]])
        if is_category(column):
            parts.append(codes(both)[:, None] == np.argsort(-level_counts(column), kind="stable")[:MAX_INDICATORS])
        else:
            parts.append(((both - column.mean()) / (column.std() or 1)).fillna(0).to_numpy())
    x = np.column_stack(parts).astype(float)
    return x[: len(train)], x[len(train) :]


def _cox(x: Array, time: Array, event: Array) -> Array:
    from scipy.optimize import minimize
    from statsmodels.duration.hazard_regression import PHReg

    model = PHReg(time, x, status=event)

    def loss(beta: Array) -> tuple[float, Array]:
        return (RIDGE * beta @ beta / 2 - model.loglike(beta)) / len(x), (RIDGE * beta - model.score(beta)) / len(x)

    with np.errstate(all="ignore"):  # the line search may try a step that overflows
        return minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
