"""Puts the results on the docs page, each between its part's two marks."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.papers.study import Study

from bird.mixture.recipe import PAPER


def fill(page: Path, texts: dict[str, str], pictures: Path) -> None:
    content = page.read_text(encoding="utf-8")
    for name, text in texts.items():
        marks = re.search(rf"<!-- {name} -->\n(.*)<!-- /{name} -->", content, re.DOTALL)
        if marks is None:
            raise ValueError(f"{page} has no place for {name}; add the lines <!-- {name} --> and <!-- /{name} -->")
        content = f"{content[: marks.start(1)]}\n{text}\n{content[marks.end(1) :]}"
    shutil.copytree(pictures, page.parent / pictures.name, dirs_exist_ok=True)
    page.write_text(content, encoding="utf-8")


def protocol(study: Study) -> Iterator[str]:
    yield "\n".join(
        [
            f"- Banknote and Wilt, for `paper` and the default: {study.seeds} seeds, and"
            f" {study.budget * PAPER.seconds:g} seconds of work for `paper`.",
            f"- All other tables: {study.side_seeds} seeds. BIRD's baselines and ablations get"
            f" {study.side_budget * PAPER.seconds:g} seconds of work (twice that on Credit Card), and fewer EM rounds"
            " in proportion, but at least three. The default always has its usual budget.",
            f"- The bandits: {study.bandit_seeds} seeds of {study.tests} tests on each distribution.",
            f"- The VAE-BGM paper's forests: {study.trees:,} trees.",
        ]
    )
