"""Without PyTorch, as under `make test-oldest NO_TORCH=1`, the tests that import it are skipped."""

from importlib.util import find_spec

import pytest

collect_ignore = [] if find_spec("torch") else ["generators/test_neural.py"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        pytest.skip("needs PyTorch")
