"""Detecting, encoding and decoding `flights`, beside pandas."""

import numpy as np
import pandas as pd
import pytest

from bird.table.encoder import Encoder

N_DECODED = 1_000_000


@pytest.fixture(scope="module")
def flights(data):
    return pd.read_csv(data("flights"))


@pytest.fixture(scope="module")
def rows(flights):
    return np.random.default_rng(0).integers(len(flights), size=N_DECODED)


@pytest.mark.benchmark(group="encode flights")
def test_detect_and_encode(benchmark, flights):
    """The target is under twice the time of `read_csv`."""
    _, matrix, _ = benchmark(Encoder.fit, flights)
    assert len(matrix) == len(flights)


@pytest.mark.benchmark(group="encode flights")
def test_pandas_read_csv(benchmark, data, flights):
    assert benchmark(pd.read_csv, data("flights")).shape == flights.shape


@pytest.mark.benchmark(group="decode a million flights")
def test_decode(benchmark, flights, rows):
    """The target is under a second."""
    encoder, matrix, _ = Encoder.fit(flights)
    decoded = benchmark(encoder.decode, matrix[rows], seed=0)
    assert decoded.time_hour.tolist() == flights.time_hour.take(rows).tolist()


@pytest.mark.benchmark(group="decode a million flights")
def test_pandas_take(benchmark, flights, rows):
    """Merely copying as many rows is the floor."""
    assert len(benchmark(flights.take, rows)) == N_DECODED


@pytest.mark.benchmark(group="all-different text")
@pytest.mark.parametrize("n_rows", [30_000, 300_000])
def test_unique_text(benchmark, n_rows):
    frame = pd.DataFrame({"note": [f"called back about order {i}" for i in range(n_rows)]})

    def round_trip():
        encoder, matrix, _ = Encoder.fit(frame)
        return encoder.decode(matrix, seed=0)

    assert not benchmark(round_trip).note.isin(frame.note).any()
