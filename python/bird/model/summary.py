"""A fitted model, or a table's columns, in plain text. It shows no value of the table."""

from __future__ import annotations

from collections.abc import Sequence

from bird.encoded import State
from bird.mixture.mixture import Mixture


def describe_schema(description: State) -> str:
    columns = description["columns"]
    parts = [_table("Columns", [(c["column"], c["type"], c["reason"]) for c in columns])]
    if withheld := [(c["column"], f"{c['withheld']:,}") for c in columns if c["withheld"]]:
        parts.append(_table("Values withheld, and replaced by made-up ones", withheld))
    if rules := [(r["rule"], "declared" if r["declared"] else "found") for r in description["rules"]]:
        parts.append(_table("Rules", rules))
    return "\n\n".join(parts)


def summarise(n_rows: int, description: State, history: State, mixture: Mixture | None) -> str:
    parts = [f"A model of {n_rows:,} rows and {len(description['columns']):,} columns", describe_schema(description)]
    shares = {cluster["region"]: f"{cluster['share']:.1%} of rows" for cluster in history["clusters"]}
    races = [(race["region"], shares.get(race["region"], ""), _standings(race)) for race in history["races"]]
    mix = [(f"{c['weight']:.1%}", c["generator"], c["region"]) for c in history["components"]]
    if mixture and mixture.critic:
        mix.append(("", "critic", f"keeps {mixture.critic.acceptance:.0%} of the rows"))
    if mixture and mixture.islands:
        mix.append(("", "islands", f"{len(mixture.islands.low)} clusters are kept apart"))
    times = [(stage, f"{seconds:.2f} s") for stage, seconds in history["seconds"].items()]
    sections: dict[str, Sequence[Sequence[object]]] = {
        "Races, best first, with the last rewards": races,
        "Mixture": mix,
        "Left out": [(failure,) for failure in history["failures"]],
        "Time": times,
    }
    return "\n\n".join(parts + [_table(title, rows) for title, rows in sections.items() if rows])


def _standings(race: State) -> str:
    return ", ".join(f"{name} {rewards[-1]:+.3f}" if rewards else name for name, rewards in race["rewards"].items())


def _table(title: str, rows: Sequence[Sequence[object]]) -> str:
    cells = [[_printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in cells)
    return "\n".join([title, *(f"  {line.rstrip()}" for line in lines)])


def _printable(text: str) -> str:
    """A column's name must not be able to steer a terminal."""
    return text if text.isprintable() else repr(text)[1:-1]
