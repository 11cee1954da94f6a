"""A Python process with a temporary working folder and no output, for libraries that would disturb the user's.

`multiprocessing` would run the user's script again in it, and joblib's pool restarts, with a warning, any worker
whose memory grows as it does when Synthcity is imported.
"""

from __future__ import annotations

import atexit
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")


class Worker:
    """Starts at the first call, and takes one call at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Any = None

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        request = pickle.dumps((function, arguments))
        with self._lock:
            if self._process is None:
                self._start()
            try:
                self._process.stdin.write(request)
                self._process.stdin.flush()
                result, error = pickle.load(self._process.stdout)
            except (EOFError, BrokenPipeError):
                self.stop()
                raise RuntimeError("the process that runs outside generators ended unexpectedly") from None
            except BaseException:  # Ctrl-C too, which Synthcity would swallow
                self.stop()
                raise
        if error is not None:
            raise error
        return result

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(BrokenPipeError), process:
                process.kill()
            self._folder.cleanup()

    def _start(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="bird-")
        atexit.register(self.stop)
        path = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self._folder.name,
            env=os.environ | {"PYTHONPATH": path, "KEOPS_CACHE_FOLDER": self._folder.name},
        )


_WORKERS: defaultdict[int, Worker] = defaultdict(Worker)


def shared_worker() -> Worker:
    """This process's worker. A forked child that wrote to its parent's could be given another's reply."""
    return _WORKERS[os.getpid()]


def serve() -> None:
    """Answer calls until the input ends. Errors go back as built-in types, since others would import their library."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while True:
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = pickle.dumps((function(*arguments), None))
        except Exception as error:
            plain = error if type(error).__module__ == "builtins" else RuntimeError(f"{type(error).__name__}: {error}")
            reply = pickle.dumps((None, plain))
        replies.write(reply)
        replies.flush()
