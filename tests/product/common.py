"""A small table, quick settings and stand-in generators for the tests of the whole product."""

import importlib.util
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bird
from bird.generators import Generator

needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")


def patients(n=300, seed=0):
    """A key, a weight that follows age, a label with gaps, and two dates in order."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    admitted = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D")
    return pd.DataFrame(
        {
            "id": 1000 + np.arange(n),
            "age": np.rint(50 + 10 * x).astype(int),
            "weight": np.round(70 + 5 * x + rng.normal(size=n), 1),
            "ward": rng.choice(np.array(["east", "west", "north", None]), n, p=[0.5, 0.3, 0.1, 0.1]),
            "admitted": admitted,
            "left": admitted + pd.to_timedelta(rng.integers(0, 30, n), "D"),
        }
    )


def quick(generators="gmm", **settings):
    return bird.Synthesizer(generators, **{"n_clusters": 1, "random_state": 0, **settings})


def python(script, *arguments, **options):
    """Run a script in a new interpreter, and give what it printed."""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


class Independent(Generator):
    """A user's own generator: each column on its own."""

    name = "independent"

    def train(self, rows, budget):
        self.centre = np.median(self.space.scores(rows.values), axis=0)
        return True

    def sample(self, n, seed):
        return self.space.values(self.centre + np.random.default_rng(seed).normal(size=(n, len(self.space))))

    def state(self):
        return {"centre": self.centre}

    def restore(self, state):
        self.centre = state["centre"]


class Shuffler(Independent):
    """Each column's real values and gaps, drawn with no regard to the others."""

    def train(self, rows, budget):
        self.centre = rows.values
        return True

    def sample(self, n, seed):
        picks = np.random.default_rng(seed).integers(len(self.centre), size=(n, len(self.space)))
        return np.take_along_axis(self.centre, picks, axis=0)


class Broken(Independent):
    name = "broken"

    def train(self, rows, budget):
        raise RuntimeError(f"cannot learn {rows.values[0]}")
