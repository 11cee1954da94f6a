"""The real libraries as generators. They need an environment of their own: see `make test-outside`."""

import pickle
import random
import subprocess
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bird
from bird.budget import Budget
from bird.generators import Rows, create
from generators.tables import AMOUNT, CONSTANT, EMPTY, FIELDS, KIND, SCORE, SPACE, TRAIN, X, Y

pytestmark = pytest.mark.skipif(not (find_spec("synthcity") and find_spec("arfpy")), reason="needs both extras")
FRAME = pd.DataFrame({"x": TRAIN[:300, X], "y": TRAIN[:300, Y], "kind": [f"k{code:.0f}" for code in TRAIN[:300, KIND]]})


def trained(name, rows, seconds):
    generator = create(name)
    generator.start(SPACE, 0)
    generator.train(rows, Budget(seconds))
    return generator


@pytest.mark.parametrize("name", ["arfpy", *(f"synthcity:{plugin}" for plugin in ("ctgan", "tvae", "nflow", "ddpm"))])
def test_weighted_rows_give_valid_rows_and_leave_the_process_alone(name, tmp_path, monkeypatch, capfd):
    def process():
        return random.getstate(), np.random.get_state()[1].tolist(), list(warnings.filters)  # noqa: NPY002

    monkeypatch.chdir(tmp_path)
    create("arfpy")  # pandas and SciPy add warning filters of their own when first imported
    before, loaded = process(), set(sys.modules)
    generator = trained(name, Rows(TRAIN, np.where(TRAIN[:, AMOUNT] > 0, 1, 1e-6)), 0.8)
    rows = generator.sample(120, 1)

    assert generator.name == name
    assert rows.shape == (120, len(FIELDS))
    assert (rows[:, AMOUNT] >= 10).mean() > 0.95
    assert set(rows[:, KIND]) <= {0, 1, 3}
    assert np.isfinite(rows[:, [X, Y]]).all()
    assert (rows[:, CONSTANT] == 7).all()
    assert np.isnan(rows[:, EMPTY]).all()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(generator)).sample(120, 1), rows)
    assert not np.array_equal(generator.sample(120, 2)[:, X], rows[:, X])

    assert process() == before
    assert not {"synthcity", "arfpy"} & (set(sys.modules) - loaded)
    assert not list(Path.cwd().iterdir())
    assert capfd.readouterr() == ("", "")


def test_arfpy_learns_dependence_and_gaps():
    rows = trained("arfpy", Rows.of(TRAIN[:500]), 2).sample(500, 0)
    assert np.corrcoef(rows[:, X], rows[:, Y])[0, 1] > 0.6
    assert (
        np.isnan(rows[rows[:, KIND] == 3, SCORE]).mean() > 0.7 > 0.3 > np.isnan(rows[rows[:, KIND] == 0, SCORE]).mean()
    )


def test_an_unknown_plugin_is_named_at_once():
    with pytest.raises(ValueError, match=r"no plugin 'ctgn'.*ctgan"):
        create("synthcity:ctgn")


def test_a_model_with_outside_arms_saves_as_built_in_generators(tmp_path):
    bird.Synthesizer(generators=["arfpy", "synthcity:nflow"], n_clusters=1, random_state=0).fit(FRAME).save(
        tmp_path / "m"
    )
    rows = bird.load(tmp_path / "m").sample(500, random_state=0)
    assert rows["x"].corr(rows["y"]) > 0.5


def test_bird_is_a_synthcity_plugin(tmp_path):
    """In a process of its own, since importing Synthcity would silence the other tests' warnings."""
    FRAME.to_csv(tmp_path / "real.csv", index=False)
    script = """
import pandas as pd
from synthcity.plugins import Plugins
from bird.synthcity_plugin import register

register()
plugins = Plugins(categories=["generic"])
assert "bird" in plugins.list()
plugin = plugins.get("bird", generators=["gmm"]).fit(pd.read_csv("real.csv"))
first, again, other = (plugin.generate(200, random_state=seed).dataframe() for seed in (1, 1, 2))
assert first.equals(again) and not first.equals(other)
first.to_csv("made.csv", index=False)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    rows = pd.read_csv(tmp_path / "made.csv")
    assert rows.shape == (200, 3)
    assert set(rows["kind"]) == set(FRAME["kind"])
    assert rows["x"].corr(rows["y"]) > 0.7
