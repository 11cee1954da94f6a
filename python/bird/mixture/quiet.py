"""Calling scikit-learn and UMAP without their remarks on small, repeated or cleanly separate inputs."""

from __future__ import annotations

import os
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

# One for each process, since a forked child would wait for ever on a lock that its parent held.
_LOCKS: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)


@contextmanager
def quietly() -> Iterator[None]:
    """The warning filters belong to the whole process, and changes that overlap can stay for good. So fits take turns.

    scikit-learn changes them too, whenever it checks an array, so its other calls belong inside as well.
    """
    with _LOCKS[os.getpid()], warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"(sklearn|umap|pynndescent|numba|scipy)\b")
        yield
