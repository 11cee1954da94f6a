import base64
import datetime
import decimal
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bird.table.frames import from_pandas, to_pandas

ARROW = pa.table(
    {
        "big": pa.array([2**63 + 1, None], pa.uint64()),
        "small": pa.array([1, 2], pa.int8()),
        "real": pa.array([0.5, None], pa.float32()),
        "flag": [True, None],
        "text": ["a", None],
        "label": pa.array(["canary", "b"]).dictionary_encode(),
        "day": [datetime.date(1500, 1, 1), None],
        "at": pa.array([0, None], pa.timestamp("ms", "Europe/Paris")),
        "clock": [datetime.time(9, 30), None],
        "took": [datetime.timedelta(seconds=5), None],
        "price": pa.array([decimal.Decimal("1.50"), None], pa.decimal128(9, 2)),
        "nothing": [None, None],
    }
)


def round_trip(table):
    frame, description = to_pandas(table)
    return from_pandas(frame, json.loads(json.dumps(description)))


@pytest.mark.parametrize("table", [ARROW, ARROW.to_batches()[0]], ids=["table", "batch"])
def test_arrow_comes_back_the_same(table):
    assert round_trip(table).equals(table)


def test_polars_comes_back_the_same_and_its_labels_are_not_in_the_description():
    table = pl.DataFrame(ARROW).with_columns(level=pl.Series(["low", "canary"], dtype=pl.Enum(["low", "canary"])))
    again = round_trip(table)
    assert again.schema == table.schema
    assert again.to_dicts() == table.to_dicts()
    description = to_pandas(table)[1]
    assert b"canary" not in base64.b64decode(description["schema"])


@pytest.mark.parametrize("dtype", ["float32", "int16", "bool", "U5", object])
def test_an_array_comes_back_the_same(dtype):
    array = np.arange(6).reshape(3, 2).astype(dtype)
    np.testing.assert_array_equal(round_trip(array), array, strict=True)


def test_longer_text_is_not_cut_to_an_arrays_width():
    _, description = to_pandas(np.array([["ab"]]))
    assert from_pandas(pd.DataFrame([["abcdef"]]), description).tolist() == [["abcdef"]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[1, 2]], "is a list"),
        (np.zeros(3), "2-D"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "named 'a'"),
        (pl.DataFrame({"tags": [[1]]}), "'tags' holds nested"),
    ],
)
def test_what_is_no_flat_table_is_refused(table, message):
    with pytest.raises(ValueError, match=message):
        to_pandas(table)


@pytest.mark.parametrize("description", [{}, {"kind": "arrow", "schema": "AAAA"}, {"kind": "numpy", "dtype": "?x"}])
def test_a_damaged_description_is_refused(description):
    with pytest.raises(ValueError, match="damaged"):
        from_pandas(pd.DataFrame({"a": [1]}), description)
