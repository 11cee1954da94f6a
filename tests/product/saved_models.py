"""The tiny models in `saved/`, which every later release must still open.

    python tests/product/saved_models.py

writes those that are missing. Add models for a new generator or format version, and never replace a released one.
"""

from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import bird
from bird.generators import BUILT_IN, create
from bird.mixture.recipe import Recipe
from bird.model_file import FORMAT_VERSION

FOLDER = Path(__file__).parent / "saved"
NAMES = [*BUILT_IN, "mixture"]
N_ROWS = 40
TINY = {
    "width": 4,
    "depth": 1,
    "latent": 2,
    "components": 2,
    "n_trees": 2,
    "min_leaf": 20,
    "n_hidden": 16,
    "n_strands": 1,
}


def expected_rows(model):
    """From a large draw, since in a small, balanced one a change of rounding in any row can move all the others."""
    return model.sample(4000, random_state=0).head(N_ROWS)


def fit(name):
    rng = np.random.default_rng(0)
    n = 1500 if name == "mixture" else 100
    x = rng.uniform(0, 1, n)
    kind = np.where(rng.random(n) < 0.2, None, np.where(x + rng.normal(0, 0.1, n) < 0.5, "low", "high"))
    table = pd.DataFrame({"x": x.round(2), "y": np.rint(10 * np.sin(9 * x) + rng.normal(size=n)), "kind": kind})
    if name == "mixture":
        model = bird.Synthesizer(
            _tiny("arf"), n_clusters=2, preset=Recipe(whole_table=False, seconds=3), random_state=0
        )
        with patch("bird.mixture.critic.USUAL_TREES", 8):
            model.fit(table)
        assert model.model_.mixture.critic and len(model.model_.mixture.components) == 2
        return model
    return bird.Synthesizer(_tiny(name), n_clusters=1, preset=Recipe(seconds=0.2), random_state=0).fit(table)


def _tiny(name):
    generator = create(name)
    vars(generator).update({key: value for key, value in TINY.items() if hasattr(generator, key)})
    return generator


if __name__ == "__main__":
    for name in NAMES:
        if not (path := FOLDER / f"{name}.{FORMAT_VERSION}.bird").exists():
            with patch.multiple("bird.model.predictor", WIDTHS=(16,), TENTS=0):
                model = fit(name)
            model.save(path)
            expected_rows(model).to_csv(path.with_suffix(".csv"), index=False)
