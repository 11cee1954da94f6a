"""TabDDPM (Kotelnikov et al., 2023): Gaussian diffusion for numbers and multinomial diffusion for choices."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from bird.generators.neural.batches import Batch
from bird.generators.neural.layers import Perceptron, Random, Weights, normal, tensor, waves
from bird.generators.neural.training import NeuralGenerator

N_WAVES = 16


@dataclass(eq=False)
class TabDdpm(NeuralGenerator):
    """The loss is the squared error of the noise, plus the mean over choices of the KL between the posteriors.

    Noise follows the cosine schedule. The network gives what the noise differs by from that of independent columns.
    """

    width: int = 128
    depth: int = 3
    timesteps: int = 40

    name = "ddpm"
    learning_rate = 4e-3
    patience = 300
    step_overhead = 5e-4

    def build(self) -> None:
        sizes = [self.heads.width + N_WAVES, *[self.width] * self.depth, self.heads.width]
        self.network = Perceptron(self.blueprint, sizes, gain=0.1)
        # The share of the signal's variance that is left at each time. Times are closer where there is little noise.
        times = torch.linspace(0, 1, self.timesteps + 1, dtype=torch.float32)[:, None] ** 1.5
        self.signal = torch.cos(0.995 * math.pi / 2 * times) ** 2

    def loss(self, w: Weights, batch: Batch, rng: Random, *, training: bool) -> Tensor:
        t = torch.from_numpy(rng.integers(1, self.timesteps + 1, len(batch)))
        signal, noise = self.signal[t], normal(rng, *batch.numbers.shape)
        clean = self.heads.one_hot(batch.options)
        noisy = self.heads.one_hot(self.heads.draw(self._blur(clean, signal), rng))
        predicted, guess = self._predict(w, signal.sqrt() * batch.numbers + (1 - signal).sqrt() * noise, noisy, t)
        true, ours = self._posterior(clean, noisy, t), self._posterior(guess, noisy, t)
        divergence = (true * ((true + 1e-20).log() - (ours + 1e-20).log())).sum()
        return ((predicted - noise) ** 2).mean() + divergence / (len(batch) * max(self.heads.n_choices, 1))

    def generate(self, w: Weights, n: int, rng: Random) -> tuple[Tensor, Tensor]:
        x = normal(rng, n, self.heads.n_numbers)
        options = self.heads.draw(self._uniform().expand(n, -1), rng)
        for t in torch.arange(self.timesteps, 0, -1)[:, None]:
            noisy = self.heads.one_hot(options)
            noise, guess = self._predict(w, x, noisy, t)
            options = self.heads.draw(self._posterior(guess, noisy, t), rng)
            kept = self.signal[t] / self.signal[t - 1]
            x = (x - (1 - kept) / (1 - self.signal[t]).sqrt() * noise) / kept.sqrt()
            if t > 1:
                x += (1 - kept).sqrt() * normal(rng, *x.shape)
        return options, x

    def passes(self) -> float:
        return self.timesteps

    def pass_seconds(self) -> float:
        return super().pass_seconds() + 4e-10 * self.width * self.depth + 6e-9 * self.heads.n_slots

    def _predict(self, w: Weights, x: Tensor, noisy: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
        """The noise in the numbers, and the probabilities of the clean options."""
        time = waves(tensor(t.numpy() / self.timesteps)[:, None], N_WAVES).expand(len(x), -1)
        change, logits = self.heads.split(self.network(w, torch.cat([x, noisy, time], dim=1)))
        signal = self.signal[t]
        logits = logits + noisy * torch.log1p(signal / (1 - signal) / self._uniform())
        return (1 - signal).sqrt() * x + signal.sqrt() * change, self.heads.softmax(logits)

    def _uniform(self) -> Tensor:
        return 1 / self.heads.sizes[self.heads.owners].float()

    def _blur(self, probabilities: Tensor, kept: Tensor) -> Tensor:
        return kept * probabilities + (1 - kept) * self._uniform()

    def _posterior(self, clean: Tensor, noisy: Tensor, t: Tensor) -> Tensor:
        """The options one step earlier, mixed over the clean ones."""
        before = self.signal[t - 1]
        explained = clean / self._blur(noisy, self.signal[t])
        spread = self.heads.totals(explained)[:, self.heads.owners] * self._uniform()
        return self.heads.normalise(self._blur(noisy, self.signal[t] / before) * torch.lerp(spread, explained, before))
