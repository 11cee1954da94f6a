import pandas as pd
import pytest

from bird.table.files import read_sample, read_table, write_table


@pytest.mark.parametrize("name", ["flights", "bankruptcy"])
@pytest.mark.parametrize("reader", [read_table, pd.read_csv], ids=["bird", "pandas"])
def test_read(benchmark, data, name, reader):
    benchmark.group = f"read {name}"
    benchmark(reader, data(name))


def test_read_a_sample(benchmark, data):
    benchmark.group = "read flights"
    benchmark(read_sample, data("flights"), 30_000)


@pytest.mark.parametrize("extension", ["csv", "parquet"])
@pytest.mark.parametrize("writer", ["bird", "pandas"])
def test_write(benchmark, data, tmp_path, extension, writer):
    benchmark.group = f"write flights as {extension}"
    table, path = read_table(data("flights")), tmp_path / f"flights.{extension}"
    if writer == "bird":
        benchmark(write_table, table, path)
    else:
        benchmark(getattr(table, f"to_{extension}"), path, index=False)
