import sys
from importlib.util import find_spec

import numpy as np
import pytest
from bench.papers.toys import Gaussian, blobs
from sklearn.metrics import adjusted_rand_score

import bird
from bird.mixture.clustering import FITTED_ROWS, cluster
from bird.mixture.recipe import Recipe

needs_umap = pytest.mark.skipif(find_spec("umap") is None, reason="needs the umap extra")


def apart(n_clusters, size):
    return blobs([size] * n_clusters, 12 * np.eye(n_clusters, 6), [1] * n_clusters, np.random.default_rng(0))


@pytest.mark.parametrize("n_clusters", [2, 3, 6])
def test_the_silhouette_finds_the_number_of_clusters(n_clusters):
    points, truth = apart(n_clusters, 60)
    assert adjusted_rand_score(truth, cluster(points, "pca", range(2, 11), 0)) == 1


@pytest.mark.parametrize("embedding", ["tsne", pytest.param("umap", marks=needs_umap)])
def test_the_papers_embeddings_find_the_clusters(embedding):
    points, truth = apart(3, 50)
    assert adjusted_rand_score(truth, cluster(points, embedding, range(2, 11), 0)) == 1


def test_umap_without_its_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "umap", None)
    with pytest.raises(ImportError, match=r"pip install 'bird-synth\[umap\]'"):
        cluster(apart(2, 20)[0], "umap", range(2, 3), 0)


def test_rows_beyond_the_subsample_join_their_clusters():
    points, truth = apart(3, FITTED_ROWS)
    assert adjusted_rand_score(truth, cluster(points, "pca", range(2, 5), 0)) == 1


def test_the_seed_fixes_the_labels():
    points = np.random.default_rng(0).random((200, 3))
    first, again, other = (cluster(points, "pca", range(5, 6), seed).tolist() for seed in (0, 0, 1))
    assert first == again != other
    assert set(first) == set(range(5))


def test_equal_rows_are_one_cluster():
    assert not cluster(np.ones((50, 2)), "pca", range(2, 11), 0).any()


def test_a_users_labels_are_the_start():
    points, _ = apart(2, 200)
    recipe = Recipe((Gaussian(),), whole_table=False, critic=False)
    model = bird.Synthesizer(preset=recipe, random_state=0).fit(points, labels=np.repeat(list("abc"), [200, 120, 80]))
    assert model.history_["em_weights"][0] == pytest.approx([0.5, 0.3, 0.2])
