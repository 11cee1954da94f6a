"""The BIRD paper's tables of quality, and of what the method chooses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from bench.papers import published
from bench.papers.layout import comparison, markdown
from bench.papers.methods import DEFAULTS, runs
from bench.papers.study import Study

from bird.encoded import State

HEADLINES = ("banknote", "banknote-half", "wilt")
TITLES = {
    "banknote": "Banknote (Table 3)",
    "banknote-half": "Half of Banknote, with the other half unseen",
    "wilt": "Wilt (Table 5)",
    "creditcard": "Credit Card (Table 10)",
    "miniboone": "MiniBooNE (Table 14)",
    "fraud": "Credit Card with 2% frauds (Table 1)",
    "blobs": "Blobs with a 3% cluster (Table 13)",
    "damage": "A damaged start on Banknote (Table 7)",
    "split": "The race's share of the budget on Banknote (Table 8)",
    "without": "Banknote without ARF and TabDDPM (Table 17)",
}


def headline(study: Study) -> Iterator[str]:
    for table in HEADLINES:
        theirs = published.BIRD.get(table, {})
        methods = ("paper", *DEFAULTS, *(() if table == "banknote" else ("fresh", "fresh-strays")))
        yield comparison(TITLES[table], [(m, runs(study, table, m, headline=True), theirs.get(m, ())) for m in methods])


def baselines(study: Study) -> Iterator[str]:
    for table in ("banknote", "wilt"):
        yield _compare(study, table, table, "paper-sharp")
    for table in ("creditcard", "miniboone"):
        yield _compare(study, table, table, *DEFAULTS, "fresh")


def minority(study: Study) -> Iterator[str]:
    for table in ("fraud", "blobs"):
        yield _compare(study, table, table, *DEFAULTS, "fresh")


def ablations(study: Study) -> Iterator[str]:
    for name in ("damage", "split", "without"):
        yield _compare(study, name, "banknote")


def choices(study: Study) -> Iterator[str]:
    lines = []
    for (table, method), (sizes, names) in published.CHOICES.items():
        results = runs(study, table, method, headline=method == "paper" and table in HEADLINES)
        winners = [_winners(result) for result in results]
        ours = Counter(map(len, winners)), Counter(name for run in winners for name in run)
        lines.append([table, method, *map(_percentages, (ours[0], sizes, ours[1], names))])
    header = ["Table", "Method", "K", "K in the paper", "Generators", "Generators in the paper"]
    yield f"### How often each K and generator is chosen (Tables 4, 6, 11, 15 and 16)\n\n{markdown(header, lines)}"
    first = runs(study, "wilt", "paper", headline=True)[0]
    start, *_, end = ([f"{weight:.3f}" for weight in weights] for weights in first["history"]["em_weights"])
    lines = zip(_winners(first), start, end, strict=True)
    yield f"### One run on Wilt (Table 12)\n\n{markdown(['Generator', 'First weight', 'Weight after EM'], lines)}"


def _compare(study: Study, name: str, table: str, *more: str) -> str:
    theirs = published.BIRD[name]
    return comparison(TITLES[name], [(m, runs(study, table, m), theirs.get(m, ())) for m in (*theirs, *more)])


def _winners(result: State) -> list[str]:
    return [race["winner"] for race in result["history"]["races"]]


def _percentages(counts: Mapping[Any, float]) -> str:
    total = sum(counts.values())
    return ", ".join(f"{key}: {count / total:.0%}" for key, count in Counter(counts).most_common())
