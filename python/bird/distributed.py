"""Fitting and sampling on a Dask cluster. Workers need the same release of bird as the client.

Everything reaches the workers as tasks, and nothing as scattered data, so the scheduler can redo whatever a lost
worker held. Tasks depend only on their arguments and seeds, so redoing one gives the same result.
"""

from __future__ import annotations

import secrets
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from bird import threads
from bird.mixture.executor import Executor, Result
from bird.model.drawing import Drawing
from bird.model.model import Model
from bird.model.source import PAGE_ROWS
from bird.table.files.writing import as_tables, write_table

try:
    import dask
    import distributed
except ImportError as error:
    raise ImportError("a cluster needs Dask; install it with: pip install 'bird-synth[dask]'") from error

# Tasks carry their rows and models on purpose. And Dask would turn every column of objects, such as dates, into text.
SETTINGS = {"distributed.admin.large-graph-warning-threshold": "4GB", "dataframe.convert-string": False}


class Cluster(Executor):
    """Runs jobs on the workers of a `dask.distributed` client."""

    def __init__(self, client: Any) -> None:
        if not isinstance(client, distributed.Client):
            raise ValueError(f"client is {client!r}; give a dask.distributed.Client")
        self.client = client
        slots = list(client.nthreads().values()) or [1]  # an adaptive cluster starts with no worker
        self._n_workers, self._n_slots, self._worker_threads = len(slots), sum(slots), min(slots)

    @property
    def n_lanes(self) -> int:
        return self._n_slots

    def map(self, tasks: Sequence[Callable[[], Any]]) -> list[Any]:
        """A fit has few tasks at a time, so they share out the workers' threads."""
        tasks_per_worker = max(-(-len(tasks) // self._n_workers), 1)
        n_threads = max(self._worker_threads // tasks_per_worker, 1)
        return self.client.gather([self._submit(_run, _Sealed(task), n_threads) for task in tasks])

    def stream(self, make: Callable[[int], Result], n: int) -> Iterator[Result]:
        shared = self._share(make)
        return self._in_order(self._submit(_run, shared, 1, index) for index in range(n))

    def frame(self, model: Model, drawing: Drawing) -> Any:
        """The rows as a lazy Dask frame, with a page in each partition."""
        import dask.dataframe

        shared = self._share(partial(model.page, drawing))
        pages = [dask.delayed(_run)(shared, 1, index) for index in range(drawing.n_pages)]
        divisions = (*range(0, max(drawing.n, 1), PAGE_ROWS), max(drawing.n - 1, 0))
        with dask.config.set(SETTINGS):
            return dask.dataframe.from_delayed(pages, model.no_rows(), divisions, verify_meta=False)

    def write_parts(self, model: Model, drawing: Drawing, folder: Path, watch: Callable[[Any], Iterator[Any]]) -> None:
        """Have the workers write a Parquet file for each page. The folder takes its name only once it is complete.

        `watch` wraps the stream of finished parts.
        """
        draft = folder.resolve().with_name(f".bird-{secrets.token_hex(8)}.part")
        layout = next(as_tables(model.page(drawing, 0))).schema  # a page's own may differ, as when a column is empty
        draft.mkdir()
        try:
            parts = set(watch(self.stream(partial(_write_part, model, drawing, layout, draft), drawing.n_pages)))
            for leftover in set(draft.iterdir()) - parts:  # of a worker that died while writing
                leftover.unlink()
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def partitions(self, frame: Any) -> Iterator[pd.DataFrame]:
        return self._in_order(map(self.client.compute, frame.to_delayed()))

    def _share(self, make: Callable[..., Any]) -> Any:
        """Send a function and all that it holds to the cluster once, for many tasks to use."""
        return self._submit(_same, _Sealed(make))

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with dask.config.set(SETTINGS):
            return self.client.submit(function, *arguments, key=f"bird-{secrets.token_hex(16)}")

    def _in_order(self, futures: Iterable[Any]) -> Iterator[Any]:
        """The results of futures that start as they are taken, with just enough under way to keep the workers busy."""
        waiting: deque[Any] = deque()
        for future in futures:
            waiting.append(future)
            if len(waiting) > 2 * self._n_slots:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """The cluster of the scheduler at an address, for the command."""
    try:
        with distributed.Client(address, set_as_default=False) as client:
            yield Cluster(client)
    except distributed.KilledWorker as error:
        raise OSError("a task killed several workers in turn; give each worker more memory") from error


class _Sealed:
    """A function that Dask passes on as it is. It would search a `partial` or a dataclass for futures."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function


def _same(task: _Sealed) -> _Sealed:
    return task


def _run(task: _Sealed, n_threads: int, *arguments: Any) -> Any:
    with threads.limited(n_threads):
        return task.function(*arguments)


def _write_part(model: Model, drawing: Drawing, layout: pa.Schema, folder: Path, index: int) -> Path:
    if not folder.is_dir():
        raise ValueError(f"a worker cannot see {folder.parent}; give a folder that all share, or a file's name")
    path = folder / f"part-{index:0{len(str(drawing.n_pages))}}.parquet"
    write_table([layout.empty_table(), model.page(drawing, index)], path)
    return path
