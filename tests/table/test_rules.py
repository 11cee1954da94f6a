import copy
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bird import rules
from bird.table.rules.rows import CombinationIndex, RuleRows
from bird.table.schema import Schema
from table.ruled import independent, obeyed, orders, sample, texts

TABLE = orders()


@pytest.fixture(scope="module")
def fitted():
    return Schema.fit(TABLE)[:2]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_each_kind_of_rule_is_found_and_nothing_else(fitted):
    assert sorted(texts(fitted[0])) == [
        "beds <= rooms",
        "closed is empty when status = open",
        "gross = tax + net",
        "lookup(dial, city)",
        "lookup(region, city)",
        "month = month(placed)",
        "net = price * quantity",
        "never plan = basic with seat = front",
        "placed <= closed",
    ]


def test_rows_of_a_generator_that_knows_no_rule_obey_them_all(fitted):
    rows = sample(*fitted)
    assert len(rows) > 1500
    assert obeyed(rows).all(axis=None)
    assert rows.dtypes.equals(TABLE.dtypes)


def test_without_rules_that_generator_breaks_each_one():
    schema, matrix, _ = Schema.fit(TABLE, rules=False)
    assert not obeyed(sample(schema, matrix)).all().any()


def test_derived_columns_are_not_modelled_and_real_rows_come_back(fitted):
    schema, matrix = fitted
    assert not {"dial", "net", "gross", "month", "closed"} & {field.name for field in schema.fields}
    pd.testing.assert_frame_equal(schema.decode(matrix, seed=0), TABLE)
    assert schema.accept(matrix).mean() > 0.97


def test_rules_by_construction_leave_the_marginals_alone():
    table = TABLE[["city", "region", "placed", "closed"]].dropna()
    rows = sample(*Schema.fit(table)[:2])
    assert len(rows) > 0.98 * 6000
    stay, real = ((frame["closed"] - frame["placed"]).dt.days for frame in (rows, table))
    assert (stay.mean(), stay.max()) == (pytest.approx(real.mean(), abs=0.3), real.max())


@pytest.mark.parametrize("n_rows", [10, 25, 60, 300, 3000])
@pytest.mark.parametrize("seed", range(3))
def test_chance_makes_no_rule(n_rows, seed):
    random = np.random.default_rng(seed)
    draws = [
        lambda: random.normal(random.normal(0, 3), 1, n_rows),
        lambda: random.lognormal(0, 2, n_rows).round(1),
        lambda: random.integers(random.integers(2, 9), size=n_rows),
        lambda: random.choice(list("abcd"), n_rows, p=[0.7, 0.2, 0.08, 0.02]),
        lambda: np.where(random.random(n_rows) < 0.3, np.nan, random.poisson(3, n_rows)),
        lambda: (random.random(n_rows) < 0.01).astype(int),
    ]
    assert texts(Schema.fit(pd.DataFrame({f"x{i}": draws[i % 6]() for i in range(36)}))[0]) == []


@pytest.mark.parametrize(
    ("compute", "text"),
    [
        (lambda t: (t.a + t.b - t.c + t.d).round(2), "y = a + b + d - c"),
        (lambda t: t.a / t.n, "y = a / n"),
        (lambda t: (t.a * t.b).round(2), "y = a * b"),
        (lambda t: (100 * t.a / t.b).round(1), "y = 100 * (a / b)"),
        (lambda t: (t.a / (t.b / 100) ** 2).round(1), "y = 10000 * (a / b ** 2)"),
        (lambda t: (1.19 * t.a).round(2), "y = 1.19 * a"),
        (lambda t: 2024 - t.n, "y = 2024 - n"),
        (lambda t: (t.a + t.rare + 500).round(2), "y = a + rare + 500"),
        (lambda t: (t.a + t.gappy).round(2), "y = a + gappy"),
        (lambda t: (t.a / t.zeros).replace(np.inf, np.nan), "y = a / zeros"),
        (lambda t: t.a.astype("float32") * t.b.astype("float32") / t.c.astype("float32"), "y = a * b / c"),
    ],
)
def test_formulas_are_found_and_kept(random, compute, text):
    table = pd.DataFrame({name: random.uniform(50, 150, 2000).round(2) for name in "abcdef"})
    table["n"], table["zeros"] = random.integers(1, 90, 2000), random.integers(4, size=2000)
    table["rare"] = table["e"].where(random.random(2000) < 0.004, 0).sample(frac=1, random_state=0).to_numpy()
    table["gappy"] = random.uniform(1, 9, 2000).round(2) + np.where(random.random(2000) < 0.6, np.nan, 0)
    table["y"] = compute(table)
    schema, matrix, _ = Schema.fit(table)
    assert texts(schema) == [text]
    rows = sample(schema, matrix)
    np.testing.assert_allclose(rows["y"], compute(rows), rtol=1e-6, atol=0.0101)


def test_one_wrong_row_is_enough_to_refute_a_rule(random):
    table = pd.DataFrame({name: random.integers(1000, size=20_000) for name in "ab"})
    table = table.assign(sum=table["a"] + table["b"], key=table["a"] % 7)
    table["name"] = "name " + table["key"].astype(str)
    assert len(texts(Schema.fit(table)[0])) == 2
    table.loc[12_345, ["sum", "name"]] = -1, f"name {(table['key'][12_345] + 1) % 7}"
    assert not {"formula", "lookup"} & {rule["kind"] for rule in Schema.fit(table)[0].describe()["rules"]}


def test_a_formula_holds_wherever_its_scattered_gaps_allow(random):
    table = TABLE[["net", "tax", "gross"]].mask(random.random((len(TABLE), 3)) < 0.15)
    rows = sample(*Schema.fit(table)[:2])
    assert rows.isna().mean().between(0.1, 0.2).all()
    assert (rows["gross"] - rows["net"] - rows["tax"]).abs().max() < 0.001


def test_a_derived_column_does_not_reach_a_lone_extreme():
    table = TABLE[["price", "quantity"]].copy()
    table.loc[0] = 98_765.43, 8
    table["net"] = (table["price"] * table["quantity"]).round(2)
    schema, matrix, _ = Schema.fit(table)
    assert texts(schema) == ["net = price * quantity"]
    assert sample(schema, matrix, 50_000)["net"].max() <= table["net"].nlargest(5).min()
    assert "790123" not in json.dumps(schema.state()) and "98765" not in json.dumps(schema.state())


@pytest.fixture(scope="module")
def flights():
    random, n_rows = np.random.default_rng(1), 12_000
    origin, dest = random.integers(3, size=n_rows), random.integers(30, size=n_rows)
    local = pd.Timestamp("2013-01-01") + pd.to_timedelta(random.integers(365, size=n_rows), "D")
    local += pd.to_timedelta(random.integers(5 * 60, 24 * 60, n_rows), "min")
    table = pd.DataFrame({part: getattr(local, part) for part in ("year", "month", "day", "hour", "minute")})
    table["clock"] = 100 * table["hour"] + table["minute"]
    table["time_hour"] = local.floor("h").tz_localize("America/New_York").tz_convert("UTC")
    table["origin"], table["dest"] = np.array(list("ABC"))[origin], [f"port {code}" for code in dest]
    table["distance"] = random.integers(100, 5000, (3, 30))[origin, dest]
    table.loc[table.index[(origin == 0) & (dest == 0)][:8], "distance"] += 1  # A route that was measured again.
    table.loc[:1, ["dest", "distance"]] = "secret", 7777
    return table


def test_clock_calendar_and_route_agree_as_in_a_timetable(flights):
    schema, matrix, _ = Schema.fit(flights)
    rows = sample(schema, matrix)
    assert len(rows) > 0.95 * 6000
    local = rows["time_hour"].dt.tz_convert("America/New_York").dt
    assert all((getattr(local, part) == rows[part]).all() for part in ("year", "month", "day", "hour"))
    assert (rows["clock"] == 100 * rows["hour"] + rows["minute"]).all()
    bounds = schema.condition({"time_hour": ("2013-12-24T12:00", "2013-12-25T12:00")}).bounds
    lows = {schema.fields[field].name: parts[0][0] for field, parts in bounds.items()}
    assert (lows["month"], lows["day"]) == (12, 24)
    route = ["origin", "dest", "distance"]
    real = rows[rows["dest"].isin(flights["dest"])]
    assert len(real.merge(flights[route].drop_duplicates(), on=route)) == len(real)
    assert "7777" not in json.dumps(schema.state()) and "secret" not in json.dumps(schema.state())


@pytest.mark.parametrize(
    "hidden", [["month", "day", "hour", "minute"], ["hour", "minute", "time_hour"], ["origin", "dest"]], ids=" ".join
)
def test_a_known_date_clock_or_distance_settles_its_parts(flights, hidden):
    table = flights[2:].groupby("distance").filter(lambda rows: len(rows.groupby(["origin", "dest"])) == 1)
    task = Schema.fit(flights)[0].completion(table.drop(columns=hidden))
    pd.testing.assert_frame_equal(task.fill(task.evidence.low, seed=0), table)


def test_a_known_value_that_a_lookup_lacks_leaves_its_key_free(flights):
    schema, matrix, _ = Schema.fit(flights[["origin", "dest", "distance"]])
    task = schema.completion(pd.DataFrame({"distance": [99_999]}))
    assert task.consistent(np.zeros(50, int), matrix[2:52]).all()


def test_a_rare_key_with_two_values_does_not_hide_a_lookup(flights):
    table = flights[["origin", "dest", "distance"]].copy()
    table.loc[2:8, "origin"], table.loc[2:8, "dest"] = "A", "remote"
    table.loc[2:8, "distance"] = [6001] * 4 + [6002] * 3
    schema = Schema.fit(table[(table["origin"] != "A") | (table["dest"] != "port 0")])[0]
    assert "lookup(distance, origin, dest)" in texts(schema)
    assert max(max(rule.values) for rule in schema.rules.steps) < 6000


def shifts(random, unit):
    """Some shifts run past midnight. Their length is in whole minutes, or in rounded hours."""
    on, minutes = random.integers(1440, size=2000), random.integers(30, 600, 2000)
    on, off = (pd.to_datetime(time, unit="m").strftime("%H:%M") for time in (on, on + minutes))
    return pd.DataFrame({"on": on, "off": off, "length": np.round(minutes / unit, 1)})


@pytest.mark.parametrize(
    ("unit", "text"), [(1, "off = (on + 60 * length) % 86400"), (60, "length = (off - on) % 86400 / 3600")]
)
def test_a_sum_on_the_clock_wraps_at_midnight(random, unit, text):
    schema, matrix, _ = Schema.fit(table := shifts(random, unit))
    assert texts(schema) == [text]
    rows = sample(schema, matrix)
    minutes = (pd.to_timedelta(rows["off"] + ":00") - pd.to_timedelta(rows["on"] + ":00")).dt.total_seconds() / 60
    np.testing.assert_allclose(minutes % 1440 / unit, rows["length"], atol=0.0501)
    assert (minutes < 0).mean() > 0.1
    table.loc[7, "length"] += 1
    assert texts(Schema.fit(table)[0]) == []


def test_a_range_of_times_may_run_past_midnight(random):
    schema, matrix, _ = Schema.fit(table := shifts(random, 1))
    meets = schema.accept(matrix, schema.condition({"on": ("23:00", "01:00")}))
    np.testing.assert_array_equal(meets, ~table["on"].between("01:01", "22:59") & schema.accept(matrix))


@pytest.mark.parametrize("name", ["on", "off", "length"])
def test_any_part_of_a_sum_on_the_clock_is_settled_by_the_others(random, name):
    task = Schema.fit(table := shifts(random, 1))[0].completion(table.drop(columns=name))
    pd.testing.assert_frame_equal(task.fill(task.evidence.low, seed=0), table)


def test_a_lookup_never_lists_a_continuous_column(random):
    table = pd.DataFrame({"x": random.normal(size=700)}).loc[np.arange(2100) % 700]
    schema = Schema.fit(table.assign(y=np.sin(5 * table["x"])))[0]
    assert texts(schema) == []


def test_two_close_dates_keep_their_order_and_their_own_office_hours(random):
    days, first = pd.bdate_range("2020-01-01", periods=900), random.integers(880, size=3000)
    start = days[first] + pd.to_timedelta(random.integers(8 * 60, 12 * 60, 3000), "min")
    end = days[first + random.integers(10, size=3000)] + pd.to_timedelta(random.integers(13 * 60, 17 * 60, 3000), "min")
    rows = sample(*Schema.fit(pd.DataFrame({"start": start, "end": end}))[:2])
    assert len(rows) > 0.95 * 6000
    assert (rows["end"] - rows["start"]).between("1min", "14D").all()
    assert rows["end"].dt.hour.between(13, 16).all()
    assert rows["end"].dt.day_of_week.value_counts(normalize=True).between(0.17, 0.23).all()


@pytest.mark.parametrize(
    ("off", "named"),
    [
        (rules.Off("beds", "rooms"), {"beds", "rooms"}),
        ("off(gross, tax)", {"gross", "tax"}),
        (rules.Off("city"), {"city"}),
        ("off", set()),
        (False, set()),
    ],
)
def test_rules_can_be_switched_off(off, named):
    left = [rule["columns"] for rule in Schema.fit(TABLE, rules=off)[0].describe()["rules"]]
    assert not any(named <= set(columns) for columns in left)
    assert (["net", "price", "quantity"] in left) == bool(named)


@pytest.mark.parametrize(
    ("declared", "text", "check"),
    [
        (rules.Order("beds", "rooms"), "rooms >= beds", "beds"),
        (rules.Order("placed", "closed"), "placed <= closed", "dates"),
        (rules.Formula("net", "price * quantity"), "`net` = round(price * quantity, 2)", "net"),
        (rules.Formula("month", "month(placed)"), "month == month(placed)", "month"),
        (rules.Lookup("region", ["city"]), "lookup(region, city)", "region"),
        (rules.Combinations(["plan", "seat"]), "combinations(plan, seat)", "seat"),
        (rules.EmptyWhen("closed", {"status": "open"}), "closed is empty when status=open", "gap"),
    ],
)
def test_a_declared_rule_holds_with_the_search_off(declared, text, check):
    for rule in (declared, text):
        schema, matrix, _ = Schema.fit(TABLE, rules=[rule, "off"])
        holds = obeyed(sample(schema, matrix, 2000)).all()
        assert list(holds.index[holds]) == [check]


def test_declared_ranges_inequalities_and_listed_combinations():
    allowed = [("basic", "back"), *[(plan, seat) for plan in ("plus", "gold") for seat in ("front", "back")]]
    declared = [rules.Range("rooms", 1, 59), "net + tax / 2 < gross", "placed >= '2020-01-01'", "off"]
    schema, matrix, _ = Schema.fit(TABLE, rules=[*declared, rules.Combinations(["plan", "seat"], allowed)])
    rows = sample(schema, matrix)
    assert (rows["net"] + rows["tax"] / 2 < rows["gross"]).all() and obeyed(rows)["seat"].all()
    for name in ("rooms", "placed"):
        moved = matrix.copy()
        moved[:, [field.name for field in schema.fields].index(name)] -= 10_000
        assert not schema.accept(moved).any()


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("beds < rooms", f"{(TABLE['beds'] == TABLE['rooms']).sum()} of the 1,500 real rows break it"),
        (rules.Range("quantity", high=7), f"{(TABLE['quantity'] == 8).sum()} of the 1,500"),
        ("gross = net", "1,500 of the 1,500"),
        ("lookup(city, region)", "real rows break it"),
        (lambda rows: rows["quantity"] < 8, f"{(TABLE['quantity'] == 8).sum()} of the 1,500"),
        (lambda rows: True, "for each of its rows"),
        ("beds <= baths", "no column 'baths'"),
        ("city <= region", "holds labels"),
        ("net = net + 0", "derived from itself"),
        ("beds rooms", "cannot be read"),
        ("net = __import__('os').getpid()", "may use only"),
        ("net = price.real", "cannot be read|may use only"),
        ("net = " + "-" * 1500 + "price", "rule"),
        (7, "bird.rules"),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "",
)
def test_a_wrong_declaration_is_an_error_that_says_why(rule, message):
    with pytest.raises(ValueError, match=message):
        Schema.fit(TABLE, rules=[rule])


def test_a_predicate_is_enforced_and_must_be_given_again_after_saving():
    predicate = rules.Predicate(lambda rows: rows["gross"] > rows["price"], "covers one")
    schema, matrix, _ = Schema.fit(TABLE, rules=[predicate, "off"])
    with pytest.raises(ValueError, match="'covers one'"):
        Schema.restore(schema.state())
    rows = sample(Schema.restore(schema.state(), rules=[predicate]), matrix)
    assert 0 < len(rows) < 6000 and (rows["gross"] > rows["price"]).all()


def test_a_restored_schema_gives_the_same_rows(fitted):
    schema, matrix = fitted
    restored = Schema.restore(json.loads(json.dumps(schema.state(), allow_nan=False)))
    pd.testing.assert_frame_equal(sample(restored, matrix), sample(schema, matrix))
    assert restored.describe() == schema.describe()


def test_damaged_rules_are_refused_or_harmless(fitted, random):
    schema, matrix = fitted
    n_refused = 0
    for _ in range(150):
        state = copy.deepcopy(schema.state())
        parent, key = state, "rules"
        while isinstance(node := parent[key], dict | list) and node and random.random() < 0.9:
            parent, key = node, list(node if isinstance(node, dict) else range(len(node)))[random.integers(len(node))]
        parent[key] = [None, -1, 3, 10**9, "x", [], {}, 1e300, True][random.integers(9)]
        try:
            restored = Schema.restore(state)
        except ValueError:
            n_refused += 1
            continue
        if restored.fields == schema.fields:
            assert len(restored.accept(independent(matrix, 20))) == 20
    assert n_refused > 100


def test_a_sum_of_distant_columns_is_found_in_a_wide_table():
    table = pd.DataFrame(np.random.default_rng(0).integers(100, size=(300, 260))).add_prefix("x")
    table["x130"] = table["x1"] + table["x70"] + table["x259"]
    assert "x130 = x1 + x70 + x259" in texts(Schema.fit(table)[0])


def test_an_order_that_is_switched_off_implies_no_other(random):
    table = pd.DataFrame(random.integers(50, size=(3000, 3)).cumsum(axis=1), columns=list("abc"))
    assert sorted(texts(Schema.fit(table, rules=["off(a, b)"])[0])) == ["a < c", "b <= c"]


@pytest.mark.parametrize("n_people", [6, 8, 10])
def test_no_formula_passes_through_the_traits_of_a_few_people(random, n_people):
    who = random.integers(n_people, size=400)
    table = pd.DataFrame(random.normal(100, 20, (n_people, 9)).round(1)[who]).assign(patient_id=who + 10_001)
    assert texts(Schema.fit(table)[0]) == []


@pytest.mark.parametrize(("scale", "rate"), [(1, "discount"), (100, "discount / 100")])
def test_a_product_with_a_discount_and_a_tax(random, scale, rate):
    discount = random.choice([0, 0, 0.05, 0.1, 0.25], len(TABLE))
    table = TABLE[["price", "quantity"]].assign(discount=discount * scale)
    table["net"] = (table["price"] * table["quantity"] * (1 - discount)).round(2)
    table["tax"] = (0.19 * table["net"]).round(2)
    schema, matrix, _ = Schema.fit(table)
    assert f"net = price * quantity * (1 - {rate})" in texts(schema)
    rows = sample(schema, matrix)
    np.testing.assert_allclose(rows.net, rows.price * rows.quantity * (1 - rows.discount / scale), atol=0.0051)


@pytest.mark.parametrize("share_of_gaps", [0, 0.03])
def test_a_questionnaires_score_is_the_total_of_its_many_items(random, share_of_gaps):
    items = pd.DataFrame(random.integers(4, size=(300, 21))).add_prefix("q")
    items = items.mask(random.random(items.shape) < share_of_gaps)
    table = items.assign(age=random.integers(18, 90, 300), score=items.sum(axis=1, skipna=False))
    rows = sample(*Schema.fit(table)[:2])
    assert len(rows) > 5000
    np.testing.assert_array_equal(rows["score"], rows[items.columns].sum(axis=1, skipna=False))


@pytest.mark.parametrize("zone", [None, "America/Los_Angeles"])
def test_a_plain_date_may_follow_a_time_on_the_same_day(random, zone):
    placed = pd.Series(pd.to_datetime(random.integers(1.6e9, 1.61e9, 500), unit="s", utc=True)).dt.tz_convert(zone)
    shipped = placed.dt.tz_localize(None).dt.normalize() + pd.to_timedelta(random.integers(4, size=500), "D")
    schema, matrix, _ = Schema.fit(pd.DataFrame({"placed": placed, "shipped": shipped}))
    assert texts(schema) == ["date(placed) <= shipped"]
    rows = sample(schema, matrix)
    assert (rows["shipped"] - rows["placed"].dt.tz_localize(None).dt.normalize()).min() == pd.Timedelta(0)


def test_labels_follow_bands_whose_edges_are_round(random):
    def labelled(table):
        group = pd.cut(table["age"], [-1, 17, 64, 200], labels=["child", "adult", "old"]).astype(str)
        return table.assign(group=group, obese=table["bmi"] >= 30)

    table = labelled(pd.DataFrame({"age": random.integers(90, size=600), "bmi": random.normal(27, 5, 600)}))
    schema, matrix, _ = Schema.fit(table)
    assert texts(schema) == ["group follows age", "obese follows bmi"]
    assert [rule.edges for rule in schema.rules.rules] == [[18, 65], [30]]
    rows = sample(Schema.restore(json.loads(json.dumps(schema.state()))), matrix)
    pd.testing.assert_frame_equal(rows, labelled(rows))
    with pytest.raises(ValueError, match="no row can meet"):
        schema.condition({"group": "child", "age": (20, 30)})


@pytest.mark.parametrize(
    "between",
    [
        lambda t: ((t.end - t.start).dt.total_seconds() / 3600).round(1),
        lambda t: (t.end - t.start).dt.days,
        lambda t: (t.end.dt.normalize() - t.start.dt.normalize()).dt.days,
    ],
)
def test_a_rounded_time_between_two_dates(random, between):
    table = pd.DataFrame({"start": pd.to_datetime(random.integers(1.6e9, 1.7e9, 500), unit="s")})
    table["end"] = table["start"] + pd.to_timedelta(random.integers(10**6, size=500), "s")
    rows = sample(*Schema.fit(table.assign(stay=between(table)))[:2])
    assert len(rows) > 5000 and ((rows["stay"] - between(rows)).abs() < 1e-9).mean() > 0.99  # A tie may go either way.


@pytest.mark.parametrize("values", [[0, 1, 2, 5, np.nan], [-1, 0.5, 2, 1e300], [0, 70_000, np.nan]])
def test_finding_by_table_agrees_with_hashing(values):
    rng = np.random.default_rng(0)
    listed = CombinationIndex(list(rng.choice(values, (2, 6))))
    cells = rng.choice([*values, 3, 6, 7, -1, 2.5, 2**32, np.inf], (2000, 2))
    column = SimpleNamespace(positions=lambda block: block[:, 0])
    found = RuleRows([column, column], [cells[:, :1], cells[:, 1:]]).find(listed, [0, 1])
    np.testing.assert_array_equal(found, listed.find(list(cells.T)))
    assert (found >= 0).any()
