from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="the folder of benchmark tables, as docs/performance.md lists them")


@pytest.fixture(scope="session")
def data(request):
    """A function from a table's name to its file."""
    folder = request.config.getoption("--data")
    if folder is None:
        pytest.skip("needs --data FOLDER")
    return lambda name: next(folder.glob(f"{name}.csv*"))
