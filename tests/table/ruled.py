"""A table with one rule of each kind, and a generator that knows nothing of them."""

import numpy as np
import pandas as pd


def orders(n_rows=1500, seed=0):
    random = np.random.default_rng(seed)
    city = random.integers(12, size=n_rows)
    plan = random.choice(["basic", "plus", "gold"], n_rows)
    status = random.choice(["open", "sent", "lost"], n_rows, p=[0.2, 0.7, 0.1])
    placed = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(1500, size=n_rows), "D")
    table = pd.DataFrame(
        {
            "city": [f"city {code}" for code in city],
            "region": [f"region {code % 4}" for code in city],
            "dial": city * 7 + 200,
            "plan": plan,
            "seat": np.where((plan != "basic") & (random.random(n_rows) < 0.5), "front", "back"),
            "price": random.lognormal(3, 0.5, n_rows).round(2),
            "quantity": random.integers(1, 9, n_rows),
            "tax": random.lognormal(1, 0.5, n_rows).round(2),
            "status": status,
            "placed": placed,
            "closed": (placed + pd.to_timedelta(random.integers(15, size=n_rows), "D")).where(status != "open"),
            "month": placed.month.astype(np.int64),
            "rooms": random.integers(1, 60, n_rows),
        }
    )
    table["beds"] = random.integers(0, table["rooms"] + 1)
    table["net"] = (table["price"] * table["quantity"]).round(2)
    table["gross"] = (table["net"] + table["tax"]).round(2)
    return table


def obeyed(table):
    """Each rule of `orders`, checked with pandas alone."""
    code = table["city"].str[5:].astype(int)
    return pd.DataFrame(
        {
            "region": table["region"] == "region " + (code % 4).astype(str),
            "dial": table["dial"] == code * 7 + 200,
            "seat": (table["plan"] != "basic") | (table["seat"] == "back"),
            "gap": table["closed"].isna() == (table["status"] == "open"),
            "dates": ~(table["closed"] < table["placed"]),
            "month": table["month"] == table["placed"].dt.month,
            "beds": table["beds"] <= table["rooms"],
            "net": (table["net"] - table["price"] * table["quantity"]).abs() < 0.001,
            "gross": (table["gross"] - table["net"] - table["tax"]).abs() < 0.001,
        }
    )


def independent(matrix, n_rows, seed=0):
    """Rows whose fields are drawn one by one from the real ones."""
    return np.take_along_axis(
        matrix, np.random.default_rng(seed).integers(len(matrix), size=(n_rows, matrix.shape[1])), 0
    )


def sample(schema, matrix, n_rows=6000, where=None):
    drawn = independent(matrix, n_rows)
    return schema.decode(drawn[schema.accept(drawn, where and schema.condition(where))], seed=0)


def texts(schema):
    return [rule["rule"] for rule in schema.describe()["rules"]]
