"""The estimator that users hold."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bird import threads
from bird.atomic import PathLike
from bird.encoded import State
from bird.mixture.executor import Executor
from bird.mixture.recipe import Recipe
from bird.model.drawing import Drawing
from bird.model.model import Model
from bird.model.settings import Settings
from bird.model.training import fit_model
from bird.progress import progress_bar
from bird.seeds import derive, seed_of

_COUNTING = threading.Lock()


class Synthesizer(BaseEstimator):
    """Learns a table, and makes new rows that behave like its own.

    Parameters
    ----------
    generators : names or `Generator` objects that race in each region. The default is the preset's.
    n_clusters : how many clusters to start from. The default chooses by silhouette.
    max_time : wall-clock seconds for all of `fit`. The default counts work instead, which makes fits repeatable.
    preset : "default", "paper", the name of one of the paper's baselines, or a `Recipe`.
    columns : types for columns whose detected type is wrong, as in `{"zip": "category"}`.
    rules : rules from `bird.rules`, or their text, to add to those that are found.
    min_count : the fewest people that a category, a point mass or a tail may rest on.
    n_jobs : the most threads to use. The default is every core that the process may use.
    random_state : an integer or a NumPy generator. It also seeds calls that get no `random_state` of their own.
    verbose : whether to show a progress bar on a terminal or in a notebook.

    Attributes
    ----------
    history_ : the clusters, each race's rewards, the weights of each EM round, the components and the seconds.
    n_features_in_ : the number of columns.
    """

    def __init__(
        self,
        generators: Sequence[Any] | str | None = None,
        *,
        n_clusters: int | None = None,
        max_time: float | None = None,
        preset: str | Recipe = "default",
        columns: Mapping[Any, str] | None = None,
        rules: Any = None,
        min_count: int = 5,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.generators = generators
        self.n_clusters = n_clusters
        self.max_time = max_time
        self.preset = preset
        self.columns = columns
        self.rules = rules
        self.min_count = min_count
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, table: Any, y: object = None, *, labels: Any = None, client: Any = None) -> Self:
        """Learn a pandas, Polars, Arrow or Dask table, a 2-D array, or the file or Parquet folder at a path.

        `labels`, one for each row, replace the first clusters. With a `dask.distributed` `client`, generators train on
        its workers. `y` is ignored. If the fit fails or is interrupted, an earlier one stays as it was.
        """
        settings = Settings(
            generators=self.generators,
            n_clusters=self.n_clusters,
            max_time=self.max_time,
            preset=self.preset,
            columns=self.columns,
            rules=self.rules,
            min_count=self.min_count,
            n_jobs=self.n_jobs,
            executor=_executor(client),
        )
        seed = seed_of(self.random_state)
        with progress_bar(self.verbose) as report:
            model = fit_model(table, settings, seed, labels, report)
        return self._hold(model, seed)

    def sample(
        self,
        n: int | None = None,
        *,
        where: Any = None,
        shares: Mapping[Any, Mapping[Any, float]] | None = None,
        random_state: Any = None,
        client: Any = None,
    ) -> Any:
        """`n` new rows (by default as many as were fitted), as the kind of table that was fitted.

        `where` maps columns to a value, a list of values, a range `(low, high)` or None for a gap. `shares` gives
        the shares of one column's classes, as in `{"fraud": {0: 0.5, 1: 0.5}}`. With a `dask.distributed` `client`,
        the same rows come as a lazy Dask frame.
        """
        drawing = self._drawing(n, where, shares, random_state)
        if client is not None:
            from bird.distributed import Cluster

            return Cluster(client).frame(self.model_, drawing)
        with threads.limited(self.n_jobs):
            pages = list(self.model_.pages(drawing))
        return self.model_.schema.deliver(pd.concat(pages, ignore_index=True) if len(pages) > 1 else pages[0])

    def sample_batches(
        self,
        n: int | None = None,
        batch_size: int = 65_536,
        *,
        where: Any = None,
        shares: Mapping[Any, Mapping[Any, float]] | None = None,
        random_state: Any = None,
        client: Any = None,
    ) -> Iterator[Any]:
        """The rows of `sample`, in tables of `batch_size` rows and in constant memory. A `client` draws them."""
        if not isinstance(batch_size, Integral) or batch_size < 1:
            raise ValueError(f"batch_size is {batch_size!r}; give a whole number, 1 or more")
        drawing = self._drawing(n, where, shares, random_state)
        pages = threads.each_limited(self.model_.pages(drawing, _executor(client)), self.n_jobs)
        return map(self.model_.schema.deliver, _rebatched(pages, batch_size) if drawing.n else pages)

    def complete(self, rows: Any, *, most_likely: bool = False, random_state: Any = None) -> Any:
        """The rows with their empty cells and absent columns filled. Known cells and row order stay.

        Values are drawn given the known cells, so repeated calls give multiple imputations. `most_likely` gives each
        category's most probable label and each number's median instead.
        """
        check_is_fitted(self)
        with threads.limited(self.n_jobs):
            return self.model_.complete(rows, most_likely, self._seed(random_state))

    def summary(self) -> str:
        """The columns, rules, clusters, generators and weights, and where the time went."""
        check_is_fitted(self)
        return self.model_.summary()

    def save(self, path: PathLike) -> None:
        """Write the model to a file that `bird.load` opens. It holds no training row."""
        check_is_fitted(self)
        self.model_.save(path)

    @property
    def history_(self) -> State:
        check_is_fitted(self)
        return self.model_.history

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _hold(self, model: Model, seed: int) -> Self:
        self.model_, self.n_features_in_ = model, len(model.schema.encoder.columns)
        self._first_seed, self._n_calls = seed, 0
        return self

    def _seed(self, random_state: Any) -> int:
        if random_state is not None:
            return seed_of(random_state)
        with _COUNTING:
            self._n_calls += 1
            return derive(self._first_seed, "call", self._n_calls)

    def _drawing(self, n: int | None, where: Any, shares: Any, random_state: Any) -> Drawing:
        check_is_fitted(self)
        with threads.limited(self.n_jobs):
            return self.model_.drawing(n, where, shares, self._seed(random_state))


def load(path: PathLike, *, generators: Sequence[Any] = (), rules: Any = None) -> Synthesizer:
    """Open a saved model.

    A file never names code to run: pass the classes of your own `generators`, and any Python predicates in `rules`.
    """
    model = Model.load(path, generators, rules)
    return Synthesizer(columns=model.columns or None, min_count=model.min_count)._hold(model, seed_of(None))


def _executor(client: Any) -> Executor | None:
    if client is None:
        return None
    from bird.distributed import Cluster

    return Cluster(client)


def _rebatched(pages: Iterator[pd.DataFrame], size: int) -> Iterator[pd.DataFrame]:
    waiting: list[pd.DataFrame] = []
    n_given = 0
    for page in itertools.chain(pages, [None]):
        waiting += [] if page is None else [page]
        if page is not None and sum(map(len, waiting)) < size:
            continue
        rows = pd.concat(waiting) if len(waiting) > 1 else waiting[0]
        rows.index = pd.RangeIndex(n_given, n_given + len(rows))
        n_ready = len(rows) if page is None else len(rows) // size * size
        yield from (rows.iloc[start : start + size] for start in range(0, n_ready, size))
        waiting, n_given = [rows.iloc[n_ready:]], n_given + n_ready
