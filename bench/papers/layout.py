"""Markdown tables and figures."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from math import isnan, nan

import pandas as pd
from bench.papers.study import Study
from matplotlib.figure import Figure

from bird.encoded import Array, State

DECIMALS = {"MMD": 2, "JSD": 2, "IKL": 2, "Majority, %": 1}


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def comparison(title: str, rows: Sequence[tuple[str, list[State], Sequence[float]]]) -> str:
    """Each row is a name, a result for each seed, and the paper's figures for the first columns."""
    frames = [pd.DataFrame(results).select_dtypes("number") for _, results, _ in rows]
    columns = list(max(frames, key=lambda frame: frame.shape[1]))
    lines = []
    for (name, _, theirs), frame in zip(rows, frames, strict=True):
        pairs = zip_longest(frame.reindex(columns=columns).items(), theirs, fillvalue=nan)
        lines.append([name, *(_cell(ours, figure, DECIMALS.get(key, 3)) for (key, ours), figure in pairs)])
    return f"### {title}\n\n{markdown(['Method', *columns], lines)}"


def _cell(ours: pd.Series, theirs: float, decimals: int) -> str:
    """A dagger marks a figure that some seeds lack."""
    mean = f"{ours.mean():.{decimals}f}" if ours.count() else "-"
    deviation = f" ± {ours.std():.{decimals}f}" if ours.count() > 1 else ""
    return (
        mean
        + deviation
        + ("†" if 0 < ours.count() < len(ours) else "")
        + ("" if isnan(theirs) else f" ({theirs:.{decimals}f})")
    )


def panels(titles: Sequence[str]) -> Figure:
    figure = Figure((2.9 * len(titles), 2.7), layout="constrained")
    for k, title in enumerate(titles):
        figure.add_subplot(1, len(titles), k + 1).set_title(title, fontsize=10)
    return figure


def scatters(groups: dict[str, dict[str, Array]], *, same_scale: bool = True) -> Figure:
    """A panel for each group of named sets of points."""
    figure = panels(list(groups))
    for axes, sets in zip(figure.axes, groups.values(), strict=True):
        for name, points in sets.items():
            axes.scatter(*points.T, s=5, alpha=0.6, linewidths=0, label=name)
        if same_scale and axes is not figure.axes[0]:
            axes.sharex(figure.axes[0])
            axes.sharey(figure.axes[0])
            axes.autoscale()
    figure.axes[-1].legend(fontsize=8, markerscale=2)
    return figure


def picture(study: Study, name: str, caption: str, figure: Figure) -> str:
    figure.savefig(study.pictures / f"{name}.png", dpi=80)
    return f"![{caption}]({study.pictures.name}/{name}.png)"
