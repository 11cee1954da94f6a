"""The BIRD paper's pictures of two moons and of a small cluster."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from bench.papers import tables
from bench.papers.layout import picture, scatters
from bench.papers.methods import RECIPES
from bench.papers.study import Study
from bench.papers.toys import Parabola
from sklearn.cluster import KMeans
from sklearn.datasets import make_moons
from sklearn.decomposition import PCA

import bird
from bird.mixture.recipe import PRESETS


def moons(study: Study) -> Iterator[str]:
    values, _ = make_moons(1000, noise=0.06, random_state=0)
    start = KMeans(2, random_state=0).fit_predict(values)
    groups = {"The first clusters": {str(k): values[start == k] for k in range(2)}}
    for preset in ("paper", "naive-mixture"):
        recipe = replace(PRESETS[preset], generators=(Parabola(),), n_rounds=15)
        made = bird.Synthesizer(preset=recipe, random_state=0).fit(values, labels=start).sample()
        groups[preset] = {"real": values, "synthetic": made}
    yield "### Two moons (Figure 2)\n\n" + picture(study, "moons", "Two moons", scatters(groups))


def small_cluster(study: Study) -> Iterator[str]:
    train, _ = tables.draw(study.data, "blobs", 0)
    forest, pca = replace(RECIPES["arf"], embedding=study.embedding), PCA(2).fit(train)
    models = {
        "One ARF": bird.Synthesizer(preset=forest, n_clusters=1, random_state=0),
        "Two ARFs": bird.Synthesizer(preset=forest, n_clusters=2, random_state=0),
        "default": bird.Synthesizer(random_state=0),
    }
    groups = {
        name: {"real": pca.transform(train), "synthetic": pca.transform(model.fit(train).sample())}
        for name, model in models.items()
    }
    yield "### A small cluster (Figure 3)\n\n" + picture(study, "small-cluster", "A 3% cluster", scatters(groups))
