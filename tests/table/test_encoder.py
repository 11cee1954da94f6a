"""The encoder as a whole: labels, new rows, bad input and damaged state."""

import copy
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bird.table.encoder import Encoder


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"R-{i:04}" for i in range(100)],
            "price": [f"${cents / 100:,.2f}" for cents in rng.integers(1, 10**6, 100)],
            "colour": rng.choice(["red", "blue", " "], 100),
            "day": rng.choice(pd.bdate_range("2024-01-01", periods=60).strftime("%d %b %Y"), 100),
            "paid": rng.random(100) < 0.5,
            "year": 2024,
        },
        index=rng.integers(0, 9, 100),
    )


@pytest.mark.parametrize(
    "labels",
    [
        pd.RangeIndex(2),
        pd.Index([7, "7"], name="mixed"),
        pd.Index([0.5, None], dtype=object),
        pd.to_datetime(["2020-01-01", "2021-01-01"]),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2)], names=["top", None]),
    ],
)
def test_labels_come_back(labels):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 2)), columns=labels)
    encoder, matrix, _ = Encoder.fit(table)
    restored = Encoder.restore(json.loads(json.dumps(encoder.state())))
    pd.testing.assert_frame_equal(restored.decode(matrix, seed=0), table)
    np.testing.assert_array_equal(restored.encode(table), matrix)


def test_fitting_leaves_the_frame_alone_and_blanks_are_gaps(frame):
    before = frame.copy()
    encoder, matrix, _ = Encoder.fit(frame)
    pd.testing.assert_frame_equal(frame, before)
    np.testing.assert_array_equal(encoder.decode(matrix, seed=0).colour.isna(), frame.colour == " ")


def test_new_rows_may_lack_columns_and_differ_in_dtype(frame):
    encoder, _, _ = Encoder.fit(frame)
    rows = pd.DataFrame({"day": pd.to_datetime(["2024-01-03", None]), "colour": ["red", "mauve"], "price": [2.5, None]})
    matrix = encoder.encode(rows.assign(extra=1))
    assert np.isnan(matrix[1]).all()
    assert np.isnan(matrix[0, encoder.column("paid").span]).all()
    assert encoder.decode(matrix, seed=0).loc[0, ["price", "colour", "day"]].tolist() == ["$2.50", "red", "03 Jan 2024"]
    assert np.isnan(encoder.encode(pd.DataFrame(np.nan, range(2), frame.columns))).all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: f[:0], {}, "no rows"),
        (lambda f: f[[]], {}, "no columns"),
        (lambda f: f[["paid", "paid"]], {}, "columns are named 'paid'"),
        (lambda f: f.assign(tags=[[1]] * 100), {}, "'tags' holds nested"),
        (lambda f: f.assign(tags=[{"a": 1}, "b"] * 50), {}, "'tags' holds nested"),
        (lambda f: f.assign(z=1j), {}, "'z' holds nested or other"),
        (lambda f: f[:2].assign(essay=["a", "b" * 1_000_001]), {}, "'essay'.*row 2.*limit"),
        (lambda f: pd.DataFrame(np.zeros((1, 10_001))), {}, "limit is 10,000"),
        (lambda f: f, {"columns": {"color": "category"}}, "no column 'color'.*'colour'"),
        (lambda f: f, {"columns": {"colour": "label"}}, "'colour'.*'label'.*category"),
        (lambda f: f, {"columns": {"day": "date:%k"}}, "'day'.*'%k'"),
        (lambda f: f, {"columns": {"day": "date:%Y-%m-%d"}}, "'day' cannot have the type"),
        *[(lambda f: f, {"columns": {"colour": kind}}, "'colour' cannot") for kind in ("number", "date", "time")],
        (lambda f: f, {"columns": {"price": "boolean"}}, "'price' cannot.*not two"),
        (lambda f: f, {"min_count": 0}, "min_count is 0"),
    ],
)
def test_bad_input_names_its_cause(frame, change, options, message):
    with pytest.raises(ValueError, match=message):
        Encoder.fit(change(frame), **options)


def places(state, path=()):
    children = state.items() if isinstance(state, dict) else enumerate(state[:2]) if isinstance(state, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


@pytest.mark.parametrize("label", ["id", "price", "day"])
def test_damaged_state_is_refused_or_still_decodes(frame, label):
    state, refused = Encoder.fit(frame[[label]])[0].state(), 0
    for *path, key in places(state):
        for wrong in (None, -1, 10**30, "Column", []):
            damaged = parent = copy.deepcopy(state)
            for step in path:
                parent = parent[step]
            parent[key] = wrong
            try:
                encoder = Encoder.restore(damaged)
            except ValueError as error:
                assert "damaged" in str(error)
                refused += 1
            else:
                assert len(encoder.decode(np.ones((3, len(encoder.fields))), seed=0)) == 3
    assert refused > 50


CELLS = [
    st.integers(-(2**63), 2**63 - 1),
    st.integers(0, 2400),
    st.floats(),
    st.booleans(),
    st.text(max_size=8),
    st.text("0123456789-/:., $%eTZ+", max_size=10),
    st.dates().map(str),
    st.datetimes(),
    st.times().map(str),
    st.decimals(-1000, 1000, places=3).map(str),
    st.emails(domains=st.just("example.com")),
]


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(["x", "id", "name", "patient_id", "date", "phone"]),
    st.sampled_from(CELLS).flatmap(lambda cells: st.lists(cells | st.none(), min_size=1, max_size=12)),
    st.sampled_from([1, 6]),
)
def test_any_column_comes_back_with_its_dtype(label, cells, repeats):
    table = pd.DataFrame({label: cells * repeats})
    try:
        encoder, matrix, _ = Encoder.fit(table)
    except ValueError as error:
        if "the rows are about only" not in str(error):
            raise
        encoder, matrix, _ = Encoder.fit(table, min_count=1)
    made = Encoder.restore(json.loads(json.dumps(encoder.state(), allow_nan=False))).decode(matrix, seed=0)
    assert made.shape == table.shape
    assert made.dtypes.equals(table.dtypes)
    assert made[label][table[label].isna()].isna().all()


def test_decoding_codes_imports_nothing_heavy(frame):
    script = (
        "import json, sys, numpy; from bird.table.encoder import Encoder;"
        "e = Encoder.restore(json.load(sys.stdin)); e.decode(numpy.ones((9, len(e.fields))), seed=0);"
        "print(sorted({'faker', 'duckdb', 'sklearn'} & set(sys.modules)))"
    )
    state = json.dumps(Encoder.fit(frame)[0].state())
    run = subprocess.run([sys.executable, "-c", script], input=state, capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "[]"
