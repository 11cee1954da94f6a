"""The findings as data, as a terminal's table and as a page."""

from __future__ import annotations

import copy
import html
import textwrap
from dataclasses import asdict
from typing import Any

from bird.atomic import PathLike, atomic_write
from bird.evaluation.findings import METRICS, Findings, known
from bird.evaluation.verdicts import judge

_NOT_IN_TERMINAL = ("forest_accuracy", "f1", "mmd2", "jsd", "ikl")
_TERMINAL_WIDTH = 79


class Report:
    """What `evaluate` returns. It holds aggregates only, and none of the tables."""

    def __init__(self, findings: Findings, *, history: dict[str, Any] | None = None, note: str | None = None) -> None:
        self.findings, self.history, self.note = findings, copy.deepcopy(history), note
        self.verdicts = judge(findings)

    def to_dict(self) -> dict[str, Any]:
        """Every figure, ready for JSON, with None for those that cannot be had."""
        findings = self.findings
        figures = {key: findings.figures[key] for key in METRICS if key in findings.figures}
        sections = {
            section: {
                key: {"synthetic": known(figure.value), "real": known(figure.real)}
                for key, figure in figures.items()
                if METRICS[key].section == section
            }
            for section in self.verdicts
        }
        return {
            "detection": known(figures["detection"].value),
            "verdicts": {section: asdict(verdict) for section, verdict in self.verdicts.items()},
            "rows": dict(findings.rows),
            "target": findings.target,
            **sections,
            "columns": list(map(_record, findings.columns)),
            "worst_pairs": list(map(_record, findings.pairs)),
            "classes": list(map(_record, findings.classes)),
            "notes": [self.note] * bool(self.note) + findings.notes,
        }

    def to_html(self, path: PathLike | None = None) -> str:
        """The page, which needs no network and runs no script. With `path`, it is also written there."""
        from bird.evaluation.report.page import render

        page = render(self)
        if path is not None:
            with atomic_write(path) as file:
                file.write(page.encode())
        return page

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        style = "width:100%;height:48rem;border:0"
        return f'<iframe sandbox title="Report" style="{style}" srcdoc="{html.escape(self.to_html())}"></iframe>'

    def __str__(self) -> str:
        lines = []
        for section, verdict in self.verdicts.items():
            lines += [f"{section.title()}: {verdict.grade}. {verdict.headline}."]
            lines += textwrap.wrap(verdict.detail, _TERMINAL_WIDTH, initial_indent="  ", subsequent_indent="  ")
        lines += ["", f"{'':32}{'Synthetic':>10}{'Real rows':>11}"]
        for key, metric in METRICS.items():
            if (figure := self.findings.figures.get(key)) and key not in _NOT_IN_TERMINAL:
                lines += [f"{metric.title:32}{metric.show(figure.value):>10}{metric.show(figure.real):>11}"]
        worst = ", ".join(repr(column.name) for column in self.findings.columns[:3])
        lines += [""]
        for note in [f"Least faithful columns: {worst}.", *self.to_dict()["notes"]]:
            lines += textwrap.wrap(note, _TERMINAL_WIDTH, subsequent_indent="  ")
        return "\n".join(lines)

    __repr__ = __str__


def _record(score: Any) -> dict[str, Any]:
    return {key: known(value) if isinstance(value, float) else value for key, value in asdict(score).items()}
