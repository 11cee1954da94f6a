import numpy as np
import pandas as pd
import pytest

from bird.table.schema import Schema
from table.ruled import independent, orders

TABLE = orders().assign(**{"pay>=x": lambda t: np.where(t.index % 3, "<=50K", "a, b"), "same": 1})


@pytest.fixture(scope="module")
def drawn():
    schema, matrix, _ = Schema.fit(TABLE)
    matrix = independent(matrix, 20_000)
    matrix = matrix[schema.accept(matrix)]
    return schema, matrix, schema.decode(matrix, seed=0)


def inside(bounds, matrix):
    passes = np.ones(len(matrix), bool)
    for field, intervals in bounds.items():
        cells = matrix[:, field]
        passes &= np.any(
            [np.isnan(cells) if np.isnan(a) else (a <= cells) & (cells <= b) for a, b in intervals], axis=0
        )
    return passes


@pytest.mark.parametrize(
    ("where", "expected", "tightness"),
    [
        ({"plan": "gold"}, lambda t: t.plan == "gold", 1),
        ({"beds": 0}, lambda t: t.beds == 0, 1),
        ({"plan": ["gold", "plus"], "quantity": (2, 3)}, lambda t: (t.plan != "basic") & t.quantity.between(2, 3), 1),
        ({"price": (None, 10.0)}, lambda t: t.price <= 10, 1),
        ({"closed": None}, lambda t: t.closed.isna(), 1),
        ({"same": 1}, lambda t: t.same == 1, 1),
        (["rooms>30", "rooms <= 40"], lambda t: t.rooms.between(31, 40), 1),
        ("plan = gold, plus", lambda t: t.plan != "basic", 1),
        ("quantity!=1,2", lambda t: t.quantity > 2, 1),
        ("closed is not empty", lambda t: t.closed.notna(), 1),
        ("pay>=x=<=50K", lambda t: t["pay>=x"] == "<=50K", 1),
        ("pay>=x=a, b", lambda t: t["pay>=x"] == "a, b", 1),
        ("placed<2020-02-01", lambda t: t.placed < "2020-02-01", 1),
        # These are on derived columns, and must reach their sources.
        ({"dial": 207}, lambda t: t.dial == 207, 1),
        ({"region": "region 1"}, lambda t: t.region == "region 1", 0.9),
        ({"month": [2, 7]}, lambda t: t.month.isin([2, 7]), 0.9),
        ({"closed": ("2021-01-01", "2021-01-31")}, lambda t: t.closed.between("2021-01-01", "2021-01-31"), 0.5),
        ("net<12", lambda t: t.net < 12, 0.3),
        ("gross>300", lambda t: t.gross > 300, 0.2),
    ],
    ids=lambda value: "" if callable(value) else str(value),
)
def test_a_condition_is_exact_and_its_bounds_are_close(drawn, where, expected, tightness):
    schema, matrix, rows = drawn
    condition, wanted = schema.condition(where), expected(rows).to_numpy()
    assert wanted.any()
    np.testing.assert_array_equal(schema.accept(matrix, condition), wanted)
    bounded = inside(condition.bounds, matrix)
    if where == {"region": "region 1"}:  # It is modelled too, and bounding it spares the generator nothing else.
        bounded = inside({0: condition.bounds[0]}, matrix)
    assert bounded[wanted].mean() >= (1 if tightness == 1 else 0.97)
    assert wanted[bounded].mean() >= tightness


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"age": 3}, "age = 3.*no column 'age'"),
        ("age>=3", "age>=3.*no column 'age'"),
        ({"plan": "tin"}, "plan = tin.*no label 'tin'"),
        ({"plan": []}, "no row can meet"),
        ({"price": "cheap"}, "price = cheap.*give a number"),
        ({"price": (5, 4)}, "5 <= price <= 4"),
        ({"quantity": 2.5}, "quantity = 2.5"),
        ({"quantity": (1, 2, 3)}, "as a list"),
        ({"price": None}, "price is empty"),
        ({"same": 2}, "same = 2"),
        (["rooms>5", "rooms<6"], "rooms>5 and rooms<6"),
        ({"city": "city 1", "region": "region 2"}, r"the rule lookup\(region, city\)"),
        ({"plan": "basic", "seat": "front"}, "the rule never"),
        ({"status": "open", "closed": ("2021-01-01", None)}, "the rule closed is empty"),
        (["beds>=20", "rooms<=10"], "the rule beds <= rooms"),
        (["placed>=2022-01-01", "closed<2021-01-01"], "the rule placed <= closed"),
        ({"price": (None, 10), "quantity": 1, "net": (50, None)}, "the rule net = "),
        ("month=13", "month=13"),
        ("plan", "write it like"),
        ("plan=", "plan is empty"),
        (3, "give a dict"),
    ],
    ids=str,
)
def test_a_condition_that_cannot_be_met_names_itself(drawn, where, message):
    with pytest.raises(ValueError, match=message):
        drawn[0].condition(where)


def test_a_range_of_labels_or_numbers_leaves_out_stand_ins_and_words():
    table = pd.DataFrame({"grade": [*"ab" * 20, "y", "z"], "dose": [*map(str, range(30)), *["<5"] * 6, *[None] * 6]})
    schema, matrix, _ = Schema.fit(table)
    assert schema.accept(matrix, schema.condition("grade>=b")).sum() == 20
    assert schema.accept(matrix, schema.condition("grade!=a")).sum() == 22
    assert schema.accept(matrix, schema.condition("dose is empty")).sum() == 6
    assert schema.accept(matrix, schema.condition("dose=<5")).sum() == 6
