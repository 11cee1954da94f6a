"""Conditions, class shares and completion, through whole models."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

import bird
from bird.generators.gmm import GaussianMixture
from bird.mixture import conditioning
from bird.model import drawing
from product.common import Independent, Shuffler, needs_torch, quick


def loans(n, seed):
    """`debt` follows `income`, a rare `grade` has far more of it, and `closed` is empty for open loans."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    grade = rng.choice(["a", "b", "rare"], n, p=[0.6, 0.38, 0.02])
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.rint(400 + 100 * x + 30 * rng.normal(size=n)), "D")
    is_open = rng.random(n) < 0.3
    return pd.DataFrame(
        {
            "income": np.round(50 + 10 * x, 2),
            "debt": np.round(20 + 4 * x + rng.normal(size=n) + 6 * (grade == "rare"), 2),
            "fee": np.where(x < -0.5, 0, np.round(5 + rng.exponential(size=n), 2)),
            "grade": grade,
            "status": np.where(is_open, "open", "closed"),
            "opened": opened,
            "closed": (opened + pd.to_timedelta(rng.integers(0, 90, n), "D")).where(~is_open),
        }
    )


REAL, TRUTH = loans(2500, 0), loans(200_000, 1)


class Unconditional(Independent):
    """A Gaussian mixture that hides its conditioning, so that the shared fallback has to serve."""

    name = "unconditional"

    def train(self, rows, budget):
        self.inner = GaussianMixture()
        self.inner.start(self.space, 0)
        return self.inner.train(rows, budget)

    def sample(self, n, seed):
        return self.inner.sample(n, seed)


SETTINGS = {
    "default": {},
    "forest": {"generators": "arf", "n_clusters": 1},
    "clusters": {"generators": "gmm", "preset": bird.Recipe(whole_table=False), "n_clusters": 3},
    "fallback": {"generators": Unconditional, "n_clusters": 1},
}


@cache
def fitted(name):
    return bird.Synthesizer(random_state=0, **SETTINGS[name]).fit(REAL)


@pytest.fixture(params=SETTINGS)
def model(request):
    return fitted(request.param)


CONDITIONS = {
    "rare range": ({"debt": (29, None)}, "debt >= 29"),
    "zero": ({"fee": 0}, "fee == 0"),
    "gap and range": ({"closed": None, "income": (None, 45)}, "closed.isna() and income <= 45"),
    "date and list": (
        {"opened": ("2021-06-01", None), "grade": ["b", "rare"]},
        "opened >= '2021-06-01' and grade != 'a'",
    ),
}


@pytest.mark.parametrize("case", CONDITIONS)
def test_other_columns_shift_as_in_the_real_rows_that_match(model, case):
    where, query = CONDITIONS[case]
    rows, matching = model.sample(1500, where=where, random_state=0), TRUTH.query(query)
    assert len(rows.query(query)) == 1500
    other = "debt" if "income" in where else "income"
    shift = matching[other].mean() - TRUTH[other].mean()
    assert rows[other].mean() - TRUTH[other].mean() == pytest.approx(shift, rel=0.3)
    assert (rows["closed"].isna() == (rows["status"] == "open")).all()
    assert not (rows["closed"] < rows["opened"]).any()


def test_a_rare_class_keeps_its_own_tie():
    rows = fitted("default").sample(2000, where={"grade": "rare"}, random_state=0)
    assert (rows["debt"] - 0.4 * rows["income"]).mean() == pytest.approx(6, abs=1.5)


@pytest.mark.parametrize("is_taught", [False, True])
def test_a_far_tail_gives_the_rows_that_plain_rejection_would(monkeypatch, is_taught):
    monkeypatch.setattr(conditioning, "TAUGHT_PROPOSALS", 0 if is_taught else np.inf)
    rows, kept = fitted("default").sample(6000, where={"debt": (31, None)}, random_state=0), rejected()
    assert rows["debt"].min() >= 31
    for name in ("income", "debt", "fee", "opened"):
        assert ks_2samp(pd.to_numeric(rows[name]), pd.to_numeric(kept[name])).statistic < 0.08, name
    assert (rows["grade"] == "rare").mean() == pytest.approx((kept["grade"] == "rare").mean(), abs=0.06)


@cache
def rejected():
    return fitted("default").sample(1_000_000, random_state=1).query("debt >= 31")


@pytest.mark.parametrize(
    "where", [{"income": (500, None)}, {"fee": (1, 2)}, {"status": "open", "closed": (None, None)}]
)
def test_a_condition_that_cannot_be_met_names_itself(model, where):
    with pytest.raises(ValueError, match=f"no row can meet the condition .*{next(iter(where))}"):
        model.sample(5, where=where)


def test_shares_are_exact_also_across_pages(monkeypatch):
    monkeypatch.setattr(drawing, "PAGE_ROWS", 64)
    rows = fitted("forest").sample(201, where={"status": "open"}, shares={"grade": {"a": 0.2, "b": 0.3, "rare": 0.5}})
    assert rows["grade"].value_counts().to_dict() == {"rare": 101, "b": 60, "a": 40}
    assert (rows["status"] == "open").all()
    assert rows["grade"][:20].nunique() > 1


def test_a_class_that_begins_with_a_sign_takes_its_share_beside_a_text():
    table = pd.DataFrame({"dose": np.repeat(["=5", "5", ">5"], 50), "x": np.arange(150) % 10})
    rows = quick().fit(table).sample(10, where="x>2", shares={"dose": {"=5": 0.7, ">5": 0.3}})
    assert rows["dose"].value_counts().to_dict() == {"=5": 7, ">5": 3}


@pytest.mark.parametrize(
    ("where", "parts", "message"),
    [(None, {"a": "0.5", "b": "0.5"}, "give numbers that add up to 1"), (5, {"a": 1}, "where holds 5")],
)
def test_shares_refuse_arguments_of_the_wrong_type(where, parts, message):
    with pytest.raises(ValueError, match=message):
        fitted("forest").sample(10, where=where, shares={"grade": parts})


def test_gaps_can_be_given_a_share_as_the_command_writes_it():
    rows = fitted("forest").sample(100, where=["grade=a"], shares={"closed": {"": 0.7, "2021-03-01": 0.3}})
    assert (rows["status"] == "open").sum() == rows["closed"].isna().sum() == 70


def test_completion_draws_given_the_known_cells(model):
    known = TRUTH[:300].set_axis(np.arange(300)[::-1])
    holed = known.assign(income=np.nan, closed=known["closed"].where(np.arange(300) % 2 == 0))
    first, second = (model.complete(holed, random_state=seed) for seed in (0, 1))
    likeliest = model.complete(holed, most_likely=True, random_state=0)
    for rows in (first, likeliest):
        pd.testing.assert_frame_equal(rows.where(holed.notna()), holed)
        assert (rows["closed"].isna() == (rows["status"] == "open")).all()
        assert not (rows["closed"] < rows["opened"]).any()
    assert (first["income"] != second["income"]).mean() > 0.5
    errors = [(rows["income"] - known["income"]).abs().mean() for rows in (likeliest, first)]
    assert errors[0] < errors[1] < 4  # a draw that ignored the known cells would be 11 off


def test_cells_are_empty_exactly_when_the_rules_say_although_the_generator_knows_none():
    """Drawing again would keep one row in a million."""
    rng, table = np.random.default_rng(0), {}
    for k in range(20):
        table[f"asked {k}"] = np.where(is_asked := rng.random(1500) < 0.2 + 0.03 * k, "yes", "no")
        table[f"answer {k}"] = np.where(is_asked, np.round(rng.normal(k, 1, 1500), 1), np.nan)
    real = pd.DataFrame(table)
    rows = bird.Synthesizer(Shuffler, n_clusters=1, random_state=0).fit(real).sample(4000)
    answers = rows.filter(like="answer")
    np.testing.assert_array_equal(answers.notna(), rows.filter(like="asked") == "yes")
    np.testing.assert_allclose(answers.isna().mean(), real[answers.columns].isna().mean(), atol=0.04)
    np.testing.assert_allclose(answers.mean(), np.arange(20), atol=0.25)
    np.testing.assert_allclose(answers.std(), 1, atol=0.15)


@needs_torch
def test_a_neural_generator_takes_conditions_after_loading(tmp_path):
    bird.Synthesizer("nflow", preset=bird.Recipe(seconds=0.6), n_clusters=1, random_state=0).fit(REAL).save(
        tmp_path / "m"
    )
    rows = bird.load(tmp_path / "m").sample(300, where={"debt": (26, None)}, random_state=0)
    assert rows["debt"].min() >= 26
    assert rows["income"].mean() > 58


def test_a_balanced_draw_is_nearer_to_its_model_than_an_independent_one():
    def spread(balanced_draws):
        recipe = bird.Recipe(generators=("gmm",), max_clusters=1, balanced_draws=balanced_draws)
        model = bird.Synthesizer(preset=recipe, random_state=0).fit(fitted("forest").sample(500, random_state=0))
        return np.std([(model.sample(200, random_state=k)["debt"] > 20).mean() for k in range(12)])

    assert spread(True) < spread(False) / 2
