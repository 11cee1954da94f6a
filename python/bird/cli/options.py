"""The options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

FITTING, READING, ROWS = "Fitting", "Reading", "Which rows"

Table = Annotated[Path, Argument(metavar="TABLE", help="CSV, TSV, Parquet or Excel.", show_default=False)]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `bird fit` wrote.", show_default=False)]
Output = Annotated[
    Path, Option("--output", "-o", help="Its extension picks the format; - writes CSV to standard output.")
]
Seed = Annotated[int | None, Option(help="The same seed gives the same result.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", help="The most threads to use.")]
Scheduler = Annotated[str | None, Option(help="The address of a Dask scheduler whose workers do the work.")]

NRows = Annotated[
    int | None, Option("--rows", "-n", min=0, help="By default, as many as the real table.", rich_help_panel=ROWS)
]
Where = Annotated[
    list[str] | None,
    Option(help="A condition, such as 'age>=30', 'state=NY,NJ' or 'end is empty'. Repeatable.", rich_help_panel=ROWS),
]
Shares = Annotated[
    list[str] | None,
    Option("--share", help="A class and its share, such as 'fraud=1:0.5'. Repeat for each.", rich_help_panel=ROWS),
]

MaxTime = Annotated[float | None, Option(help="Wall-clock seconds for the fit.", rich_help_panel=FITTING)]
Generators = Annotated[str | None, Option(help="Names, separated by commas.", rich_help_panel=FITTING)]
Clusters = Annotated[int | None, Option(help="By default, chosen by silhouette.", rich_help_panel=FITTING)]
Preset = Annotated[str, Option(help="default, paper, or one of the paper's baselines.", rich_help_panel=FITTING)]
Columns = Annotated[
    list[str] | None,
    Option("--column", help="A column's type, such as 'zip=category'. Repeatable.", rich_help_panel=FITTING),
]
Rules = Annotated[
    list[str] | None,
    Option("--rule", help="A rule, such as 'start <= end' or 'off(a, b)'. Repeatable.", rich_help_panel=FITTING),
]
MinCount = Annotated[int, Option(help="The fewest people that a shown value may rest on.", rich_help_panel=FITTING)]

Encoding = Annotated[str, Option(help="Of a text file.", rich_help_panel=READING)]
Decimal = Annotated[str | None, Option(help="'.' or ',', if the file leaves it open.", rich_help_panel=READING)]
Text = Annotated[list[str] | None, Option(help="A column to leave as text. Repeatable.", rich_help_panel=READING)]
Sheet = Annotated[str | None, Option(help="Of a workbook.", rich_help_panel=READING)]


def parse_columns(texts: list[str] | None) -> dict[str, str] | None:
    for text in texts or ():
        if "=" not in text:
            raise ValueError(f"--column is {text!r}; give a name and a type, such as 'zip=category'")
    return dict(text.rsplit("=", 1) for text in texts) if texts else None


def parse_shares(texts: list[str] | None) -> dict[str, dict[str, float]]:
    shares: dict[str, dict[str, float]] = {}
    for text in texts or ():
        try:
            rest, share = text.rsplit(":", 1)
            column, value = rest.split("=", 1)
            shares.setdefault(column.strip(), {})[value.strip()] = float(share)
        except ValueError:
            raise ValueError(f"--share is {text!r}; give a column, a class and a share, as in 'fraud=1:0.5'") from None
    return shares
