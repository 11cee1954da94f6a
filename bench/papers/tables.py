"""The papers' tables, prepared as the papers describe."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

from bird.seeds import derive

MINIBOONE_ROWS = 20_000
ADULT_ROWS = 10_000
FRAUD_COLUMNS = [*(f"V{k}" for k in range(1, 11)), "Class"]


def draw(folder: Path, name: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows to train on, and unseen ones. The whole of Banknote leaves none."""
    state = derive(seed, name) % 2**32
    if name == "blobs":
        values, _ = make_blobs([1940, 60], 10, random_state=state, shuffle=False)
        return _alternate(pd.DataFrame(values).add_prefix("x"))
    rows = _read(folder, {"banknote-half": "banknote", "fraud": "creditcard"}.get(name, name))
    rows = rows.sample(frac=1, random_state=state)
    if name == "fraud":
        return _alternate(pd.concat([rows[rows.Class == 0][:1960], rows[rows.Class == 1][:40]])[FRAUD_COLUMNS])
    if name in ("adult", "metabric", "std"):
        rows = _coarse_adult(rows[:ADULT_ROWS]) if name == "adult" else rows
        return rows[: 4 * len(rows) // 5], rows[4 * len(rows) // 5 :]
    half = len(rows) // 2
    n = {"banknote": len(rows), "banknote-half": half, "miniboone": min(MINIBOONE_ROWS, half)}.get(name, 1000)
    return rows.iloc[:n, :-1], rows.iloc[n : 2 * n, :-1]


def with_minority(name: str, rows: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
    """The rows with a `Class` column. For the blobs, that is whether the small blob's centre is the nearer."""
    if name == "fraud":
        return rows
    large, small = (np.linalg.norm(rows - part.mean(), axis=1) for part in (train[:970], train[970:]))
    return rows.assign(Class=(small < large).astype(int))


@cache
def _read(folder: Path, name: str) -> pd.DataFrame:
    paths = sorted(folder.glob(f"{name}.csv*"))
    if not paths:
        raise FileNotFoundError(f"{folder} has no {name}.csv or {name}.csv.gz")
    return pd.read_csv(paths[0])


def _alternate(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    return rows[::2], rows[1::2]


def _coarse_adult(rows: pd.DataFrame) -> pd.DataFrame:
    names = ("hours-per-week", "capital-gain", "capital-loss")
    quartiles = {name: pd.qcut(rows[name], 4, labels=False, duplicates="drop") for name in names}
    return rows.drop(columns="education-num").assign(**quartiles)
