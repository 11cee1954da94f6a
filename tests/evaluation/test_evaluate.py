import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bird.evaluation import evaluate, fidelity


def grades(report):
    return [verdict.grade for verdict in report.verdicts.values()]


def everything(report):
    """All that a reader could be shown."""
    return json.dumps(report.to_dict(), allow_nan=False) + str(report) + report.to_html()


def test_fresh_rows_pass_and_score_what_real_rows_do(real, fresh, holdout):
    report = evaluate(real, fresh, holdout=holdout, target="outcome")
    found = report.to_dict()
    assert grades(report) == ["good"] * 3
    assert found["detection"] == found["fidelity"]["detection"]["synthetic"]
    for section in report.verdicts:
        for figure in found[section].values():
            assert figure["synthetic"] == pytest.approx(figure["real"], abs=0.1)
    assert [row["label"] for row in found["classes"]] == ["home", "care", "died"]
    assert max(map(len, str(report).splitlines())) < 80


@pytest.mark.parametrize("n_unseen", [0, 150, 600])
def test_a_copy_fails_privacy(real, holdout, n_unseen):
    report = evaluate(real, real, holdout=holdout[:n_unseen] if n_unseen else None)
    assert grades(report) == ["good", "unknown", "poor"]


@pytest.mark.parametrize(("target", "event", "key"), [("pressure", None, "r2"), ("months", "event", "c_index")])
def test_shuffled_columns_fail_fidelity_and_utility(real, shuffled, holdout, target, event, key):
    report = evaluate(real, shuffled, holdout=holdout, target=target, event=event)
    found = report.to_dict()
    assert grades(report) == ["poor", "poor", "good"]
    assert list(found["utility"]) == [key]
    assert (found["worst_pairs"][0]["first"], found["worst_pairs"][0]["second"]) == ("pressure", "dose")


def test_a_lost_class_is_named(real, one_class_short):
    report = evaluate(real, one_class_short, target="outcome")
    assert report.verdicts["fidelity"].grade == "poor"
    assert "'outcome' never takes the value 'care'" in report.verdicts["fidelity"].detail
    assert report.to_dict()["columns"][0]["lost_labels"] == ["care"]


@pytest.mark.parametrize("name", ["ward", "age"])
def test_an_emptied_column_is_named(real, fresh, name):
    report = evaluate(real, fresh.assign(**{name: None}), target=name)
    assert f"{name!r} is empty" in everything(report)
    assert report.to_dict()["columns"][0]["shape"] == 0


def test_without_unseen_rows_it_says_what_is_missing(real, fresh):
    report = evaluate(real, fresh, note="A second fit.")
    found = report.to_dict()
    assert found["privacy"]["closer"] == found["privacy"]["attack_auc"] == {"synthetic": None, "real": None}
    assert report.verdicts["privacy"].grade == "unknown"
    assert "cannot be had" in report.to_html()
    assert found["notes"][0] == "A second fit."


def test_every_kind_of_table_gives_the_same_report_twice(real, fresh):
    expected = evaluate(real[:100], fresh[:100]).to_dict()
    assert evaluate(pl.from_pandas(real[:100]), pa.table(fresh[:100])).to_dict() == expected
    assert evaluate(real[:100].set_axis([7] * 100), fresh.iloc[:100, ::-1].assign(extra=1)).to_dict() == expected


def test_an_array_matches_the_file_that_was_made_from_it(real):
    numbers = real[["age", "pressure"]].to_numpy()
    report = evaluate(numbers, pd.DataFrame(numbers, columns=["0", "1"]), target="1")
    assert report.to_dict()["privacy"]["copies"]["synthetic"] == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows[:2],
        lambda rows: rows[:10],
        lambda rows: rows[["age"]],
        lambda rows: rows[["ward"]],
        lambda rows: rows[[]].assign(same=1.5, word="a", nothing=np.nan),
        lambda rows: rows.assign(dose=rows.dose.fillna(np.inf), age=rows.age * 1e200, pressure=rows.pressure * 1e-200),
        lambda rows: rows.assign(
            event=rows.event.astype("boolean").mask(rows.age < 30), ward=rows.ward.astype("category")
        ),
        lambda rows: rows.assign(ward=rows.ward.replace("west", "(other)"), dose=rows.dose.where(rows.age > 85, 0)),
    ],
)
def test_hard_tables_get_a_report(real, fresh, holdout, change):
    table, made, unseen = (change(rows[:120]) for rows in (real, fresh, holdout))
    target = table.columns[0] if table.shape[1] > 1 else None
    for given in (None, unseen):
        report = evaluate(table, made, holdout=given, target=target)
        assert "nan" not in everything(report).replace("dominant", "").lower()
        assert report.verdicts["privacy"].grade != "poor"


def test_subsampling_is_stated(real, fresh, monkeypatch):
    monkeypatch.setattr(fidelity, "DETECTION_ROWS", 123)
    monkeypatch.setattr(fidelity, "PAIR_COLUMNS", 3)
    page = evaluate(real, fresh).to_html()
    assert "123 for boosted detection" in page and "among 3 of the columns" in page


def test_dates_are_compared_and_drawn_as_dates(real, fresh):
    def dated(rows):
        return rows[["ward"]].assign(seen=pd.Timestamp("2020-01-01") + pd.to_timedelta(rows.age * 9, unit="D"))

    as_text = dated(fresh).astype({"seen": str})
    report = evaluate(dated(real), as_text)
    assert {column["name"]: column["shape"] > 0.9 for column in report.to_dict()["columns"]} == {
        "ward": True,
        "seen": True,
    }
    assert "<span>2020-0" in report.to_html()


@pytest.fixture(scope="module")
def visits(real):
    """Three visits a patient, but twenty for one, who alone has a certain diagnosis, grade and income."""
    rows = real.assign(patient_id=[f"PX{70_001 + 37 * (i // 3)}" for i in range(len(real))])
    rows = rows.assign(income=(rows.pressure * 300).round(), grade=rows.age // 30, diagnosis=rows.outcome)
    rows.loc[:19, ["patient_id", "diagnosis", "grade", "income"]] = ["PX99173", "kuru", 4217, 98_765_432]
    return rows.assign(email=rows.patient_id.str.lower() + "@canary.example")


@pytest.mark.parametrize("target", ["diagnosis", "grade"])
def test_no_canary_shows_even_when_the_table_under_test_is_a_copy(visits, target):
    report = evaluate(visits, visits, target=target)
    shown = everything(report) + pickle.dumps(report).decode("latin-1")
    assert [word for word in ("PX99173", "PX70", "canary", "kuru", '"4217', ">4217", "98,7") if word in shown] == []
    assert report.findings.pictures.distributions["income"].labels[-1] in ("48,000", "49,000", "50,000")
    assert report.verdicts["privacy"].headline == "Holds real identifiers"


def test_new_identifiers_do_not_hide_copies_or_count_as_flaws(visits):
    renamed = visits.assign(patient_id=visits.patient_id + "0").drop(columns="email")
    found = evaluate(visits, renamed).to_dict()
    assert found["privacy"]["copies"]["synthetic"] == found["fidelity"]["column_shapes"]["synthetic"] == 1
    assert found["privacy"]["reused_identifiers"]["synthetic"] == 0


@pytest.mark.parametrize(("n", "size"), [(440, 9000), (600, 9000), (600, 1500)])
def test_chance_matches_of_short_codes_raise_no_alarm_and_real_codes_do(real, fresh, holdout, n, size):
    rng = np.random.default_rng(0)
    table, made = (rows.head(n).assign(badge=rng.permutation(size)[:n] + 1000) for rows in (real, fresh))
    innocent, guilty = (
        evaluate(table, rows, holdout=holdout.assign(badge=0), columns={"badge": "identifier"})
        for rows in (made, made.assign(badge=table.badge.to_numpy()))
    )
    assert innocent.to_dict()["privacy"]["reused_identifiers"]["synthetic"] > 0.7 * n / size
    assert (innocent.verdicts["privacy"].grade, guilty.verdicts["privacy"].grade) == ("good", "poor")


def test_no_bin_stands_for_fewer_people_than_min_count(real, fresh):
    pictures = evaluate(real, fresh, min_count=12).findings.pictures
    for shares in [*pictures.densities, *(found.real for found in pictures.distributions.values())]:
        assert shares[shares > 0].min() * len(real) > 11.99


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda rows: {"synthetic": rows.drop(columns="age")}, "the synthetic table has no column 'age'"),
        (lambda rows: {"holdout": rows[:0]}, "the holdout table has 0 rows"),
        (lambda rows: {"synthetic": "rows.csv"}, "is a str"),
        (lambda rows: {"target": "agee"}, "has no column 'agee'"),
        (lambda rows: {"target": "age", "columns": {"age": "identifier"}}, "is a key or an identifier"),
        (lambda rows: {"event": "event"}, "there is no target"),
        (lambda rows: {"target": "months", "event": "ward"}, "'ward' must hold 0 and 1"),
        (lambda rows: {"target": "ward", "event": "event"}, "that is a number"),
        (lambda rows: {"min_count": 0}, "min_count is 0"),
        (lambda rows: {"model": object()}, "pass a fitted Synthesizer"),
    ],
)
def test_bad_input_is_named(real, arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**({"real": real, "synthetic": real} | arguments(real)))


def test_chance_explains_matches_in_a_short_dense_stretch_of_numbers():
    rng = np.random.default_rng(0)
    stretch = np.concatenate([1000 * k + np.arange(40) for k in range(1, 10)])
    table, made = (
        pd.DataFrame({"patient_id": rng.choice(stretch, 300, replace=False), "x": rng.normal(size=300)})
        for _ in range(2)
    )
    reused = evaluate(table, made).findings.figures["reused_identifiers"]
    assert reused.value > 0.75 and reused.excess < 0
