import tracemalloc

import numpy as np
import pandas as pd
import pytest

from bird.table.sampling import subsample


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    label = random.choice(["common", "usual", "rare"], 50_000, p=[0.8, 0.1996, 0.0004])
    return pd.DataFrame({"row": np.arange(50_000), "label": label, "x": random.normal(size=50_000)})


def test_a_rare_class_survives_and_the_weights_restore_the_shares(table):
    sample = subsample(table, 1000, seed=1)
    assert 990 <= len(sample.rows) <= 1000
    assert sample.rows["row"].is_monotonic_increasing
    assert sample.rows["row"].tolist() == sample.positions.tolist()
    assert sample.weights.sum() == pytest.approx(sample.n_rows) == 50_000
    assert (sample.rows["label"] == "rare").sum() == (table["label"] == "rare").sum()


def test_weighted_counts_are_right_on_average(table):
    samples = [subsample(table, 1000, seed=seed) for seed in range(30)]
    counts = pd.concat([pd.Series(s.weights).groupby(s.rows["label"]).sum() for s in samples], axis=1).mean(axis=1)
    np.testing.assert_allclose(counts, table["label"].value_counts().sort_index(), rtol=0.05)


@pytest.mark.parametrize("size", [997, 20_000])
def test_a_stream_gives_the_rows_that_the_whole_frame_gives(table, size):
    table = table.assign(late=table["row"] // 300)  # It looks like a column of classes until late in the stream.
    whole = subsample(table, 1000, seed=3)
    streamed = subsample((table[start : start + size] for start in range(0, len(table), size)), 1000, seed=3)
    pd.testing.assert_frame_equal(streamed.rows, whole.rows)
    np.testing.assert_array_equal(streamed.weights, whole.weights)


def test_a_small_table_is_kept_whole(table):
    sample = subsample(table[:10], 10)
    pd.testing.assert_frame_equal(sample.rows, table[:10])
    assert sample.weights.tolist() == [1] * 10
    assert len(subsample(table, 1).rows) == 1


def test_memory_does_not_grow_with_the_stream():
    def peak(n_batches):
        tracemalloc.start()
        subsample((pd.DataFrame({"a": np.arange(10_000) % 3, "b": np.arange(10_000)}) for _ in range(n_batches)), 1000)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(100) < 1.5 * peak(10)
