"""The commands' arguments. The work is in `actions`, which is imported late so that `--help` is instant."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer import Argument, Option

from bird.cli import options as o

app = typer.Typer(
    help="Faithful synthetic tables in seconds, without copying rows.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


UsageError: Any = typer.BadParameter.__base__  # Typer does not export it


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # so that drafts are removed
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="bird", standalone_mode=False))
    except UsageError as error:
        _fail(f"{error.format_message().rstrip('.')}; see --help", 2)
    except (ValueError, OSError, ImportError, MemoryError) as error:
        _fail(str(error) or type(error).__name__, 1)


def _fail(message: str, code: int) -> NoReturn:
    print(f"bird: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(code)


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
    scheduler: o.Scheduler = None,
    max_time: o.MaxTime = None,
    generators: o.Generators = None,
    clusters: o.Clusters = None,
    preset: o.Preset = "default",
    columns: o.Columns = None,
    rules: o.Rules = None,
    min_count: o.MinCount = 5,
    encoding: o.Encoding = "utf-8",
    decimal: o.Decimal = None,
    text: o.Text = None,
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
    scheduler: o.Scheduler = None,
    max_time: o.MaxTime = None,
    generators: o.Generators = None,
    clusters: o.Clusters = None,
    preset: o.Preset = "default",
    columns: o.Columns = None,
    rules: o.Rules = None,
    min_count: o.MinCount = 5,
    encoding: o.Encoding = "utf-8",
    decimal: o.Decimal = None,
    text: o.Text = None,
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
    scheduler: o.Scheduler = None,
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
    text: o.Text = None,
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
    text: o.Text = None,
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
    text: o.Text = None,
    sheet: o.Sheet = None,
) -> None:
    """Show a table's column types and rules with their reasons, or a model's summary."""
    _run(context)


def _run(context: typer.Context) -> None:
    # Libraries size their pools as they load, and some of them load late.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if (context.params.get("jobs") or 0) > 0:
        os.environ["OMP_NUM_THREADS"] = str(context.params["jobs"])
    from bird.cli.actions import Command

    try:
        Command(**context.params).run(str(context.info_name))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush would complain
        sys.exit(128 + signal.SIGPIPE)
