"""The HTML page. All of users' text passes through the template's escaping."""

from __future__ import annotations

from typing import TYPE_CHECKING

import jinja2

from bird.evaluation.findings import METRICS, Metric
from bird.evaluation.report import shapes

if TYPE_CHECKING:
    from bird.evaluation.report import Report

MAX_COLUMN_PLOTS = 200


def render(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.update(shapes=shapes, zip=zip)
    environment.filters["number"] = lambda value, format="z.2f": Metric("", "", "", format).show(value)
    return environment.get_template("page.html").render(
        report=report, metrics=METRICS, max_column_plots=MAX_COLUMN_PLOTS, **vars(report.findings)
    )
