"""Whatever a model draws between the real values, the column keeps its habits."""

import numpy as np
import pandas as pd
import pytest

from bird.table.encoder import Encoder


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def blind(column, label="x", **options):
    """What a model that knows only each field's range would make."""
    encoder, matrix, _ = Encoder.fit(pd.DataFrame({label: column}), **options)
    drawn = np.random.default_rng(2).uniform(np.nanmin(matrix, 0), np.nanmax(matrix, 0), (2000, matrix.shape[1]))
    for j, field in enumerate(encoder.fields):
        if step := 1 if field.n_levels else field.step:
            drawn[:, j] = np.rint(drawn[:, j] / step) * step
    return encoder.decode(drawn, seed=0)[label]


def test_prices_keep_two_decimals_beside_a_huge_outlier(rng):
    prices = blind(np.append(rng.integers(1, 9999, 500) / 100, 9.87e11))
    assert prices.eq(prices.round(2)).all()
    assert not prices.eq(prices.round(1)).all()


def test_sums_of_cents_are_cents(rng):
    totals = blind(rng.integers(1, 9999, 500) / 100 - rng.integers(1, 9999, 500) / 100)
    assert totals.eq(totals.round(2)).all()


def test_coordinates_stay_fractional(rng):
    assert blind(rng.uniform(50, 51, 500)).astype(str).str.len().median() > 15


def test_a_step_keeps_its_offset(rng):
    assert set((blind(rng.integers(1, 500, 400) + 0.99) % 1).round(9)) == {0.99}


def test_sentinels_do_not_hide_the_step(rng):
    real = np.concatenate([rng.integers(0, 200, 500) * 100, [-999] * 20, [19_901] * 20, [19_900]])
    made = blind(real)
    assert set(made[made % 100 != 0]) == {-999, 19_901}
    encoder, matrix, _ = Encoder.fit(pd.DataFrame({"x": real}))
    for value in (-999, 19_900, 19_901):
        ((low, high),) = encoder.columns[0].bounds(value, value)[0]
        np.testing.assert_array_equal((matrix[:, 0] >= low) & (matrix[:, 0] <= high), real == value)


@pytest.mark.parametrize(
    "habit", [lambda x: float(f"{x:.4g}"), lambda x: float(np.float32(x)), lambda x: float(str(np.float32(x)))]
)
def test_precision_is_kept(rng, habit):
    made = blind([habit(x) for x in rng.lognormal(0, 3, 500)])
    assert made.eq(made.map(habit)).all()


def test_weekdays_and_office_hours(rng):
    days = rng.choice(pd.bdate_range("2023-01-01", "2023-12-31"), 600)
    stamps = pd.Series(days + pd.to_timedelta(rng.integers(36, 68, 600) * 15, "min")).dt.tz_localize("Europe/Paris")
    made = blind(stamps)
    assert made.dtype == stamps.dtype
    assert set(made.dt.day_of_week) == set(range(5))
    assert set(made.dt.hour) == set(range(9, 17))
    assert set(made.dt.minute) == {0, 15, 30, 45}


@pytest.mark.parametrize("frequency", ["MS", "ME", "QS", "QE", "YS", "YE", "SMS", "SME", "W-WED", "14D", "10D", "6h"])
def test_regular_dates_stay_regular(rng, frequency):
    schedule = pd.date_range("2001-01-01", periods=90, freq=frequency)
    made = blind(rng.choice(schedule, 60))
    assert made.isin(schedule).all()
    assert made.nunique() > 70


def test_a_mistyped_date_does_not_break_the_rhythm(rng):
    days = pd.Series(rng.choice(pd.bdate_range("2023-01-01", "2023-12-31"), 600)).dt.strftime("%Y-%m-%d")
    days = days.mask(days.index == 0, "1523-03-04")
    assert np.is_busday(blind(days).to_numpy().astype("M8[D]")).all()


def test_quiet_weekends_get_a_field(rng):
    days = pd.date_range("2020-01-01", "2023-12-31")
    weights = np.where(days.day_of_week < 5, 1, 0.2)
    frame = pd.DataFrame({"x": rng.choice(days, 3000, p=weights / weights.sum())})
    encoder, matrix, _ = Encoder.fit(frame)
    np.testing.assert_array_equal(matrix[:, 1], frame.x.dt.day_of_week)
    pd.testing.assert_frame_equal(encoder.decode(matrix, seed=0), frame)


def test_times_without_a_rhythm_are_one_field(rng):
    stamps = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 10**8, 2000), "s")
    assert len(Encoder.fit(pd.DataFrame({"x": stamps}))[0].fields) == 1


@pytest.mark.parametrize("unit", [1, 1000, 10**9])
def test_counts_since_1970_keep_their_rhythm(rng, unit):
    days = rng.choice(pd.bdate_range("2023-01-01", "2023-12-31"), 300).astype("M8[s]").astype(np.int64)
    made = blind(days * unit, "created_at") // unit
    assert np.is_busday(made.to_numpy().astype("M8[s]").astype("M8[D]")).all()


def test_clock_integers_skip_the_minutes_past_59(rng):
    assert (blind(rng.integers(5, 23, 900) * 100 + rng.integers(0, 60, 900)) % 100).max() == 59


EITHER_ORDER = [f"{a:02}/{b:02}/2024" for a in range(1, 13) for b in range(1, 13)]


def test_an_open_order_of_day_and_month_is_not_guessed():
    frame = pd.DataFrame({"when": EITHER_ORDER})
    with pytest.raises(ValueError, match=r"'when'.*'date:%d/%m/%Y' or 'date:%m/%d/%Y'"):
        Encoder.fit(frame)
    for pattern, second in (("%d/%m/%Y", "2024-02-01"), ("%m/%d/%Y", "2024-01-02")):
        column = Encoder.fit(frame, columns={"when": f"date:{pattern}"})[0].columns[0]
        assert column.comparable(frame.when)[1] == column.position(second)


def test_another_column_settles_the_order():
    frame = pd.DataFrame({"when": EITHER_ORDER, "other": ["01/31/2024", "02/28/2024"] * 72})
    column = Encoder.fit(frame)[0].columns[0]
    assert column.position("01/02/2024") == column.position("2024-01-02")


def test_dates_in_two_formats_come_out_in_the_usual_one():
    days = pd.Series(pd.date_range("2024-01-01", periods=100))
    iso = days.dt.strftime("%Y-%m-%d")
    encoder, matrix, _ = Encoder.fit(pd.DataFrame({"x": iso.mask(days.index % 4 == 1, days.dt.strftime("%d %b %Y"))}))
    assert encoder.decode(matrix, seed=0).x.equals(iso)


def test_date_objects_among_datetimes_do_not_cost_the_times():
    stamps = pd.date_range("2024-01-01", periods=40, freq="12h")
    mixed = pd.Series([stamp.to_pydatetime() if stamp.hour else stamp.date() for stamp in stamps], dtype=object)
    encoder, matrix, _ = Encoder.fit(pd.DataFrame({"x": mixed}))
    assert encoder.decode(matrix, seed=0).x.tolist() == stamps.tolist()


@pytest.mark.parametrize("zone", ["Europe/Paris", "Europe/Dublin", "America/Toronto", "Australia/Melbourne"])
def test_offsets_in_text_follow_the_season(rng, zone):
    instants = pd.Series(pd.to_datetime(rng.integers(1.6e9, 1.7e9, 600), unit="s", utc=True))
    encoder, matrix, _ = Encoder.fit(pd.DataFrame({"at": instants.dt.tz_convert(zone).map(pd.Timestamp.isoformat)}))
    drawn = rng.uniform(matrix.min(axis=0), matrix.max(axis=0), (30_000, matrix.shape[1]))
    made = encoder.decode(drawn, seed=0)["at"]
    assert made.tolist() == pd.to_datetime(made, utc=True).dt.tz_convert(zone).map(pd.Timestamp.isoformat).tolist()


def test_offsets_of_several_places_stay_as_they_are(rng):
    days = pd.to_datetime(rng.integers(1.6e9, 1.7e9, 600), unit="s").strftime("%Y-%m-%dT%H:%M:%S")
    frame = pd.DataFrame({"at": days + pd.Index(rng.choice(["+01:00", "+02:00"], 600))})
    encoder, matrix, _ = Encoder.fit(frame)
    assert encoder.decode(matrix, seed=0)["at"].tolist() == frame["at"].tolist()


def test_offsets_of_several_zones_keep_to_their_seasons(rng):
    zones = ["Europe/Berlin", "America/New_York", "Asia/Tokyo"]
    instants = pd.to_datetime(rng.integers(1.6e9, 1.7e9, 600), unit="s", utc=True)
    made = blind([instant.tz_convert(rng.choice(zones)).isoformat() for instant in instants])
    assert made.str[-6:].nunique() == 5
    possible = [pd.to_datetime(made, utc=True).dt.tz_convert(zone).map(pd.Timestamp.isoformat) for zone in zones]
    assert np.any([made == texts for texts in possible], axis=0).all()


def test_short_years_of_birth_lie_in_the_past(rng):
    born = pd.Series(pd.Timestamp("1935-01-01") + pd.to_timedelta(rng.integers(25_000, size=300), "D"))
    texts = born.dt.strftime("%d/%m/%y")
    column = Encoder.fit(pd.DataFrame({"DOB": texts}))[0].columns[0]
    np.testing.assert_array_equal(column.comparable(texts), (born - pd.Timestamp(0)).dt.total_seconds())


def test_a_header_in_another_script_is_not_a_missing_one(rng):
    salaries = rng.choice(np.arange(30_000, 70_000), 200, replace=False)
    assert blind(salaries, "Зарплата").between(30_000, 70_000).all()


def test_the_unnamed_index_of_a_filtered_frame_stays_unique(rng):
    assert blind(np.flatnonzero(rng.random(500) < 0.3), "column_1").is_unique


@pytest.mark.parametrize("spelling", ["{:.1f} hPa", "{:.0f} mg/dL", "{:.3f}V", "{:.1f}%RH", "{:.2f} µmol/L"])
def test_a_measurement_may_have_any_unit(rng, spelling):
    made = blind([spelling.format(value) for value in rng.uniform(120, 380, 300)])
    assert made.str.endswith(spelling.split("}")[1]).all()
    assert made.str.extract(r"([\d.]+)")[0].astype(float).between(120, 380).all()


@pytest.mark.parametrize("spelling", ["{}X", "{} bedrooms", "{} Elm"])
def test_codes_and_a_few_labels_are_no_measurements(rng, spelling):
    numbers = rng.integers(2, 7, 300) if "bed" in spelling else rng.integers(100, 999, 300)
    cells = [spelling.format(n).replace("Elm", rng.choice(["Elm", "Oak", "Ash"])) for n in numbers]
    assert Encoder.fit(pd.DataFrame({"x": cells}))[0].columns[0].kind != "number"


@pytest.mark.parametrize(
    ("zone", "pattern"),
    [
        ("Europe/Berlin", "%Y-%m-%d %H:%M:%S %Z"),
        ("America/New_York", "%m/%d/%Y %I:%M:%S %p %Z"),
        ("Etc/GMT-1", "%Y/%m/%d %I:%M:%S %p GMT+1"),
        ("Asia/Kolkata", "%Y/%m/%d %H:%M:%S GMT+5:30"),
        ("Etc/GMT+11", "%Y/%m/%d %H:%M:%S UTC-11"),
        ("UTC", "%a %b %e %H:%M:%S %Y"),
    ],
)
def test_times_as_forms_and_logs_write_them(rng, zone, pattern):
    seconds = rng.integers(1.6e9, 1.7e9, 300)
    texts = pd.Series(pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone).strftime(pattern))
    encoder, matrix, _ = Encoder.fit(pd.DataFrame({"x": texts}))
    np.testing.assert_array_equal(encoder.columns[0].comparable(texts), seconds)
    assert encoder.decode(matrix, seed=0)["x"].tolist() == texts.str.replace("  ", " ").tolist()
