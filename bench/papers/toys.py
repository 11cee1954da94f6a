"""Simple parametric generators, which cannot imitate one another or reproduce a wrong split."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np

from bird.budget import Budget
from bird.encoded import Array, State
from bird.generators import Generator, Rows

DEGREES_OF_FREEDOM = 3


class Parametric(Generator):
    """Fitted in closed form, so one slice is enough."""

    parameters: State

    @abstractmethod
    def estimate(self, values: Array, weights: Array) -> State: ...

    def train(self, rows: Rows, budget: Budget) -> bool:
        self.parameters = self.estimate(rows.values, rows.weights)
        return True

    def state(self) -> State:
        return self.parameters

    def restore(self, state: State) -> None:
        self.parameters = state


class Gaussian(Parametric):
    """A centre, plus a lower-triangular matrix times noise of unit variance. Subclasses change the noise."""

    name = "gaussian"

    def noise(self, shape: tuple[int, int], rng: np.random.Generator) -> Array:
        return rng.standard_normal(shape)

    def estimate(self, values: Array, weights: Array) -> State:
        covariance = np.cov(values.T, aweights=weights) + 1e-6 * np.eye(values.shape[1])
        return {"centre": np.average(values, 0, weights), "factor": np.linalg.cholesky(covariance)}

    def sample(self, n: int, seed: int) -> Array:
        centre, factor = self.parameters["centre"], self.parameters["factor"]
        return centre + self.noise((n, len(centre)), np.random.default_rng(seed)) @ factor.T


class StudentT(Gaussian):
    name = "student-t"

    def noise(self, shape: tuple[int, int], rng: np.random.Generator) -> Array:
        precisions = rng.chisquare(DEGREES_OF_FREEDOM, (shape[0], 1)) / (DEGREES_OF_FREEDOM - 2)
        return rng.standard_normal(shape) / np.sqrt(precisions)


class Gumbel(Gaussian):
    name = "gumbel"

    def noise(self, shape: tuple[int, int], rng: np.random.Generator) -> Array:
        return (rng.gumbel(size=shape) - np.euler_gamma) * np.sqrt(6) / np.pi


class Parabola(Parametric):
    """One moon: a parabola over a uniform stretch, with Gaussian noise."""

    name = "parabola"

    def estimate(self, values: Array, weights: Array) -> State:
        x, y = values.T
        curve = np.polyfit(x, y, 2, w=np.sqrt(weights))
        reach = np.sqrt(3 * np.cov(x, aweights=weights))
        noise = np.sqrt(np.average((y - np.polyval(curve, x)) ** 2, weights=weights))
        return {"curve": curve, "ends": np.average(x, weights=weights) + np.array([-reach, reach]), "noise": noise}

    def sample(self, n: int, seed: int) -> Array:
        rng = np.random.default_rng(seed)
        x = rng.uniform(*self.parameters["ends"], n)
        return np.column_stack([x, rng.normal(np.polyval(self.parameters["curve"], x), self.parameters["noise"])])


def blobs(sizes: list[int], centres: Array, scales: list[float], rng: np.random.Generator) -> tuple[Array, Array]:
    """Round Gaussian clusters in random order, and each row's cluster."""
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return rng.normal(np.asarray(centres)[labels], np.array(scales)[labels, None]), labels


def redrawn(labels: Array, share: float, rng: np.random.Generator) -> Array:
    """The labels, with a share of them drawn afresh from all the clusters."""
    return np.where(rng.random(len(labels)) < share, rng.integers(labels.max() + 1, size=len(labels)), labels)
