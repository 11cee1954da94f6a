"""Writing files so that a failure never damages what is already there."""

from __future__ import annotations

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    """A user's path, in which `~` is their home."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"the path is a {type(path).__name__}; give the name of a file")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on a name such as `~$book.xlsx`)


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a binary file that takes the name `path` only once it is complete and on disk.

    A file that is replaced keeps its permissions, and a link keeps pointing to it.
    """
    check_output(path)
    path = as_path(path)
    if path.exists() and not path.is_file():
        # Renaming would replace a pipe or a device, where the user means to write into it.
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    draft = target.with_name(f".bird-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def check_output(path: PathLike, *inputs: PathLike) -> None:
    """Refuse an output that has no folder to go in, or that is one of the inputs or lies inside one."""
    target = as_path(path).resolve()
    if os.fspath(path) == "-":
        raise ValueError("only rows can go to standard output; give the name of a file")
    if target.is_dir():
        raise ValueError(f"the output {path} is a folder; give the name of a file")
    if not target.parent.is_dir():
        raise ValueError(f"the folder of the output {path} does not exist; create it first")
    for source in map(as_path, inputs):
        if source.exists() and any(place.exists() and place.samefile(source) for place in (target, *target.parents)):
            raise ValueError(f"the output {path} would change the input {source}; give another name")
