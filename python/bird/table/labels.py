"""Column labels of any usual type, as plain state."""

from __future__ import annotations

import datetime
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from bird.encoded import State


def dump_labels(labels: pd.Index) -> State:
    return {
        "values": [_dump(label) for label in labels],
        "names": [_dump(name) for name in labels.names],
        "object": labels.dtype == object,
    }


def load_labels(state: State) -> pd.Index:
    values, names = ([_load(item) for item in state[key]] for key in ("values", "names"))
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(values, names=names)
    return pd.Index(values, name=names[0], dtype=object if state["object"] else None, tupleize_cols=False)


def _dump(label: Hashable) -> Any:
    if isinstance(label, tuple):
        return [_dump(part) for part in label]
    if isinstance(label, datetime.datetime):
        return {"timestamp": label.isoformat()}
    if isinstance(label, datetime.date):
        return {"date": label.isoformat()}
    if isinstance(label, float | np.floating):
        return {"float": str(label)}
    if isinstance(label, np.generic):
        return _dump(label.item())
    return label if label is None or isinstance(label, str | int) else str(label)


def _load(state: Any) -> Hashable:
    if isinstance(state, list):
        return tuple(map(_load, state))
    if isinstance(state, dict):
        ((kind, text),) = state.items()
        readers: dict[str, Any] = {"timestamp": pd.Timestamp, "date": datetime.date.fromisoformat, "float": float}
        return readers[kind](text)
    return state
