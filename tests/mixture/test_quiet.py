import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from bird.mixture.quiet import quietly


def test_threads_that_overlap_leave_the_filters_as_they_were():
    def stay(seconds):
        with quietly():
            time.sleep(seconds)

    before = list(warnings.filters)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(stay, [0.03, 0.06]))
    assert warnings.filters == before


def test_the_users_own_warnings_still_count():
    with quietly(), pytest.raises(UserWarning, match="mine"):
        warnings.warn("mine", stacklevel=1)
