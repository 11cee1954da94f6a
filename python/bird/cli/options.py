"""The options that several commands share. Each class is a group of them, with its defaults."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Table = Annotated[Path, Argument(metavar="TABLE", help="CSV, TSV, Parquet or Excel.", show_default=False)]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `bird fit` wrote.", show_default=False)]
Output = Annotated[
    Path, Option("--output", "-o", help="Its extension picks the format; - writes CSV to standard output.")
]


def _option(panel: str, help: str, *names: str, **settings: Any) -> Any:
    return Option(*names, help=help, rich_help_panel=panel, **settings)


@dataclass
class Running:
    seed: Annotated[int | None, Option(help="The same seed gives the same result.")] = None
    jobs: Annotated[int | None, Option("--jobs", "-j", help="The most threads to use.")] = None


@dataclass
class Remote:
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler whose workers do the work.")] = None


@dataclass
class Asking:
    n: Annotated[int | None, _option("Rows", "By default, as many as the real table.", "--rows", "-n", min=0)] = None
    where: Annotated[
        list[str] | None,
        _option("Rows", "A condition, such as 'age>=30', 'state=NY,NJ' or 'end is empty'. Repeatable."),
    ] = None
    shares: Annotated[
        list[str] | None, _option("Rows", "A class and its share, such as 'fraud=1:0.5'. Repeat for each.", "--share")
    ] = None


@dataclass
class Fitting:
    max_time: Annotated[float | None, _option("Fitting", "Wall-clock seconds for the fit.")] = None
    generators: Annotated[str | None, _option("Fitting", "Names, separated by commas.")] = None
    clusters: Annotated[int | None, _option("Fitting", "By default, chosen by silhouette.")] = None
    preset: Annotated[str, _option("Fitting", "default, paper, or one of the paper's baselines.")] = "default"


@dataclass
class Typing:
    columns: Annotated[
        list[str] | None, _option("Columns", "A column's type, such as 'zip=category'. Repeatable.", "--column")
    ] = None
    min_count: Annotated[int, _option("Columns", "The fewest people that a shown value may rest on.")] = 5


@dataclass
class Ruling:
    rules: Annotated[
        list[str] | None, _option("Columns", "A rule, such as 'start <= end' or 'off(a, b)'. Repeatable.", "--rule")
    ] = None


@dataclass
class Reading:
    encoding: Annotated[str, _option("Reading", "Of a text file.")] = "utf-8"
    decimal: Annotated[str | None, _option("Reading", "'.' or ',', if the file leaves it open.")] = None
    text: Annotated[list[str] | None, _option("Reading", "A column to leave as text. Repeatable.")] = None
    sheet: Annotated[str | None, _option("Reading", "Of a workbook.")] = None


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
