"""The paper's method and its baselines, end to end, with a small budget and without UMAP."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from bench.papers.toys import Gaussian, Gumbel, StudentT, blobs

import bird
from bird.mixture.recipe import PAPER, PRESETS

TABLE, _ = blobs([200, 120, 80], 8 * np.eye(3), [1] * 3, np.random.default_rng(0))
TOYS = (Gaussian(), StudentT(), Gumbel())


def quick(recipe):
    return replace(recipe, embedding="pca", seconds=0.3, n_pulls=12, n_rounds=2, membership_samples=100)


@cache
def fitted(preset, generators=None, seed=0):
    return bird.Synthesizer(generators, preset=quick(PRESETS[preset]), random_state=seed).fit(TABLE)


def winners(model):
    return [race["winner"] for race in model.history_["races"]]


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_fits_samples_and_saves(preset, tmp_path):
    model = fitted(preset)
    rows = model.sample(4000, random_state=0)
    assert not model.history_["failures"]
    assert np.bincount(rows.argmax(axis=1)) / 4000 == pytest.approx([0.5, 0.3, 0.2], abs=0.15)
    model.save(tmp_path / "model.bird")
    assert np.array_equal(bird.load(tmp_path / "model.bird").sample(4000, random_state=0), rows)


def test_the_paper_races_its_six_generators_in_each_cluster():
    history = fitted("paper").history_
    assert [race["region"] for race in history["races"]] == ["cluster 1", "cluster 2", "cluster 3"]
    assert set(history["races"][0]["rewards"]) == {"arf", "ctgan", "tvae", "rtvae", "nflow", "ddpm"}


@pytest.mark.parametrize("preset", ["naive-mixture", "banijamali"])
def test_one_random_kind_serves_all_clusters(preset):
    kinds = [set(winners(fitted(preset, TOYS, seed))) for seed in range(4)]
    assert all(len(kind) == 1 for kind in kinds)
    assert len(set.union(*kinds)) > 1


def test_the_random_mixture_draws_a_kind_for_each_cluster():
    assert any(len(set(winners(fitted("random-mixture", TOYS, seed)))) > 1 for seed in range(4))


def test_mix_ucb_mixes_all_generators_on_the_whole_table():
    components = fitted("mix-ucb").history_["components"]
    assert [component["region"] for component in components] == ["whole table"] * 6


@pytest.mark.parametrize("rule", ["r-ucbe", "equal"])
def test_the_other_bandits_can_hold_the_race(rule):
    recipe = replace(quick(PAPER), bandit=rule, n_pulls=30)
    model = bird.Synthesizer(TOYS, preset=recipe, random_state=0).fit(TABLE)
    assert [sum(map(len, race["rewards"].values())) for race in model.history_["races"]] == [30] * 3


def test_a_generator_alone_learns_from_every_row():
    model = bird.Synthesizer(Gaussian(), n_clusters=1, preset="paper", random_state=0).fit(TABLE)
    (component,) = model.model_.mixture.components
    assert component.generator.parameters["centre"] == pytest.approx(TABLE.mean(axis=0))


@pytest.mark.parametrize("name", ["embedding", "bandit", "similarity", "members", "weights"])
def test_a_recipe_refuses_an_unknown_choice(name):
    with pytest.raises(ValueError, match=f"{name} is 'other'; choose from "):
        replace(PAPER, **{name: "other"})
