"""Generators from outside the package, as far as they can be tested without other libraries."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bird.generators import create, outside, startup_seconds
from bird.generators.worker import Worker
from product.common import python


def test_the_generator_in_the_docs_fits_saves_and_loads(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "generators.md").read_text(encoding="utf-8")
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    names = {"table": pd.DataFrame({"x": x, "y": x + noise})}
    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1], names)
    assert names["model"].sample(1000, random_state=0).corr().loc["x", "y"] == pytest.approx(0.7, abs=0.1)


@pytest.mark.parametrize(("name", "extra"), [("arfpy", "arfpy"), ("synthcity:ctgan", "synthcity")])
def test_a_missing_library_gives_its_install_command(name, extra, monkeypatch):
    monkeypatch.setattr(outside, "find_spec", lambda library: None)
    with pytest.raises(ValueError, match=re.escape(f"pip install '.[{extra}]'")):
        create(name)
    assert startup_seconds(name) > startup_seconds("chain") == 0


def test_the_worker_keeps_output_and_files_to_itself_and_outlives_a_crash(capfd):
    worker = Worker()
    folder = Path(worker.call(os.getcwd))
    worker.call(print, "noise")
    worker.call(os.mkdir, "workspace")
    assert (folder / "workspace").exists()
    with pytest.raises(ValueError, match="invalid literal"):
        worker.call(int, "text")
    with pytest.raises(RuntimeError, match="ended unexpectedly"):
        worker.call(os._exit, 1)
    assert not folder.exists()
    assert worker.call(abs, -1) == 1
    worker.stop()
    assert capfd.readouterr() == ("", "")


def test_a_forked_child_gets_a_worker_of_its_own():
    script = """
import os
from bird.generators.worker import shared_worker
first = shared_worker().call(os.getpid)
if os.fork() == 0:
    print(shared_worker().call(os.getpid) != first, flush=True)
    shared_worker().stop()
    os._exit(0)
os.wait()
print(shared_worker().call(os.getpid) == first)
"""
    assert python(script).split() == ["True", "True"]
