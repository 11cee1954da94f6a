"""Tables and requests that have broken other synthesizers, through the whole product."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import bird
from product.common import Shuffler, patients, quick

N = 600


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def days(counts):
    return pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(counts, "D"))


def synthesize(cells, n=3000, generator="gmm", **settings):
    table = pd.DataFrame(cells)
    rows = quick(generator, **settings).fit(table).sample(n)
    pd.testing.assert_series_equal(rows.dtypes, table.dtypes)
    return rows


def orders(rng):
    """A few listed prices, a product, and a sum on top of it."""
    item, quantity = rng.zipf(1.5, N) % 12, rng.geometric(0.5, N)
    price = (rng.choice(200, 12, replace=False) + 2.99)[item]
    total = (price * quantity).round(2)
    postage = np.where(rng.random(N) < 0.2, 0, rng.gamma(9, 1, N).round(2))
    columns = {"item": [f"item {k}" for k in item], "price": price, "quantity": quantity, "total": total}
    return pd.DataFrame({**columns, "postage": postage, "gross": (total + postage).round(2)})


def test_unique_text_is_in_neither_the_rows_nor_the_model(rng, tmp_path):
    notes = [f"seen by zq{code:x} today" for code in rng.choice(10**9, 5000, replace=False)]
    model = quick().fit(pd.DataFrame({"note": notes, "x": rng.integers(5, size=5000)}))
    model.save(tmp_path / "model.bird")
    assert not model.sample()["note"].isin(notes).any()
    assert (tmp_path / "model.bird").stat().st_size < 20_000


def test_a_category_of_many_levels_keeps_its_tie(rng):
    code = rng.permutation(np.repeat(np.arange(200), 10))
    rows = synthesize({"city": [f"town {k}" for k in code], "x": code % 7 + rng.normal(0, 0.5, 2000)}, 2000, "chain")
    assert rows["city"].nunique() > 190
    assert np.corrcoef(rows["city"].str[5:].astype(int) % 7, rows["x"])[0, 1] > 0.8


def test_ten_rows_with_a_constant_and_an_empty_column(rng):
    rows = synthesize({"x": rng.normal(size=10), "same": "a", "none": np.nan})
    assert rows["x"].nunique() > 100 and (rows["same"] == "a").all() and rows["none"].isna().all()


def test_zeros_cents_outliers_and_coordinates(rng):
    amount = np.where(rng.random(N) < 0.4, 0, 5 + rng.lognormal(3, 1, N))
    price = np.append(rng.lognormal(3, 0.5, N - 1).round(2), 9e9)
    rows = synthesize({"amount": amount, "price": price, "latitude": rng.normal(52, 0.1, N)})
    assert (rows["amount"] == 0).mean() == pytest.approx((amount == 0).mean(), abs=0.04)
    assert not rows["amount"].between(0, 4, inclusive="neither").any()
    assert rows["price"].equals(rows["price"].round(2)) and rows["price"].max() < 1000
    assert (rows["latitude"] != rows["latitude"].round(6)).mean() > 0.99


def test_codes_postcodes_and_labels_that_look_like_gaps(rng, tmp_path):
    labels = {"code": [3, 17, 250], "zip": ["02134", "00501", "10001"], "pain": ["None", "NA", "mild"]}
    pd.DataFrame({name: rng.choice(values, N) for name, values in labels.items()}).to_csv(
        tmp_path / "real.csv", index=False
    )
    rows = quick(columns={"code": "category"}).fit(tmp_path / "real.csv").sample()
    assert {name: set(rows[name]) for name in rows} == {name: set(values) for name, values in labels.items()}


def test_dtypes_labels_and_numbers_under_headers_of_identifiers(rng):
    x = rng.normal(size=N)
    rows = synthesize(
        {
            0: pd.array(np.where(x > 1, None, rng.integers(50, size=N)), "Int8"),
            5: pd.array(np.where(x < -1, None, x > 0), "boolean"),
            2: pd.Categorical(rng.choice(["low", "high"], N), ["low", "mid", "high"], ordered=True),
            "name_length": np.rint(20 + 3 * x).astype(int),
            "id_score": x + rng.normal(0, 0.2, N),
        }
    )
    assert rows["name_length"].corr(rows["id_score"]) > 0.9


def test_dates_with_gaps_zones_and_slips(rng):
    slipped = days(rng.integers(900, size=N)).astype("datetime64[s]")
    slipped[:3] = np.datetime64("1520-03-04")
    sparse = days(rng.integers(900, size=N)).where(rng.random(N) < 0.2)
    zoned = days(rng.random(N) * 900).dt.floor("s").dt.as_unit("ms").dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    rows = synthesize({"slipped": slipped, "sparse": sparse, "zoned": zoned})
    assert rows["slipped"].min().year > 2000
    assert rows["sparse"].isna().mean() == pytest.approx(sparse.isna().mean(), abs=0.04)


@pytest.mark.parametrize("n_rows", [10, 30, N])
def test_two_dates_stay_in_order_in_a_table_of_any_size(rng, n_rows):
    start = rng.integers(900, size=n_rows)
    end = days(start + rng.integers(60, size=n_rows)).where(np.arange(n_rows) % 5 > 0)
    rows = synthesize({"start": days(start), "end": end})
    assert rows["end"].notna().mean() > 0.5 and not (rows["end"] < rows["start"]).any()


def test_rules_do_not_shift_the_share_of_gaps(rng):
    """Nearly half of the filled rows break the order when its columns are drawn apart."""
    status = rng.choice(["open", "closed"], 2000, p=[0.3, 0.7])
    low, high = np.sort(rng.normal(size=(2, 2000)), axis=0)
    columns = {"status": status, "low": low, "high": np.where(status == "open", np.nan, high)}
    columns["higher"] = np.where(rng.random(2000) < 0.5, np.nan, low + rng.exponential(size=2000))
    rows = synthesize(columns, 10_000, Shuffler)
    assert rows["high"].isna().equals(rows["status"] == "open")
    assert rows[["high", "higher"]].isna().mean().tolist() == pytest.approx([0.3, 0.5], abs=0.03)


def test_an_order_between_a_few_peoples_traits_is_chance(rng):
    person, trait = rng.integers(8, size=N), np.arange(8)
    table = pd.DataFrame({"patient_id": person + 100, "a": 10 * trait[person], "b": (10 * trait + trait % 3)[person]})
    assert "a <= b" not in quick().fit(table).summary()


def test_too_few_people_are_refused_with_a_remedy(rng):
    table = pd.DataFrame({"user_id": rng.choice(["U101", "U117", "U230"], N), "pulse": rng.integers(50, 120, N)})
    with pytest.raises(ValueError, match=r"'user_id'.* only 3 people.*min_count"):
        quick().fit(table)
    for remedy in ({"min_count": 3}, {"columns": {"user_id": "category"}}):
        assert synthesize(table, **remedy)["pulse"].nunique() > 50


def test_made_up_names_are_not_in_alphabetical_order():
    names = [f"Z{a}{b}" for a in "abcdefghij" for b in "abcdefghij"]
    rows = synthesize({"first_name": names, "last_name": names[:50] * 2}, 300)
    for column in rows:
        assert 0.3 < (rows[column].to_numpy()[1:] > rows[column].to_numpy()[:-1]).mean() < 0.7
    assert rows["first_name"].is_unique


@pytest.mark.parametrize("seed", range(4))
def test_a_product_inside_a_sum_holds_to_the_cent(seed):
    rows = synthesize(orders(np.random.default_rng(seed)))
    np.testing.assert_allclose(rows["total"], rows["price"] * rows["quantity"])
    np.testing.assert_allclose(rows["gross"], rows["total"] + rows["postage"])


def test_one_exact_value_of_a_computed_amount(rng):
    table = pd.DataFrame(
        {"net": rng.gamma(9, 500, N).round(2), "tip": rng.gamma(9, 50, N).round(2) * (rng.random(N) < 0.7)}
    )
    table["paid"] = (table["net"] + table["tip"]).round(2)
    model = quick().fit(table)
    rows, near = (model.sample(500, where={"paid": paid}) for paid in (4500.37, (4450, 4550)))
    assert (rows["paid"] == 4500.37).all() and rows["net"].nunique() > 200
    np.testing.assert_allclose(rows["net"] + rows["tip"], 4500.37)
    assert (rows["tip"] == 0).mean() == pytest.approx((near["tip"] == 0).mean(), abs=0.08)


@pytest.mark.parametrize("where", [{"age": 200}, {"weight": -5}, {"admitted": "2035-01-01"}])
def test_one_value_beyond_a_columns_range_is_refused(model, where):
    with pytest.raises(ValueError, match=f"no row can meet the condition {next(iter(where))}"):
        model.sample(5, where=where)


def test_a_gap_can_be_asked_for_as_the_table_spells_it(rng):
    model = quick().fit(pd.DataFrame({"rating": rng.choice(["n/a", *"12345"], N), "x": rng.normal(size=N)}))
    assert set(model.sample(20, where="rating=n/a")["rating"]) == {"n/a"}


def test_infinite_values_and_tables_that_cannot_be_learnt(rng):
    x = rng.normal(size=N)
    assert np.isinf(synthesize({"x": np.where(x > 1.3, np.inf, x)})["x"]).mean() == pytest.approx(0.1, abs=0.04)
    with pytest.raises(ValueError, match="0 rows"):
        quick().fit(pd.DataFrame({"x": []}))
    with pytest.raises(ValueError, match="2 columns are named 'x'"):
        quick().fit(pd.DataFrame(np.ones((9, 2)), columns=["x", "x"]))


def test_completion_writes_cells_in_the_form_of_the_given_ones(model, table):
    assert model.complete(pd.DataFrame({"left": ["2021-01-05", None]}))["left"].str.len().tolist() == [10, 10]
    filled = model.complete(pd.DataFrame({"left": [datetime.date(2021, 1, 5), None]}))["left"]
    assert {type(cell) for cell in filled} == {datetime.date}

    # Read with the month first, the days of March would scatter over the year.
    march = days(60 + table["age"] % 30)
    text = pd.DataFrame({"day": march.dt.strftime("%d/%m/%Y"), "fee": [f"${x:,.2f}" for x in table["weight"] * 20]})
    given = pd.DataFrame({"day": march, "fee": table["weight"] * 20}).where(table["id"] % 2 == 0)
    filled = quick().fit(text).complete(given)
    pd.testing.assert_series_equal(filled.dtypes, given.dtypes)
    assert (filled["day"].dt.month == 3).all() and filled["fee"].between(900, 2000).all()


def test_completion_gives_absent_columns_their_fitted_types():
    pl = pytest.importorskip("polars")
    table = pl.from_pandas(patients()).cast(
        {"ward": pl.Enum(["west", "east", "north"]), "weight": pl.Decimal(8, 2), "left": pl.Date}
    )
    filled = quick().fit(table).complete(table.select("age", "admitted").head(20))
    assert filled.schema == table.schema and filled["weight"].min() > Decimal(40)


def test_a_lost_label_and_an_emptied_column_are_reported(table):
    rows = patients(seed=1).replace({"ward": {"west": "east"}}).assign(weight=np.nan)
    text = str(bird.evaluate(table, rows))
    assert "ward" in text and "weight" in text


@pytest.mark.parametrize("by_birthdays", [True, False])
def test_an_age_agrees_with_its_dates_when_sampled_and_completed(rng, by_birthdays):
    def age(rows):
        born, seen = rows["born"].dt, rows["seen"].dt
        if by_birthdays:
            return (seen.strftime("%Y%m%d").astype(int) - born.strftime("%Y%m%d").astype(int)) // 10_000
        return (rows["seen"] - rows["born"]).dt.days // 365

    table = pd.DataFrame({"born": days(-rng.integers(7000, 30_000, N)), "seen": days(rng.integers(1500, size=N))})
    table["age"] = age(table)
    model, gapped = quick().fit(table), table.mask(rng.random(table.shape) < 0.3)
    for rows in (model.sample(), model.sample(100, where={"age": 40}), model.complete(gapped)):
        assert (rows["age"] == age(rows)).all()


def test_completed_keys_differ_from_the_given_ones(model, table):
    given = table.sample(frac=1, random_state=0).astype({"id": float})
    given.iloc[:100, 0] = np.nan
    assert model.complete(given)["id"].nunique() == len(table)


def test_a_share_of_gaps_goes_with_a_condition_in_text(model):
    rows = model.sample(100, where="age>40", shares={"ward": {None: 0.3, "east": 0.7}})
    assert rows["ward"].isna().sum() == 30


def test_a_weekday_that_few_dates_miss_by_chance_is_not_ruled_out(rng):
    dates = days(rng.choice(3000, 25, replace=False))
    assert synthesize({"day": dates[dates.dt.day_of_week != 1]})["day"].dt.day_of_week.nunique() == 7


def test_a_broken_rule_is_quoted_as_it_was_written(table):
    with pytest.raises(ValueError, match=r"^rule 'age <= 30': \d+ of the 300"):
        quick(rules=["age <= 30"]).fit(table)


def test_a_table_too_small_to_validate_on_is_not_learnt_by_heart(rng):
    """By chance, a row of eight coin tosses is one of 24 given ones in 9% of draws."""
    table = pd.DataFrame(rng.choice(["a", "b"], (24, 8)))
    assert synthesize(table, generator="chain").sum(axis=1).isin(table.sum(axis=1)).mean() < 0.2


@pytest.mark.parametrize("rules", [None, ["off", "day = day(placed)", "hour = hour(placed)"]])
def test_the_parts_of_a_zoned_date_follow_its_own_clock(rng, rules):
    placed = days(rng.random(N) * 700).dt.floor("s").dt.tz_localize("UTC").dt.tz_convert("America/St_Johns")
    model = quick(rules=rules).fit(pd.DataFrame({"placed": placed, "day": placed.dt.day, "hour": placed.dt.hour}))
    fifths = model.sample(where={"day": 5})
    for rows in (model.sample(), fifths):
        assert rows["day"].equals(rows["placed"].dt.day) and rows["hour"].equals(rows["placed"].dt.hour)
    assert fifths["hour"].nunique() == 24


def invoices(price, quantity, rate):
    net = (price * quantity).round(2)
    tax = (net * rate).round(2)
    return pd.DataFrame(
        {"price": price, "quantity": quantity, "rate": rate, "net": net, "tax": tax, "gross": net + tax}
    )


def margins(revenue, cost):
    return pd.DataFrame({"revenue": revenue, "cost": cost, "profit": revenue - cost, "margin": 1 - cost / revenue})


@pytest.mark.parametrize("case", ["one rate", "two rates", "margins"])
def test_formulas_that_share_columns_hold_when_sampled_and_completed(rng, case):
    amount = rng.lognormal(4, 0.5, N).round(2)
    if case == "margins":
        build, sources = margins, [amount, (amount * rng.uniform(0.5, 1.1, N)).round(2)]
    else:
        build, sources = invoices, [amount, rng.integers(1, 9, N), rng.choice([0.19, 0.07][: 1 + ("two" in case)], N)]
    table = build(*sources).round(4)
    model = quick().fit(table)
    for rows in (model.sample(), model.complete(table.head(200).mask(rng.random((200, table.shape[1])) < 0.25))):
        rebuilt = build(*(rows[name] for name in table.columns[: len(sources)]))
        assert np.isclose(rows, rebuilt, rtol=0, atol=1e-4).all(axis=1).mean() > 0.99  # a tie may round either way


def test_a_blood_pressure_is_two_numbers(rng, tmp_path):
    high = rng.normal(130, 15, N).round().astype(int)
    low = (0.6 * high + rng.normal(0, 4, N)).round().astype(int)
    table = pd.DataFrame(
        {"age": high // 2 + rng.integers(9, size=N), "bp": [f"{a}/{b}" for a, b in zip(high, low, strict=True)]}
    )
    table.loc[rng.random(N) < 0.1, "bp"] = None
    quick().fit(table).save(tmp_path / "model.bird")
    model = bird.load(tmp_path / "model.bird")
    rows = model.sample(2000, random_state=0)
    assert rows["bp"].isna().mean() == pytest.approx(0.1, abs=0.04)
    filled = model.complete(table, random_state=0)["bp"]
    assert filled.notna().all() and filled[table["bp"].notna()].tolist() == table["bp"].dropna().tolist()
    for cells in (rows["bp"].dropna(), filled[table["bp"].isna()]):
        made = cells.str.split("/", expand=True).astype(int)
        assert made.mean().tolist() == pytest.approx([130, 78], abs=6) and made.corr().iloc[0, 1] > 0.6
    assert model.sample(50, where="bp is not empty")["bp"].notna().all()
    with pytest.raises(ValueError, match="two numbers"):
        model.sample(5, where={"bp": "120/80"})
    assert "bp" in bird.evaluate(table, rows).to_html()


def test_completion_gives_no_date_of_death_to_the_living(rng):
    table = pd.DataFrame({"left": days(rng.integers(900, size=N)), "outcome": rng.choice(["died", "home"], N)})
    table["died"] = table["left"].where(table["outcome"] == "died")
    filled = quick().fit(table).complete(table.mask(rng.random(table.shape) < 0.2))
    pd.testing.assert_series_equal(filled["died"], filled["left"].where(filled["outcome"] == "died"), check_names=False)


@pytest.mark.parametrize(("zone", "generator"), [(None, "gmm"), ("Asia/Tokyo", "gmm"), (None, "chain")])
def test_a_time_is_completed_on_or_before_the_earliest_day(rng, zone, generator):
    placed = pd.Series(pd.to_datetime(rng.integers(1.6e9, 1.64e9, N), unit="s", utc=True)).dt.tz_convert(zone)
    shipped = placed.dt.tz_localize(None).dt.normalize() + pd.to_timedelta(rng.integers(3, size=N), "D")
    table = pd.DataFrame({"placed": placed, "shipped": shipped})
    filled = quick(generator).fit(table).complete(table.assign(placed=placed.mask(shipped.rank() < 20)))
    assert (filled["placed"].dt.tz_localize(None).dt.normalize() <= shipped).all()


@pytest.mark.parametrize("tell", [lambda day: day.dt.day_name(), lambda day: day.dt.day_of_week])
def test_what_follows_a_named_weekday_follows_the_date(rng, tell):
    day = days(np.arange(N))
    sales = rng.normal(100, 10, N) + 100 * (day.dt.day_of_week == 5)
    rows = synthesize({"day": day, "told": tell(day), "month": day.dt.month_name(), "sales": sales}, 1000, "chain")
    assert rows["told"].equals(tell(rows["day"])) and rows["month"].equals(rows["day"].dt.month_name())
    assert rows["sales"][rows["day"].dt.day_of_week == 5].mean() > 170


def test_completion_fills_a_debit_or_a_credit_and_never_both(rng):
    amounts, is_debit = pd.Series(rng.lognormal(3, 1, N).round(2)), rng.random(N) < 0.5
    table = pd.DataFrame({"debit": amounts.where(is_debit), "credit": amounts.where(~is_debit)})
    filled = quick().fit(table).complete(table.mask(rng.random(table.shape) < 0.2))
    assert filled.notna().sum(axis=1).eq(1).all()


@pytest.mark.parametrize("unit", ["minutes", "days", "nights"])
def test_two_close_dates_are_completed_from_the_time_between_them(rng, unit):
    def between(rows):
        minutes = ((rows["end"] - rows["start"]).dt.total_seconds() / 60).round(1)
        nights = rows["end"].dt.normalize() - rows["start"].dt.normalize()
        return {"minutes": minutes, "days": (rows["end"] - rows["start"]).dt.days, "nights": nights.dt.days}[unit]

    table = pd.DataFrame({"start": pd.to_datetime(rng.integers(1.6e9, 1.7e9, N), unit="s")})
    table["end"] = table["start"] + pd.to_timedelta(rng.integers(10**6, size=N), "s")
    table["stay"] = between(table)
    filled = quick().fit(table).complete(table.mask(rng.random(table.shape) < 0.25))
    assert (filled["stay"] - between(filled)).abs().max() < 0.11
