"""The BIRD paper's pictures of two moons and of a small cluster."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from bench.papers import tables
from bench.papers.layout import picture, scatters
from bench.papers.methods import RECIPES
from bench.papers.study import Study
from bench.papers.toys import Parabola
from sklearn.cluster import KMeans
from sklearn.datasets import make_moons
from sklearn.decomposition import PCA

import bird
from bird.encoded import Array
from bird.mixture.recipe import PRESETS


def moons(study: Study) -> Iterator[str]:
    values, _ = make_moons(1000, noise=0.06, random_state=0)
    start = KMeans(2, random_state=0).fit_predict(values)
    groups = {"The first clusters": {str(k): values[start == k] for k in range(2)}}
    for preset in ("paper", "naive-mixture"):
        recipe = replace(PRESETS[preset], generators=(Parabola(),), n_rounds=15)
        made = study.stored(partial(_made, values, start, preset=recipe), preset, "moons")
        groups[preset] = {"real": values, "synthetic": np.array(made)}
    yield "### Two moons (Figure 2)\n\n" + picture(study, "moons", "Two moons", scatters(groups))


def small_cluster(study: Study) -> Iterator[str]:
    train = tables.draw(study.data, "blobs", 0)[0].to_numpy()
    forest, pca = replace(RECIPES["arf"], embedding=study.embedding), PCA(2).fit(train)
    groups = {}
    for title, method, preset, n_clusters in (
        ("One ARF", "arf", forest, 1),
        ("Two ARFs", "arf", forest, 2),
        ("default", "default", "default", None),
    ):
        make = partial(_made, train, preset=preset, n_clusters=n_clusters)
        made = study.stored(make, method, "small-cluster", n_clusters, study.embedding)
        groups[title] = {"real": pca.transform(train), "synthetic": pca.transform(made)}
    yield "### A small cluster (Figure 3)\n\n" + picture(study, "small-cluster", "A 3% cluster", scatters(groups))


def _made(values: Array, labels: Array | None = None, **settings: object) -> Array:
    return bird.Synthesizer(random_state=0, **settings).fit(values, labels=labels).sample()
