"""What the commands do."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from bird import threads
from bird.atomic import check_output
from bird.cli import options as o
from bird.model.model import Model
from bird.model.summary import describe_schema
from bird.model_file import is_model_file
from bird.progress import progress_bar
from bird.seeds import seed_of
from bird.table.files import check_format, read_table, write_table
from bird.table.sampling import Subsample
from bird.table.schema import Schema

if TYPE_CHECKING:
    from bird.distributed import Cluster
    from bird.model.settings import Settings


class Command(SimpleNamespace, o.Running, o.Remote, o.Asking, o.Fitting, o.Typing, o.Ruling, o.Reading):
    """One call, with its parsed arguments as attributes. Outputs are checked before any work is done."""

    def run(self, name: str) -> None:
        # What only describes a table says the same each time.
        self._seed = seed_of((self.seed or 0) if name in ("evaluate", "inspect") else self.seed)
        with threads.limited(self.jobs), self._connected() as self.cluster:
            getattr(self, f"_{name}")()

    def _synth(self) -> None:
        self._check_rows_output(self.table)
        shares = o.parse_shares(self.shares)
        if self.report:
            check_output(self.report, self.table)
            if Path(self.report).resolve() == Path(self.output).resolve():
                raise ValueError(f"--report and --output are both {self.output}; give two names")
        real = self._read_for_fit()
        if self.target is not None and self.target not in real.rows.columns:
            raise ValueError(f"--target is {self.target!r}, but the table has no such column")
        self._write_rows(self._fitted(real), shares)
        if self.report:
            from bird.model.assessment import assess

            with progress_bar(True) as report:
                assess(real, self._settings, self._seed, self.target, report).to_html(self.report)

    def _fit(self) -> None:
        check_output(self.output, self.table)
        self._fitted(self._read_for_fit()).save(self.output)

    def _sample(self) -> None:
        self._check_rows_output(self.model)
        self._write_rows(Model.load(self.model), o.parse_shares(self.shares))

    def _complete(self) -> None:
        self._check_rows_output(self.model, self.table)
        model = Model.load(self.model)
        write_table(model.complete(read_table(self.table, **self._reading), self.most_likely, self._seed), self.output)

    def _evaluate(self) -> None:
        from bird.evaluation import evaluate

        if self.html:
            check_output(self.html, *filter(None, (self.real, self.synthetic, self.holdout)))
        real, synthetic = (read_table(path, **self._reading) for path in (self.real, self.synthetic))
        holdout = read_table(self.holdout, **self._reading) if self.holdout else None
        options = {"target": self.target, "event": self.event, "min_count": self.min_count, "random_state": self._seed}
        report = evaluate(real, synthetic, holdout=holdout, columns=o.parse_columns(self.columns), **options)
        if self.html:
            report.to_html(self.html)
        print(json.dumps(report.to_dict(), indent=2) if self.as_json else report)

    def _inspect(self) -> None:
        if is_model_file(self.table):
            print(Model.load(self.table).summary())
            return
        settings, real = self._settings, self._read_for_fit()
        schema, _, _ = Schema.fit(real.rows, columns=settings.columns, rules=settings.rules, min_count=self.min_count)
        print(f"A table of {real.n_rows:,} rows and {real.rows.shape[1]:,} columns\n")
        print(describe_schema(schema.describe()))

    def _connected(self) -> AbstractContextManager[Cluster | None]:
        if self.scheduler is None:
            return nullcontext()
        from bird.distributed import connect

        return connect(self.scheduler)

    @property
    def _writes_parts(self) -> bool:
        """On a cluster, an output with no extension is a folder that the workers fill."""
        return self.cluster is not None and not Path(self.output).suffix and str(self.output) != "-"

    def _check_rows_output(self, *sources: Path) -> None:
        if str(self.output) == "-":
            return
        if not self._writes_parts:
            check_format(self.output)
        elif Path(self.output).exists():
            raise ValueError(f"the output {self.output} exists already; remove it, or give another name")
        check_output(self.output, *sources)

    @property
    def _reading(self) -> dict[str, Any]:
        return {"encoding": self.encoding, "decimal": self.decimal, "text": self.text or (), "sheet": self.sheet}

    @cached_property
    def _settings(self) -> Settings:
        from bird.model.settings import Settings

        return Settings(
            generators=None if self.generators is None else [name.strip() for name in self.generators.split(",")],
            n_clusters=self.clusters,
            max_time=self.max_time,
            preset=self.preset,
            columns=o.parse_columns(self.columns),
            rules=list(self.rules or ()),
            min_count=self.min_count,
            executor=self.cluster,
        )

    def _read_for_fit(self) -> Subsample:
        from bird.model.settings import read_for_fit

        return read_for_fit(self.table, self._settings, self._seed, **self._reading)

    def _fitted(self, real: Subsample) -> Model:
        from bird.model.training import fit_model

        with progress_bar(True) as report:
            return fit_model(real, self._settings, self._seed, report=report)

    def _write_rows(self, model: Model, shares: dict[str, dict[str, float]]) -> None:
        drawing = model.drawing(self.n, list(self.where or ()), shares, self._seed)
        with progress_bar(str(self.output) != "-") as report:

            def counted(pages: Iterator[Any]) -> Iterator[Any]:
                for index, page in enumerate(pages, 1):
                    report("sampling", index / drawing.n_pages)
                    yield page

            if self.cluster and self._writes_parts:
                self.cluster.write_parts(model, drawing, Path(self.output), counted)
            else:
                write_table(counted(model.pages(drawing, self.cluster)), self.output)
