"""The commands' arguments. The work is in `actions`, which is imported late so that `--help` is instant."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bird.cli import options as o

app = typer.Typer(
    help="Faithful synthetic tables in seconds, without copying rows.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def main() -> None:
    try:
        app(prog_name="bird")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush would complain
        sys.exit(141)
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"bird: {' '.join(str(error).split()) or type(error).__name__}", file=sys.stderr)
        sys.exit(1)


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        import bird
        from bird import _core, threads

        print(f"bird {bird.__version__} ({_core.instruction_set()}, {threads.thread_count()} threads)")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version, instruction set and threads.")
    ] = False,
) -> None:
    pass


@app.command()
def synth(
    context: typer.Context,
    table: o.Table,
    output: o.Output,
    n: o.NRows = None,
    where: o.Where = None,
    shares: o.Shares = None,
    report: Annotated[Path | None, Option(help="Also write an HTML report, from a second fit.")] = None,
    target: Annotated[str | None, Option(help="The column whose prediction the report scores.")] = None,
    seed: o.Seed = None,
    jobs: o.Jobs = None,
    max_time: o.MaxTime = None,
    generators: o.Generators = None,
    clusters: o.Clusters = None,
    preset: o.Preset = "default",
    columns: o.Columns = None,
    rules: o.Rules = None,
    min_count: o.MinCount = 5,
    encoding: o.Encoding = "utf-8",
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
) -> None:
    """Learn a table and write a synthetic one."""
    _run(context)


@app.command()
def fit(
    context: typer.Context,
    table: o.Table,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    seed: o.Seed = None,
    jobs: o.Jobs = None,
    max_time: o.MaxTime = None,
    generators: o.Generators = None,
    clusters: o.Clusters = None,
    preset: o.Preset = "default",
    columns: o.Columns = None,
    rules: o.Rules = None,
    min_count: o.MinCount = 5,
    encoding: o.Encoding = "utf-8",
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
) -> None:
    """Learn a table and save the model."""
    _run(context)


@app.command()
def sample(
    context: typer.Context,
    model: o.ModelFile,
    output: o.Output,
    n: o.NRows = None,
    where: o.Where = None,
    shares: o.Shares = None,
    seed: o.Seed = None,
    jobs: o.Jobs = None,
) -> None:
    """Write new rows from a saved model."""
    _run(context)


@app.command()
def complete(
    context: typer.Context,
    model: o.ModelFile,
    table: o.Table,
    output: o.Output,
    most_likely: Annotated[bool, Option("--most-likely", help="The most likely values, not a draw.")] = False,
    seed: o.Seed = None,
    jobs: o.Jobs = None,
    encoding: o.Encoding = "utf-8",
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
) -> None:
    """Fill a table's empty cells and absent columns."""
    _run(context)


@app.command()
def evaluate(
    context: typer.Context,
    real: Annotated[Path, Argument(metavar="REAL", help="The table that the generator learnt from.")],
    synthetic: Annotated[Path, Argument(metavar="SYNTHETIC", help="Its output.")],
    holdout: Annotated[Path | None, Option(help="Real rows that it never saw. Privacy needs them.")] = None,
    target: Annotated[str | None, Option(help="The column to predict, or the time of a survival study.")] = None,
    event: Annotated[str | None, Option(help="The event column of a survival study.")] = None,
    html: Annotated[Path | None, Option(help="Also write the report as one HTML file.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
    min_count: o.MinCount = 5,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    encoding: o.Encoding = "utf-8",
    decimal: o.Decimal = None,
) -> None:
    """Score any generator's table for fidelity, utility and privacy."""
    _run(context)


@app.command()
def inspect(
    context: typer.Context,
    table: Annotated[Path, Argument(metavar="TABLE|MODEL", show_default=False)],
    columns: o.Columns = None,
    rules: o.Rules = None,
    min_count: o.MinCount = 5,
    encoding: o.Encoding = "utf-8",
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
) -> None:
    """Show a table's column types and rules with their reasons, or a model's summary."""
    _run(context)


def _run(context: typer.Context) -> None:
    from bird.cli.actions import Command

    Command(**context.params).run(str(context.info_name))
