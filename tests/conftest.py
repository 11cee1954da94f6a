"""Without PyTorch, as under `make test-oldest NO_TORCH=1`, the tests that import it are skipped."""

import signal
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


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_is_heard():
    """A shell starts its background jobs, and so their children, with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
