"""The pairwise engine against the fastest routes through PyTorch and SciPy."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist, pdist

from bird import kernels

TILE = 512


def draw(n_rows, n_columns, seed):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns)).astype(np.float32)


def torch_kernel_sum(x, y, symmetric):
    """With the norms as two more columns, one product gives a tile's exponents."""
    left = torch.column_stack([x, -x.square().sum(1) / 2, torch.ones(len(x))])
    right = torch.column_stack([y, torch.ones(len(y)), -y.square().sum(1) / 2])
    total = 0.0
    for i in range(0, len(x), TILE):
        for j in range(i if symmetric else 0, len(y), TILE):
            tile = float((left[i : i + TILE] @ right[j : j + TILE].T).exp_().sum())
            total += 2 * tile if symmetric and j > i else tile
    return total


def torch_mmd2(x, y, bandwidth):
    x, y = torch.from_numpy(x) / bandwidth, torch.from_numpy(y) / bandwidth
    within = sum((torch_kernel_sum(z, z, True) - len(z)) / (len(z) * (len(z) - 1)) for z in (x, y))
    return within - 2 * torch_kernel_sum(x, y, False) / (len(x) * len(y))


def torch_mean_distances(x, samples):
    samples = torch.from_numpy(samples)
    return torch.cat([torch.cdist(block, samples).mean(1) for block in torch.from_numpy(x).split(TILE)]).numpy()


def scipy_mean_distances(x, samples):
    return np.concatenate([cdist(x[i : i + TILE], samples).mean(1) for i in range(0, len(x), TILE)])


@pytest.mark.parametrize("route", ["bird", "torch"])
@pytest.mark.parametrize("d", [5, 50])
@pytest.mark.parametrize("n", [100, 1000, 20_000])
def test_mmd(benchmark, n, d, route):
    benchmark.group = f"MMD, {n} x {n} rows, d={d}"
    x, y = draw(n, d, 0), draw(n, d, 1) + 0.1
    estimate = benchmark({"bird": kernels.mmd2, "torch": torch_mmd2}[route], x, y, d**0.5)
    assert estimate == pytest.approx(kernels.mmd2(x, y, d**0.5), abs=1e-5)


@pytest.mark.parametrize("route", ["bird", "torch", "scipy", "torch-given-second-term"])
@pytest.mark.parametrize("d", [5, 50])
@pytest.mark.parametrize(("n", "n_samples"), [(100, 100), (1000, 1000), (20_000, 1000)])
def test_energy_score(benchmark, n, n_samples, d, route):
    """Each route computes the second term once a call, except the last, which gets it for nothing."""
    benchmark.group = f"Energy scores, {n} rows x {n_samples} samples, d={d}"
    x, samples = draw(n, d, 0), draw(n_samples, d, 1)
    given = cdist(samples, samples).mean() / 2
    routes = {
        "bird": lambda: kernels.energy_score(x, samples),
        "torch": lambda: torch_mean_distances(x, samples) - torch_mean_distances(samples, samples).mean() / 2,
        "scipy": lambda: scipy_mean_distances(x, samples) - pdist(samples).sum() / n_samples**2,
        "torch-given-second-term": lambda: torch_mean_distances(x, samples) - given,
    }
    np.testing.assert_allclose(benchmark(routes[route]), routes["bird"](), rtol=1e-3)
