"""The commands' arguments. The work is in `actions`, which is imported late so that `--help` is instant."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable
from inspect import Signature, signature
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


def _command(*groups: Callable[..., object]) -> Callable[[Callable[..., None]], None]:
    """Register a function's name, help and arguments, with some groups of options, as a command of `actions`."""

    def register(declared: Callable[..., None]) -> None:
        def run(**arguments: Any) -> None:
            _run(declared.__name__, arguments)

        parameters = [parameter for part in (declared, *groups) for parameter in signature(part).parameters.values()]
        vars(run)["__signature__"] = Signature(parameters)
        app.command(declared.__name__, help=declared.__doc__)(run)

    return register


LEARNING = (o.Running, o.Remote, o.Fitting, o.Typing, o.Ruling, o.Reading)


@_command(o.Asking, *LEARNING)
def synth(
    table: o.Table,
    output: o.Output,
    report: Annotated[Path | None, Option(help="Also write an HTML report, from a second fit.")] = None,
    target: Annotated[str | None, Option(help="The column whose prediction the report scores.")] = None,
) -> None:
    """Learn a table and write a synthetic one."""


@_command(*LEARNING)
def fit(table: o.Table, output: Annotated[Path, Option("--output", "-o", help="The model file to write.")]) -> None:
    """Learn a table and save the model."""


@_command(o.Asking, o.Running, o.Remote)
def sample(model: o.ModelFile, output: o.Output) -> None:
    """Write new rows from a saved model."""


@_command(o.Running, o.Reading)
def complete(
    model: o.ModelFile,
    table: o.Table,
    output: o.Output,
    most_likely: Annotated[bool, Option("--most-likely", help="The most likely values, not a draw.")] = False,
) -> None:
    """Fill a table's empty cells and absent columns."""


@_command(o.Running, o.Typing, o.Reading)
def evaluate(
    real: Annotated[Path, Argument(metavar="REAL", help="The table that the generator learnt from.")],
    synthetic: Annotated[Path, Argument(metavar="SYNTHETIC", help="Its output.")],
    holdout: Annotated[Path | None, Option(help="Real rows that it never saw. Privacy needs them.")] = None,
    target: Annotated[str | None, Option(help="The column to predict, or the time of a survival study.")] = None,
    event: Annotated[str | None, Option(help="The event column of a survival study.")] = None,
    html: Annotated[Path | None, Option(help="Also write the report as one HTML file.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
) -> None:
    """Score any generator's table for fidelity, utility and privacy."""


@_command(o.Typing, o.Ruling, o.Reading)
def inspect(table: Annotated[Path, Argument(metavar="TABLE|MODEL", show_default=False)]) -> None:
    """Show a table's column types and rules with their reasons, or a model's summary."""


def _run(name: str, arguments: dict[str, Any]) -> None:
    # Libraries size their pools as they load, and some of them load late.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if (arguments.get("jobs") or 0) > 0:
        os.environ["OMP_NUM_THREADS"] = str(arguments["jobs"])
    # Full collections, also the last one, would search the libraries' many objects to no gain.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
    from bird.cli.actions import Command

    try:
        Command(**arguments).run(name)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush would complain
        sys.exit(128 + signal.SIGPIPE)
