"""The main job, run by an installed bird. An argument names the instruction set that must be in use."""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import bird
from bird import _core

assert "site-packages" in bird.__file__, bird.__file__
assert all((files("bird") / name).is_file() for name in ("py.typed", "_core.pyi"))
assert sys.argv[1:] in ([], [_core.instruction_set()]), _core.instruction_set()

rng = np.random.default_rng(0)
x = rng.normal(size=400)
real = pd.DataFrame({"x": x.round(2), "y": (x + rng.normal(0, 0.3, 400)).round(2), "sign": np.where(x < 0, "-", "+")})
model = bird.Synthesizer(random_state=0).fit(real)
rows = model.sample(400)
assert not model.history_["failures"] and rows.dtypes.equals(real.dtypes) and rows.x.corr(rows.y) > 0.85

with TemporaryDirectory() as folder:
    bird.evaluate(real, rows, target="y").to_html(Path(folder, "report.html"))
    model.save(Path(folder, "model.bird"))
    command = [Path(sys.executable).with_name("bird"), "sample", "model.bird", "-o", "rows.parquet"]
    subprocess.run(command, cwd=folder, check=True)
    assert bird.read_table(Path(folder, "rows.parquet")).shape == real.shape
print(f"bird {bird.__version__} works on {_core.instruction_set()}")
