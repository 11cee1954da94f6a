"""One evaluation in progress: its tables, its seed, and what it has found and left out so far."""

from __future__ import annotations

import pandas as pd

from bird.evaluation.findings import Findings
from bird.evaluation.metrics.aligned import draw
from bird.evaluation.tables import Tables


class Study:
    """`real_pair` is two sets of real rows. A metric between them is what a perfect generator would score."""

    def __init__(self, tables: Tables, seed: int) -> None:
        self.tables, self.seed = tables, seed
        rows = {"real": len(tables.real), "synthetic": len(tables.synthetic)}
        if tables.holdout is None:
            shuffled = draw(tables.real, len(tables.real), seed, "halves")
            self.real_pair = shuffled.iloc[::2], shuffled.iloc[1::2]
        else:
            self.real_pair = tables.real, tables.holdout
            rows["holdout"] = len(tables.holdout)
        self.findings = Findings(rows, tables.min_count)
        self._limits: dict[str, int] = {}

    def note(self, text: str) -> None:
        if text not in self.findings.notes:
            self.findings.notes.append(text)

    def limit(self, n_rows: int, purpose: str, *frames: pd.DataFrame) -> list[pd.DataFrame]:
        """At most `n_rows` of each frame. The report will say so."""
        self.record_limit(n_rows, purpose, *frames)
        return [
            draw(frame, n_rows, self.seed, f"{purpose}/{i}") if len(frame) > n_rows else frame
            for i, frame in enumerate(frames)
        ]

    def limit_both(self, n_rows: int, purpose: str) -> list[list[pd.DataFrame]]:
        """The real and the synthetic rows, and then the real pair."""
        pairs = (self.tables.real, self.tables.synthetic), self.real_pair
        return [self.limit(n_rows, purpose, *pair) for pair in pairs]

    def record_limit(self, n_rows: int, purpose: str, *frames: pd.DataFrame) -> None:
        if max(map(len, frames)) > n_rows:
            self._limits[purpose] = n_rows

    def finish(self) -> Findings:
        if self._limits:
            limits = "; ".join(f"{n_rows:,} for {purpose}" for purpose, n_rows in self._limits.items())
            self.note(f"Rows were drawn at random from each table, at most: {limits}.")
        return self.findings
