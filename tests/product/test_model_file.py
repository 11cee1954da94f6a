"""Saved models keep opening, and damaged ones are refused."""

import contextlib
import copy
import os
import struct

import numpy as np
import pandas as pd
import pytest

import bird
from bird import model_file
from product.saved_models import FOLDER, NAMES, expected_rows

N_MUTATIONS = int(os.environ.get("BIRD_FUZZ", 25))
ODD_VALUES = [None, True, -1, 0, 1, 255, 4096, 2**31, 2**63, 10**30, 0.5, 1e308, float("nan"), "", "x", [], {}, [[]]]


SAVED = [pytest.param(path, id=path.stem) for path in sorted(FOLDER.glob("*.bird"))]


def test_every_generator_has_a_saved_model_of_this_format():
    assert {path.name.split(".")[0] for path in FOLDER.glob(f"*.{model_file.FORMAT_VERSION}.bird")} == set(NAMES)


@pytest.mark.parametrize("path", SAVED)
def test_a_saved_model_gives_its_rows(path):
    """Another instruction set rounds otherwise, which may move a rare value to its neighbour."""
    rows, expected = expected_rows(bird.load(path)), pd.read_csv(path.with_suffix(".csv"))
    is_same = (
        np.isclose(rows.x, expected.x) & (rows.y == expected.y) & (rows.kind.fillna("") == expected.kind.fillna(""))
    )
    assert is_same.mean() >= 0.95


def test_a_cut_or_altered_file_says_so(folder):
    whole, path = (folder / "model.bird").read_bytes(), folder / "other.bird"
    for place in [*range(1, model_file.HEADER.size + 9), *range(60, len(whole), 97), len(whole) - 1]:
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for data, words in [(whole[:place], "cut short"), (flipped, "altered|not a bird model|newer")]:
            path.write_bytes(data)
            with pytest.raises(ValueError, match=f"cannot load .*other.bird: .*({words})"):
                bird.load(path)


def test_a_newer_format_asks_for_an_upgrade(folder):
    whole = (folder / "model.bird").read_bytes()
    (folder / "model.bird").write_bytes(whole[:8] + struct.pack("<I", model_file.FORMAT_VERSION + 1) + whole[12:])
    with pytest.raises(ValueError, match=r"newer.*upgrade"):
        bird.load("model.bird")


def places(node):
    """Each value in a state, as its container and key."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def changed_array(array, rng):
    kind = rng.integers(8)
    if kind < 4 and array.size:
        limits = np.finfo(array.dtype) if array.dtype.kind == "f" else np.iinfo(array.dtype.str.replace("b", "u"))
        odd = [0, 1, 100, limits.max, limits.min, *[np.nan, np.inf, -1.0] * (array.dtype.kind == "f")]
        array.flat[rng.integers(array.size) if kind else slice(None)] = odd[rng.integers(len(odd))]
        return array
    array = np.atleast_1d(array)
    return [array[1:], array[:0], array[::-1], array.T, array.ravel(), np.tile(array, 2), array > 0][rng.integers(7)]


def mutated(state, rng):
    state = copy.deepcopy(state)
    everywhere = list(places(state))
    arrays = [(node, key) for node, key in everywhere if isinstance(node[key], np.ndarray)]
    node, key = (among := arrays if rng.random() < 0.4 else everywhere)[rng.integers(len(among))]
    if among is arrays:
        node[key] = changed_array(node[key], rng)
    elif rng.random() < 0.15:
        del node[key]
    else:
        node[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
    return state


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("path", [*SAVED, "model.bird"])
def test_a_damaged_state_under_a_valid_checksum_is_refused_or_works(folder, path):
    state, n_refused = model_file.read_state(path), 0
    for seed in range(N_MUTATIONS):
        model_file.write_state(mutated(state, np.random.default_rng(seed)), "damaged.bird")
        try:
            model = bird.load("damaged.bird")
        except ValueError:
            n_refused += 1
            continue
        with contextlib.suppress(ValueError):
            rows = model.sample(20, random_state=0)
            assert len(rows) == 20, seed
            if not any(c.generator.startup_seconds for c in model.model_.mixture.components):
                assert len(model.complete(rows.iloc[:3, 1:2], random_state=0)) == 3, seed
    assert n_refused > N_MUTATIONS // 4
