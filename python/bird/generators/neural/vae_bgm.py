"""VAE-BGM (Apellániz, Parras and Zazo, 2024): a VAE sampled from a Bayesian Gaussian mixture on its latent points."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from bird.budget import Budget
from bird.encoded import Array
from bird.generators.neural.batches import Batches, pick
from bird.generators.neural.dirichlet import first_responsibilities, fit_mixture
from bird.generators.neural.layers import Random, Weights, tensor
from bird.generators.neural.vae import Autoencoder
from bird.generators.protocol import Rows
from bird.seeds import stream

MIXTURE_ROWS = 4000


@dataclass(eq=False)
class VaeBgm(Autoencoder):
    """With `from_prior`, the same network is sampled from N(0, I): the paper's baseline."""

    width: int = 50
    depth: int = 1
    latent: int = 5
    dropout: float = 0.2
    components: int = 5
    from_prior: bool = False

    name = "vae-bgm"
    largest_log_scale = math.log(0.1)
    emphasis = 1.0
    learning_rate = 1e-3
    patience = 400

    def build(self) -> None:
        super().build()
        k, d = self.components, self.latent
        if k * d * d > 1e7:
            raise ValueError(f"components={k} with latent={d} is too large a mixture; lower one of them")
        self.fitted |= {"shares": np.ones(k), "means": np.zeros((k, d)), "factors": np.zeros((k, d, d))}
        self.fitted["noise"] = np.ones(d)

    def meet(self, rows: Batches, rng: Random, budget: Budget) -> None:
        self._responsibilities: Array | None = None

    def settle(self, w: Weights, budget: Budget, *, final: bool) -> None:
        rng = stream(self.seed, "mixture")
        batch = self.rows.draw(min(MIXTURE_ROWS, len(self.rows)), rng)
        points, log_variances = (part.numpy().astype(float) for part in self.encode(w, batch))
        if final or self._responsibilities is None:
            self._responsibilities = first_responsibilities(points, self.components, rng)
        rounds = 60 if final else 4
        *mixture, self._responsibilities = fit_mixture(points, self._responsibilities, rounds)
        self.fitted.update(zip(("shares", "means", "factors"), mixture, strict=True))
        self.fitted["noise"] = np.exp(log_variances.mean(axis=0) / 2)
        budget.spend(len(batch) * self.pass_seconds() + rounds * (1e-4 + 3e-9 * points.size * self.components))

    def draw_latent(self, n: int, rng: Random) -> Tensor:
        if self.from_prior:
            return super().draw_latent(n, rng)
        picks = rng.permutation(pick(np.cumsum(self.fitted["shares"]), n, rng))
        within, noise = rng.standard_normal((2, n, self.latent))
        points = self.fitted["means"][picks] + np.einsum("nij,nj->ni", self.fitted["factors"][picks], within)
        return tensor(points + self.fitted["noise"] * noise)

    def latent_points(self, rows: Array) -> Array:
        """The posterior means of some encoded rows."""
        batch = Batches(self.layout, Rows.of(rows)).take(np.arange(len(rows)), stream(self.seed, "latent"))
        return self.encode(self.blueprint.cut(tensor(self.fitted["weights"])), batch)[0].numpy()

    def sample_latent(self, n: int, seed: int) -> Array:
        """Latent points as sampling draws them."""
        return self.draw_latent(n, stream(seed, "latent")).numpy()
