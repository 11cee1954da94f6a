"""The first clusters: k-means on an embedding, with K chosen by silhouette."""

from __future__ import annotations

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin, silhouette_score

from bird.encoded import Array
from bird.mixture.quiet import quietly
from bird.seeds import derive, stream

FITTED_ROWS = 2000
SILHOUETTE_ROWS = 500
PCA_DIMENSIONS = 8


def cluster(points: Array, embedding: str, sizes: range, seed: int) -> Array:
    """A label for each point, from 0. Clusters are found on a subsample, and the other points join the nearest."""
    some = points[stream(seed, "rows").permutation(len(points))[:FITTED_ROWS]]
    n_distinct = len(np.unique(some[:SILHOUETTE_ROWS], axis=0))
    sizes = range(sizes.start, min(sizes.stop, n_distinct))
    if not sizes:
        return np.zeros(len(points), int)
    state = derive(seed, "clusters") % 2**32
    with quietly():
        fitted, placed = _embed(some, points, embedding, state)
        models = [KMeans(size, n_init=2, max_iter=30, random_state=state).fit(fitted) for size in sizes]
        distances = pairwise_distances(fitted[:SILHOUETTE_ROWS])
        best = max(models, key=lambda model: _silhouette(distances, model.labels_[:SILHOUETTE_ROWS]))
        return np.unique(best.predict(placed), return_inverse=True)[1]


def _silhouette(distances: Array, labels: Array) -> float:
    return float(silhouette_score(distances, labels, metric="precomputed")) if len(set(labels)) > 1 else -1.0


def _embed(some: Array, points: Array, embedding: str, state: int) -> tuple[Array, Array]:
    """The embedding of the subsample, and of all points."""
    if embedding == "pca":
        pca = PCA(min(PCA_DIMENSIONS, *some.shape), svd_solver="covariance_eigh").fit(some)
        return pca.transform(some), pca.transform(points)
    if embedding == "tsne":
        from sklearn.manifold import TSNE

        fitted = TSNE(perplexity=min(30, len(some) / 4), init="random", random_state=state).fit_transform(some)
    else:
        try:
            from umap import UMAP
        except ImportError as error:
            raise ImportError("UMAP clustering needs an extra: pip install 'bird-synth[umap]'") from error
        fitted = UMAP(init="random" if len(some) < 10 else "spectral", random_state=state).fit_transform(some)
    return fitted, fitted[pairwise_distances_argmin(points, some)]
