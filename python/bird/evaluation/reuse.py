"""Whether a synthetic table holds real identifiers more often than chance explains."""

from __future__ import annotations

import re
from collections.abc import Hashable

import pandas as pd

from bird import seeds
from bird.encoded import Array
from bird.evaluation.findings import Figure
from bird.table.columns.identifier import Identifier
from bird.table.encoder import Encoder

CONTROL_ROWS = 5000
# Where real numbers fill their range, every draw from it names somebody, and chance is no excuse.
FULL_RANGE = 0.95
_SHIFTS = [-3, -2, -1, 1, 2, 3]
_LAST_DIGITS = re.compile(r"[0-9]{1,18}(?=[^0-9]*$)")


def reused_identifiers(
    encoder: Encoder, matrix: Array, real: pd.DataFrame, synthetic: pd.DataFrame
) -> dict[Hashable, Figure]:
    """Each column's share of real values, beside that of made-up values or of its own values' close neighbours.

    First names and short codes often meet real ones by chance.
    """
    given = {str(label): column for label, column in synthetic.items()}
    names = [c.label for c in encoder.columns if isinstance(c, Identifier) and c.withheld and str(c.label) in given]
    if not names:
        return {}
    made_up = encoder.decode(matrix[:CONTROL_ROWS], seed=0)
    figures = {}
    for name in names:
        secrets, values, own = _texts(real[name]).unique(), _texts(given[str(name)]), _texts(made_up[name])
        if len(values) and len(own):
            nearby = _neighbours(values[:CONTROL_ROWS]).isin(secrets)
            chance = own.isin(secrets)
            if chance.mean() < nearby.mean() < FULL_RANGE:
                chance = nearby
            figures[name] = Figure.of_shares(values.isin(secrets).mean(), chance.mean(), values.nunique(), len(chance))
    return figures


def _neighbours(values: pd.Series) -> pd.Series:
    """The values with their last number a little higher or lower, and nothing for those without digits."""
    rng = seeds.stream(0, "neighbours")

    def other(digits: re.Match[str]) -> str:
        return str(abs(int(digits[0]) + int(rng.choice(_SHIFTS)))).zfill(len(digits[0]))

    changed = values.map(lambda value: _LAST_DIGITS.sub(other, value, count=1))
    return changed.where(changed != values)


def _texts(column: pd.Series) -> pd.Series:
    # A gap turns a column of integers into floats.
    return column.dropna().convert_dtypes().astype(str).astype(object).reset_index(drop=True)
