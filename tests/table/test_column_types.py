"""Each column is detected as what it is, and comes back from the matrix as it went in."""

import datetime
import json
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bird.encoded import LARGEST
from bird.table.encoder import Encoder

N = 240
rng = np.random.default_rng(0)
WHOLE = rng.integers(-40, 90, N)
CENTS = rng.integers(-300_000, 900_000, N) / 100
REAL = rng.normal(size=N) * 10.0 ** rng.integers(-2, 4, N)
LABELS = rng.choice(["red", "None", "NA", "grün"], N)
FLAGS = rng.random(N) < 0.4
GAPS = rng.random(N) < 0.2
DAYS = pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, N), "D"))
SECONDS = pd.Series(pd.to_timedelta(rng.integers(0, 86_400, N), "s"))
STAMPS = DAYS + SECONDS
LONG = pd.Series(pd.to_timedelta(rng.integers(-90_000, 400_000, N), "s"))


def spelled(pattern, values):
    return pd.Series([pattern.format(value) for value in values])


def gappy(values, dtype=None):
    return pd.Series(values, dtype=dtype).mask(GAPS)


def objects(values):
    return pd.Series([None if gap else value for value, gap in zip(values, GAPS, strict=True)], dtype=object)


CASES = {
    "number": {
        "int64": pd.Series(WHOLE),
        "int8": pd.Series(WHOLE, dtype="int8"),
        "uint64": pd.Series(WHOLE + 40, dtype="uint64"),
        "nullable": gappy(WHOLE, "Int16"),
        "nullable float": gappy(CENTS, "Float64"),
        "arrow": gappy(WHOLE, "int32[pyarrow]"),
        "sparse": pd.Series(WHOLE * FLAGS, dtype="Sparse[int64]"),
        "zero or one": pd.Series(FLAGS * 1),
        "cents": gappy(CENTS),
        "full precision": pd.Series(REAL),
        "tiny and huge": pd.Series(REAL * 10.0 ** rng.integers(-200, 200, N)),
        "float32": pd.Series(REAL, dtype="float32"),
        "float16": pd.Series(WHOLE / 4, dtype="float16"),
        "infinite": pd.Series(np.where(GAPS, np.inf, CENTS)),
        "objects": objects(WHOLE.tolist()),
        "decimals": objects([Decimal(f"{value:.2f}") for value in CENTS]),
        "text": spelled("{}", WHOLE),
        "fixed decimals": spelled("{:.2f}", CENTS),
        "signed": spelled("{:+.1f}", CENTS),
        "dollars": spelled("${:,.2f}", CENTS).str.replace("$-", "-$"),
        "brackets": spelled("{:,.2f}", CENTS).str.replace(r"-(.*)", r"(\1)", regex=True),
        "euros": spelled("{:,.2f} €", CENTS).str.translate(str.maketrans(",.", ".,")),
        "decimal comma": spelled("{:.2f}", CENTS).str.replace(".", ","),
        "percent": gappy(spelled("{}%", WHOLE)),
        "gap word": spelled("{}", WHOLE).mask(GAPS, "n/a"),
        "gap word and gaps": gappy(spelled("{}", WHOLE).mask(FLAGS, "None")),
        "words": spelled("{}", WHOLE).mask(GAPS, "<5").mask(GAPS & FLAGS, "refused"),
        "mixed objects": pd.Series(WHOLE, dtype=object).mask(GAPS, "refused"),
    },
    "category": {
        "text": gappy(LABELS),
        "objects": objects(LABELS.tolist()),
        "string": gappy(LABELS, "string[python]"),
        "arrow": gappy(LABELS, pd.ArrowDtype(pa.large_string())),
        "unused level": gappy(LABELS, pd.CategoricalDtype(["red", "blue", "grün", "None", "NA"])),
        "ordered": gappy(WHOLE % 3, pd.CategoricalDtype([2, 0, 1], ordered=True)),
        "intervals": pd.Series(pd.cut(WHOLE, [-50, 0, 50, 100])),
        "leading zeros": spelled("{:05}", WHOLE % 7 * 1111),
        "bytes": objects([label.encode() for label in LABELS]),
        "mixed": pd.Series([1, "one", 2.5] * (N // 3)),
        "versions": spelled("1.{}.10", WHOLE % 5 + 1),
        "uuids": pd.Series([uuid.UUID(int=int(k) % 3) for k in WHOLE]),
        "one label and gaps": gappy(["x"] * N),
    },
    "boolean": {
        "bool": pd.Series(FLAGS),
        "nullable": gappy(FLAGS, "boolean"),
        "objects": objects(FLAGS.tolist()),
        "yes": gappy(np.where(FLAGS, "Yes", "No")),
        "capitals": pd.Series(np.where(FLAGS, "TRUE", "FALSE")),
        "one true": pd.Series(np.arange(N) == 7),
    },
    "date": {
        "days": gappy(DAYS),
        **{unit: gappy(STAMPS.dt.as_unit(unit)) for unit in ("s", "ms", "us", "ns")},
        "nanoseconds": STAMPS.dt.as_unit("ns") + pd.to_timedelta(rng.integers(0, 10**9, N), "ns"),
        "zone": gappy(STAMPS.dt.tz_localize("UTC").dt.tz_convert("America/New_York")),
        "fixed zone": STAMPS.dt.tz_localize(datetime.timezone(datetime.timedelta(hours=5, minutes=30))),
        "date objects": objects(DAYS.dt.date),
        "datetime objects": objects([stamp.to_pydatetime() for stamp in STAMPS]),
        "arrow": gappy(DAYS.dt.date, "date32[pyarrow]"),
        "periods": DAYS.dt.to_period("M"),
        "integers": DAYS.dt.strftime("%Y%m%d").astype("int64"),
        "integers with gaps": gappy(DAYS.dt.strftime("%Y%m%d").astype("int64")),
        "integers with zeros": DAYS.dt.strftime("%Y%m%d").astype("int64").mask(GAPS, 0),
        "unpadded": spelled("{0.month}/{0.day}/{0.year}", DAYS),
        "capitals": DAYS.dt.strftime("%d-%b-%y").str.upper(),
        "quarters": spelled("{0.year}-Q{0.quarter}", DAYS),
        "milliseconds": STAMPS.dt.strftime("%Y-%m-%d %H:%M:%S.") + spelled("{:03}", WHOLE + 40),
        "offsets": STAMPS.dt.tz_localize("UTC").dt.tz_convert("Europe/Paris").map(pd.Timestamp.isoformat),
        "the 1500s": DAYS.dt.strftime("%Y-%m-%d").mask(np.arange(N) < 3, "1521-03-04"),
        "open end": DAYS.dt.strftime("%Y-%m-%d").mask(GAPS, "9999-12-31"),
        **{
            pattern: gappy(STAMPS.dt.strftime(pattern))
            for pattern in (
                *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%Y/%m/%d", "%Y-%m", "%b %Y", "%Y%m%d"),
                *("%d %B %Y", "%b %d, %Y", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M", "%m/%d/%Y %I:%M:%S %p"),
                *("%Y-%m-%d %H:%M:%S UTC", "%a, %d %b %Y %H:%M:%S +0200", "%Y%m%d%H%M%S"),
            )
        },
    },
    "time": {
        "objects": objects(STAMPS.dt.time),
        "text": gappy(STAMPS.dt.strftime("%H:%M:%S")),
        "twelve hours": STAMPS.dt.strftime("%I:%M %p").str.lstrip("0"),
        "integers": STAMPS.dt.hour * 100 + STAMPS.dt.minute,
        "four digits": STAMPS.dt.strftime("%H%M"),
    },
    "duration": {
        "typed": gappy(LONG),
        "objects": objects([value.to_pytimedelta() for value in LONG]),
        "pandas": LONG.map(str),
        "python": pd.Series([str(value.to_pytimedelta()) for value in LONG]),
        "clock": pd.Series([f"{k % 70}:{k % 60:02}:00" for k in WHOLE + 40]),
        "iso": pd.Series([f"PT{k % 9 + 1}H{k % 50 + 1}M" for k in WHOLE]),
    },
    "constant": {
        "number": pd.Series([2**62 + 1] * N),
        "text": pd.Series(["same"] * N),
        "boolean": pd.Series([True] * N),
        "date": pd.Series([pd.Timestamp("2020-02-02 10:00", tz="Asia/Tokyo")] * N),
        "either order": pd.Series(["01/02/2024"] * N),
        "categorical": pd.Series(["a"] * N, dtype=pd.CategoricalDtype(["a", "b"])),
    },
    "empty": {
        "floats": pd.Series([np.nan] * N),
        "objects": pd.Series([None] * N),
        "nullable": pd.Series([None] * N, dtype="Int64"),
        "dates": pd.Series([pd.NaT] * N),
        "categorical": pd.Series([None] * N, dtype="category"),
    },
}
EVERY = [pytest.param(kind, column, id=f"{kind}-{name}") for kind in CASES for name, column in CASES[kind].items()]
ORDERED = [case for case in EVERY if case.values[0] in ("number", "date", "time", "duration")]


def fit(column, **options):
    frame = pd.DataFrame({"x": column})
    encoder, matrix, _ = Encoder.fit(frame, **options)
    return frame, Encoder.restore(json.loads(json.dumps(encoder.state(), allow_nan=False))), matrix


def between(converter, low, high):
    return converter.bounds(converter.position(low), converter.position(high))


def within(condition, matrix):
    inside = np.full(len(matrix), condition is not None)
    for j, intervals in (condition or {}).items():
        x = matrix[:, j]
        inside &= np.any([np.isnan(x) if np.isnan(low) else (low <= x) & (x <= high) for low, high in intervals], 0)
    return inside


@pytest.mark.parametrize(("kind", "column"), EVERY)
def test_round_trip(kind, column):
    frame, encoder, matrix = fit(column)
    assert encoder.columns[0].kind == kind
    pd.testing.assert_frame_equal(encoder.decode(matrix, seed=0), frame, check_exact=True)
    np.testing.assert_array_equal(encoder.encode(frame), np.where(frame.isna(), np.nan, matrix))
    assert encoder.decode(matrix[:0], seed=0).dtypes.equals(frame.dtypes)
    assert encoder.decode(matrix * np.nan, seed=0).shape == frame.shape


@pytest.mark.parametrize(("kind", "column"), EVERY)
def test_the_matrix_keeps_its_fields_promises(kind, column):
    _, encoder, matrix = fit(column)
    assert matrix.shape == (N, len(encoder.fields))
    for field, values in zip(encoder.fields, matrix.T, strict=True):
        values = values[~np.isnan(values)]
        assert np.isfinite(values).all()
        if field.n_levels:
            assert set(values) <= set(range(field.n_levels))
        elif field.step:
            np.testing.assert_allclose(values / field.step, np.rint(values / field.step), rtol=1e-12)


@pytest.mark.parametrize(("kind", "column"), EVERY)
def test_positions_agree_before_and_after_decoding(kind, column):
    frame, encoder, matrix = fit(column)
    converter = encoder.columns[0]
    np.testing.assert_array_equal(converter.positions(matrix), converter.comparable(frame.x))
    filled = ~np.isnan(converter.comparable(frame.x))
    placed = converter.place(converter.positions(matrix))
    np.testing.assert_allclose(converter.positions(placed), converter.positions(matrix), rtol=1e-15)
    value = frame.x[filled].tolist()[:1]
    if value:
        assert within(between(converter, value[0], value[0]), matrix)[frame.x.isin(value)].all()
    assert within(converter.gap(), matrix)[frame.x.isna()].all()
    assert not within(converter.gap(), matrix)[filled].any()


@pytest.mark.parametrize(("kind", "column"), ORDERED)
def test_bounds_hold_every_row_in_range_and_few_others(kind, column):
    frame, encoder, matrix = fit(column)
    converter = encoder.columns[0]
    positions = converter.comparable(frame.x)
    order = np.argsort(positions)[: np.isfinite(positions).sum()]
    a, b = order[len(order) // 4], order[len(order) // 2]
    for is_open in (False, True):
        wanted = (positions >= positions[a]) & (positions <= positions[b])
        wanted &= ~(is_open & np.isin(positions, positions[[a, b]]))
        low, high = np.nextafter(positions[[a, b]], [np.inf, -np.inf]) if is_open else positions[[a, b]]
        got = within(converter.bounds(float(low), float(high)), matrix)
        assert got[wanted].all()
        assert got.sum() <= wanted.sum() + 5
    assert within(converter.bounds(-LARGEST, LARGEST), matrix).sum() == len(order)


@pytest.mark.parametrize(
    ("column", "text", "position"),
    [
        (CASES["number"]["dollars"], "$1,200.50", 1200.5),
        (CASES["number"]["dollars"], "1200.5", 1200.5),
        (CASES["number"]["int64"], " -3 ", -3),
        (CASES["date"]["%d/%m/%Y"], "02/01/1970", 86_400),
        (CASES["date"]["%d/%m/%Y"], "1970-01-02", 86_400),
        (CASES["date"]["integers"], "1970-01-02", 86_400),
        (CASES["date"]["days"], datetime.date(1970, 1, 2), 86_400),
        (CASES["date"]["zone"], "1970-01-01", 5 * 3600),
        (CASES["date"]["zone"], "1970-01-01T00:00+01:00", -3600),
        (CASES["time"]["integers"], "1730", 63_000),
        (CASES["time"]["integers"], "5:30 pm", 63_000),
        (CASES["time"]["text"], datetime.time(17, 30), 63_000),
        (CASES["duration"]["typed"], "90 min", 5400),
        (CASES["duration"]["iso"], "01:30:00", 5400),
        (CASES["boolean"]["yes"], True, 1),
        (CASES["boolean"]["bool"], "no", 0),
        (CASES["category"]["ordered"], "0", 1),
    ],
)
def test_users_write_values_in_several_ways(column, text, position):
    assert fit(column)[1].columns[0].position(text) == position


@pytest.mark.parametrize("kind", ["number", "category", "boolean", "date", "time", "duration", "constant"])
def test_an_unreadable_value_names_itself_and_the_column(kind):
    converter = fit(next(iter(CASES[kind].values())))[1].columns[0]
    with pytest.raises(ValueError, match=r"(?=.*'x')(?=.*'zebra')"):
        converter.position("zebra")


def test_a_range_between_two_steps_cannot_be_met():
    assert fit(WHOLE)[1].columns[0].bounds(3.2, 3.8) is None
    assert between(fit(DAYS)[1].columns[0], "2021-06-01 12:00", "2021-06-01 12:00") is None
    assert fit([7] * N)[1].columns[0].bounds(8, LARGEST) is None
    assert fit([7] * N)[1].columns[0].bounds(6, LARGEST) == {}
