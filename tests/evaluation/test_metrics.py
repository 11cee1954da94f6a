from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from bird import kernels
from bird.evaluation import metrics
from bird.evaluation.metrics.detectors import auc
from bird.evaluation.metrics.pairs import mean_over_pairs


@pytest.fixture(scope="module")
def flawed(patients):
    rows = patients(500, 2)
    return rows.assign(
        age=rows.age + 3, pressure=rows.pressure.to_numpy()[::-1], ward=rows.ward.replace("west", "south")
    )


def test_quality_matches_sdmetrics(real, flawed):
    """The values are from SDMetrics 0.32.0's QualityReport, with both thresholds at 0."""
    shapes = [0.937666667, 0.796000001, 0.955, 0.947049129, 0.976666667, 0.92, 0.960333333]
    assert metrics.column_shapes(real, flawed).tolist() == pytest.approx(shapes, abs=1e-8)
    assert mean_over_pairs(metrics.column_pairs(real, flawed)) == pytest.approx(0.8270825628401758, abs=1e-9)
    assert metrics.quality_score(real, flawed) == pytest.approx(0.8773066954473621, abs=1e-8)


def test_divergences_match_synthcity(real, flawed):
    """The values are from Synthcity 0.2.12's JensenShannonDistance and InverseKLDivergence."""
    x = np.arange(20.0)[:, None]
    assert (metrics.jsd(x, x + 0.5), metrics.ikl(x, x + 0.5)) == pytest.approx((0.0070452830973, 0.98229759881216))
    numbers = real[["age", "pressure", "months"]]
    assert metrics.jsd(numbers, flawed) == pytest.approx(0.006371988214104591)
    assert metrics.ikl(numbers, flawed) == pytest.approx(0.9699994847593195)


def test_survival_matches_lifelines(real, holdout):
    """The values are from lifelines 0.30.3, whose Cox model has no prior and treats ties a little differently."""
    assert metrics.c_index(real.months, real.event, real.age) == pytest.approx(0.739903716597598, abs=1e-12)
    columns = ["age", "pressure", "months", "event"]
    assert metrics.survival_utility(real, holdout[columns], "months", "event") == pytest.approx(0.74434, abs=0.002)


@pytest.mark.parametrize("seed", range(5))
def test_rank_statistics_match_their_twins_on_ties(seed):
    rng = np.random.default_rng(seed)
    time, risk, event = rng.integers(6, size=40), rng.integers(5, size=40), rng.random(40) < 0.6
    pairs = [(i, j) for i, j in permutations(range(40), 2) if event[i] and (time[i], 0) < (time[j], not event[j])]
    assert metrics.c_index(time, event, risk) == pytest.approx(
        np.mean([np.sign(risk[i] - risk[j]) + 1 for i, j in pairs]) / 2
    )
    assert auc(event, risk) == pytest.approx(roc_auc_score(event, risk))
    widest = stats.ks_2samp(time, risk[:25] / 2, method="asymp").statistic
    assert metrics.column_shapes(time[:, None], risk[:25, None] / 2)[0] == pytest.approx(1 - widest)


def test_associations_match_scipy(real):
    found = metrics.associations(real)
    assert found.loc["age", "pressure"] == pytest.approx(stats.spearmanr(real.age, real.pressure).statistic)
    plain_v = stats.contingency.association(pd.crosstab(real.ward, real.outcome))
    assert plain_v - 0.02 < found.loc["ward", "outcome"] < plain_v


def test_correlations_survive_an_offset_and_skip_constants(real, fresh):
    def scores(offset):
        return metrics.column_pairs(*(rows[["age", "dose"]].add(offset).assign(same=0.1) for rows in (real, fresh)))

    assert scores(1e9).loc["age", "dose"] == pytest.approx(scores(0).loc["age", "dose"], abs=1e-6)
    assert scores(0)["same"].isna().all()


@pytest.mark.parametrize("labels", [[0, 1], ["a", "b"]])
def test_labels_are_paired_by_value(labels):
    first, second = (pd.DataFrame({"x": np.repeat(order, [90, 10])}) for order in (labels, labels[::-1]))
    assert metrics.ikl(first, second) == pytest.approx(1 / (1 + 0.8 * np.log(9)))
    assert metrics.column_shapes(first, second)["x"] == pytest.approx(0.2)


def test_dtypes_and_column_order_change_nothing(real, fresh):
    days = pd.to_datetime(real.age, unit="D", utc=True), pd.to_datetime(fresh.age, unit="D", utc=True)
    recast = fresh.astype({"ward": pd.CategoricalDtype(["west", "north", "east"]), "dose": "Float64"}).iloc[:, ::-1]
    expected = metrics.quality_score(real, fresh)
    assert metrics.quality_score(pl.from_pandas(real), recast) == pytest.approx(expected)
    shapes = metrics.column_shapes(real.assign(age=days[0]), fresh.assign(age=days[1]))
    assert shapes.tolist() == metrics.column_shapes(real, fresh).tolist()


def test_raw_geometry_is_the_kernels_on_the_numbers(real, fresh):
    x, y = (rows[["age", "pressure"]].to_numpy() for rows in (real, fresh))
    assert metrics.precision_recall(x, y, raw=True) == kernels.precision_recall(x, y)
    assert metrics.mmd2(x, y, raw=True) == kernels.mmd2(x, y, kernels.median_bandwidth(x))
    first, second = (rows[["age", "pressure", "event"]] for rows in (real, fresh))
    by_class = metrics.precision_recall_by_class(first, second, "event", raw=True)
    assert by_class.f1[1] == pytest.approx(
        kernels.precision_recall(x[real.event == 1], y[fresh.event == 1]).f1, abs=1e-5
    )


def test_shuffled_columns_are_caught(real, holdout, fresh, shuffled):
    def scores(rows):
        return {
            "detection": -metrics.detection(holdout, rows),
            "forest": -metrics.forest_accuracy(holdout, rows, n_trees=20),
            "pairs": 2 * mean_over_pairs(metrics.column_pairs(real, rows)),
            "mmd": -50 * metrics.mmd2(real, rows),
            "precision": metrics.precision_recall(real, rows).precision,
            "classes": metrics.utility(rows, holdout, "outcome"),
            "regression": metrics.utility(rows, holdout, "pressure"),
            "survival": metrics.survival_utility(rows, holdout.drop(columns=["pressure", "dose"]), "months", "event"),
        }

    good, bad = scores(fresh), scores(shuffled)
    assert [name for name in good if bad[name] > good[name] - 0.1] == []
    assert [good["detection"], good["forest"]] == pytest.approx([-0.5, -0.5], abs=0.1)


def test_a_lost_class_is_caught(real, holdout, fresh, one_class_short):
    assert metrics.column_shapes(real, one_class_short).idxmin() == "outcome"
    assert metrics.jsd(real, one_class_short) > 2 * metrics.jsd(real, fresh)
    assert metrics.ikl(real, one_class_short) < metrics.ikl(real, fresh) - 0.05
    assert metrics.precision_recall(real, one_class_short).recall < metrics.precision_recall(real, fresh).recall - 0.1
    assert metrics.utility(one_class_short, holdout, "outcome") < metrics.utility(fresh, holdout, "outcome") - 0.05
    lost = metrics.precision_recall_by_class(real, one_class_short, "outcome").loc["care"]
    assert lost.synthetic_share == 0 and np.isnan(lost.f1)


def test_a_copy_is_caught(real, holdout, fresh):
    assert metrics.copies(real, real.astype({"pressure": "float32"})[::-1]) == 1
    assert metrics.copies(real, fresh) == 0
    assert metrics.copies(pd.concat([real, real[:200]])) == 0.5
    blurred = real.assign(pressure=real.pressure + 0.01)
    found = metrics.Closeness(real, blurred, holdout)
    assert metrics.copies(real, blurred) == 0
    assert min(found.closer(), found.near_copies()[0], *found.attack()) > 0.98


def test_fresh_rows_score_chance_after_an_uneven_split(patients):
    found = metrics.Closeness(patients(4000, 0), patients(2000, 1), patients(1000, 2))
    assert [found.closer(), found.attack()[0]] == pytest.approx([0.5, 0.5], abs=0.05)
    assert [*found.near_copies(), found.attack()[1]] == pytest.approx([0.01] * 3, abs=0.015)


def test_tied_distances_favour_neither_side(real, holdout, fresh):
    assert metrics.closer(*(rows[["ward", "event"]] for rows in (real, fresh, holdout))) == 0.5


def test_searching_in_blocks_finds_the_same_neighbours(patients, fresh, monkeypatch):
    real = patients(2001, 0)
    whole = metrics.Closeness(real, fresh)
    expected = whole.synthetic_to_real, whole.real_to_real
    monkeypatch.setattr(metrics.closeness, "_BLOCK_CELLS", 1)
    blocked = metrics.Closeness(real, fresh)
    np.testing.assert_allclose(blocked.synthetic_to_real, expected[0], rtol=1e-4)
    np.testing.assert_allclose(blocked.real_to_real, expected[1], rtol=1e-4)


@pytest.mark.parametrize("words", [[False, True], ["no", "yes"]])
def test_events_may_be_words(real, holdout, words):
    spelled = [rows.assign(event=np.array(words)[rows.event]) for rows in (real, holdout)]
    expected = metrics.survival_utility(real, holdout, "months", "event")
    assert metrics.survival_utility(*spelled, "months", "event") == expected
