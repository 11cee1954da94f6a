"""The public API, as a user meets it."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

import bird
from bird.model.source import PAGE_ROWS
from bird.table.files import reading
from product.common import Broken, Independent, patients, quick


def saved(model, path):
    model.save(path)
    return path.read_bytes()


def test_rows_have_the_tables_columns_ties_and_rules(table, model):
    rows = model.sample(2000)
    assert rows.dtypes.equals(table.dtypes) and rows.index.equals(pd.RangeIndex(2000))
    assert rows.age.corr(rows.weight) > 0.9 and (rows.admitted <= rows.left).all()
    assert (len(model.sample()), len(model.sample(0)), model.n_features_in_) == (300, 0, 6)


def test_clusters_and_pages_side_by_side_give_the_rows_of_one_thread(table):
    recipe = bird.Recipe(whole_table=False, n_rounds=2)
    one, two = (quick(["chain", "arf"], n_clusters=3, preset=recipe, n_jobs=n).fit(table) for n in (1, 2))
    assert len(two.history_["clusters"]) == 3
    assert_frame_equal(one.sample(140_000), two.sample(140_000))


def test_a_seed_fixes_the_file_and_the_rows_at_any_thread_count(table, tmp_path):
    one, three, other = (
        bird.Synthesizer(n_jobs=n_jobs, random_state=seed).fit(table) for n_jobs, seed in [(1, 0), (3, 0), (1, 1)]
    )
    assert saved(one, tmp_path / "one") == saved(three, tmp_path / "three") != saved(other, tmp_path / "other")
    rows = one.sample(5000)
    assert_frame_equal(three.sample(5000), rows)
    assert not one.sample(5000).equals(rows)
    assert_frame_equal(bird.load(tmp_path / "one").sample(500, random_state=4), one.sample(500, random_state=4))


def test_loaded_and_pickled_models_answer_alike(table, model, folder):
    gapped = table.head(20).drop(columns="weight")
    for twin in (bird.load("model.bird"), pickle.loads(pickle.dumps(model))):
        for request in ({}, {"where": {"age": (30, 40)}}, {"shares": {"ward": {"east": 0.5, "north": 0.5}}}):
            assert_frame_equal(twin.sample(50, random_state=1, **request), model.sample(50, random_state=1, **request))
        assert_frame_equal(twin.complete(gapped, random_state=1), model.complete(gapped, random_state=1))
    assert clone(model).get_params() == model.get_params() and not hasattr(clone(model), "model_")


@pytest.mark.parametrize(
    ("convert", "layout"),
    [
        (lambda table: pl.DataFrame(pa.table(table)), lambda rows: rows.schema),
        (pa.table, lambda rows: rows.schema),
        (pa.RecordBatch.from_pandas, lambda rows: rows.schema),
        (lambda table: table[["age", "weight"]].to_numpy("float32"), lambda rows: (rows.dtype, rows.shape[1])),
    ],
    ids=["polars", "arrow", "arrow-batch", "numpy"],
)
def test_each_kind_of_table_comes_back_as_it_went_in(table, tmp_path, convert, layout):
    given = convert(table)
    quick().fit(given).save(tmp_path / "model")
    model = bird.load(tmp_path / "model")
    for rows in (model.sample(7), next(model.sample_batches(20, 7)), model.complete(given[:7])):
        assert (type(rows), layout(rows), len(rows)) == (type(given), layout(given), 7)


def test_batches_are_one_sample_cut_up_with_unique_keys(model):
    n = PAGE_ROWS + 500
    whole, batches = model.sample(n, random_state=2), list(model.sample_batches(n, 30_000, random_state=2))
    assert [len(batch) for batch in batches] == [30_000, 30_000, n - 60_000]
    assert_frame_equal(pd.concat(batches), whole)
    assert whole.id.is_unique


def test_several_threads_may_sample_one_model(table):
    model = quick("chain").fit(table)

    def draw(seed):
        return model.sample(3000, where={"age": (40, 60)} if seed % 2 else None, random_state=seed)

    with ThreadPoolExecutor(4) as pool:
        for seed, rows in enumerate(list(pool.map(draw, range(8)))):
            assert_frame_equal(rows, draw(seed))
        assert len({tuple(rows.weight) for rows in pool.map(model.sample, [20] * 8)}) == 8


def test_a_file_is_read_once_and_may_have_decimal_commas(table, tmp_path, monkeypatch):
    table.to_csv(tmp_path / "plain.csv", index=False)
    table.to_csv(tmp_path / "german.csv", index=False, sep=";", decimal=",")
    expected = quick().fit(bird.read_table(tmp_path / "plain.csv")).sample(50)
    passes, batches = [], reading.DelimitedFile.batches
    monkeypatch.setattr(reading.DelimitedFile, "batches", lambda file: passes.append(1) or batches(file))
    assert_frame_equal(quick().fit(tmp_path / "german.csv").sample(50), expected)
    assert len(passes) == 1


def test_a_table_too_large_to_fit_whole_gives_the_same_model_from_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr("bird.model.settings.ROW_LIMITS", (400, 400))
    table = patients(2000)
    table.to_parquet(tmp_path / "large.parquet")
    rows = quick().fit(table).sample()
    assert_frame_equal(quick().fit(tmp_path / "large.parquet").sample(), rows)
    assert len(rows) == 2000 and abs((rows.ward == "east").mean() - 0.5) < 0.08


def test_an_own_generator_is_loaded_only_from_its_class(table, tmp_path):
    model = quick(Independent).fit(table)
    model.save(tmp_path / "own")
    with pytest.raises(ValueError, match="'independent'; pass its class"):
        bird.load(tmp_path / "own")
    loaded = bird.load(tmp_path / "own", generators=[Independent])
    assert_frame_equal(loaded.sample(30, random_state=0), model.sample(30, random_state=0))


def test_a_failing_generator_is_named_without_its_message(table):
    summary = quick([Broken(), "gmm"]).fit(table).summary()
    assert "broken failed in whole table with RuntimeError" in summary and "cannot learn" not in summary


def test_a_failed_fit_leaves_the_earlier_model(table):
    model = quick().fit(table)
    before = model.sample(20, random_state=0)
    with pytest.raises(ValueError, match="no generator could be fitted"):
        model.set_params(generators=Broken).fit(table[["age"]])
    assert_frame_equal(model.sample(20, random_state=0), before)


def test_max_time_leaves_out_a_slow_starter(table):
    class Sleeper(Independent):
        name, startup_seconds = "sleeper", 60.0

        def __init__(self):
            time.sleep(self.startup_seconds)

    model = quick([Sleeper, "gmm"], max_time=1).fit(table)
    assert "sleeper needs 60 s to start" in model.summary()
    with pytest.raises(ValueError, match=r"ctgan needs .* allow more time"):
        quick("ctgan", max_time=0.1).fit(table)


def test_a_report_on_a_loaded_model_hides_what_its_fit_hid(table, tmp_path):
    quick(columns={"ward": "identifier"}, min_count=20).fit(table).save(tmp_path / "strict")
    loaded = bird.load(tmp_path / "strict")
    bird.evaluate(table, table, model=loaded).to_html(tmp_path / "report.html")
    assert loaded.min_count == 20 and "north" not in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "settings",
    [
        {"generators": "gan"},
        {"generators": []},
        {"generators": 3},
        {"n_clusters": 0},
        {"max_time": -1},
        {"preset": "best"},
        {"columns": ["age"]},
        {"min_count": 301},
        {"n_jobs": 0},
        {"random_state": "seven"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(table, settings):
    with pytest.raises(ValueError, match=next(iter(settings)).rstrip("s")):
        quick(**settings).fit(table)


def test_a_bad_request_is_refused_at_once(model):
    for request, message in [({"n": -1}, "rows is -1"), ({"batch_size": 0}, "batch_size"), ({"client": 3}, "client")]:
        with pytest.raises(ValueError, match=message):
            model.sample_batches(**request)
    with pytest.raises(NotFittedError):
        quick().sample(1)


def test_scikit_learns_checks():
    worded = dict.fromkeys(["check_complex_data", "check_estimators_empty_data_messages"], "refused in other words")
    results = check_estimator(quick(min_count=1), expected_failed_checks=worded, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30
