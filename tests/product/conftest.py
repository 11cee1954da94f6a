import gc
import os
import signal
import sys
from types import SimpleNamespace

import pytest

from bird.cli import main
from product.common import patients, quick


@pytest.fixture(scope="session")
def table():
    return patients()


@pytest.fixture(scope="session")
def model(table):
    return quick().fit(table)


@pytest.fixture
def folder(tmp_path, monkeypatch, table, model):
    """The working folder, which holds `real.csv` and `model.bird`."""
    monkeypatch.chdir(tmp_path)
    table.to_csv("real.csv", index=False)
    model.save("model.bird")
    return tmp_path


@pytest.fixture
def run(folder, monkeypatch, capfd):
    """Runs a command line in this process, which spares the imports."""
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(gc, "set_threshold", lambda *thresholds: None)
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)

    def run(line, *more, code=0):
        monkeypatch.setattr(sys, "argv", ["bird", *line.split(), *more])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capfd.readouterr()
        assert (ending.value.code or 0) == code, err
        return SimpleNamespace(out=out, err=err)

    return run
