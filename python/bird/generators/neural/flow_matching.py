"""Flow matching (Lipman et al., 2023), with a cross-entropy head for choices (Eijkelboom et al., 2024).

A row moves to noise along cos(a) row + sin(a) noise, as the angle a goes from 0 to a right angle. The flow of a
Gaussian fitted to the numbers, and that of independent choices, are known in closed form. The network learns only
what the real flow differs by, so it starts out as a Gaussian copula, and the solver needs few steps.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bird.budget import Budget
from bird.generators.neural.batches import Batch, Batches
from bird.generators.neural.layers import Linear, Random, Weights, normal, tensor, uniform, waves
from bird.generators.neural.optimisers import Soap
from bird.generators.neural.training import NeuralGenerator

N_WAVES = 8
# The value of a chosen option's slot, in standard deviations of the noise.
SPIKE = 2.0
LEAST_TIME = 0.005
NOISE_RANGE = (8.0, 0.05)
GAUSSIAN_ROWS = 8192
WEIGHT_DECAY = 0.05
WARM_UP_STEPS = 20
STEADY_STEPS = 1000
# Fewer rows than this would be memorised within a few dozen steps at the full rate.
FULL_PACE_ROWS = 2000


@dataclass(eq=False)
class FlowMatching(NeuralGenerator):
    width: int = 128
    depth: int = 3
    solver_steps: int = 12

    name = "flow-matching"
    learning_rate = 6e-3
    batch_size = 256
    patience = 200
    caution = 0.15
    step_overhead = 7e-4

    def build(self) -> None:
        d = self.heads.n_numbers
        # Sines of each number let a small network draw sharp edges. A wide table can afford fewer of them.
        self.frequencies = 2 ** torch.arange(1, 1 + min(3, 64 // d), dtype=torch.float32)[:, None]
        n_inputs = self.heads.width + d * (1 + 2 * len(self.frequencies)) + N_WAVES
        self.layers = [Linear(self.blueprint, n_inputs, self.width, gain=2.5)]
        self.layers += [Linear(self.blueprint, self.width, self.width) for _ in range(self.depth - 1)]
        self.gate = Linear(self.blueprint, N_WAVES, self.width, gain=0)
        self.last = Linear(self.blueprint, self.width, self.heads.width, gain=0)
        self.fitted |= {"centre": np.zeros(d), "axes": np.eye(d), "scales": np.ones(d)}
        self.fitted["log_shares"] = np.zeros(self.heads.n_slots)

    def meet(self, rows: Batches, rng: Random, budget: Budget) -> None:
        """Fit the Gaussian, once: the weights are learned relative to it."""
        if self.steps:
            return
        batch, d = rows.draw(GAUSSIAN_ROWS, rng), self.heads.n_numbers
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(batch.numbers.numpy().T)))
        # With few rows for its columns, a Gaussian would lie flat on those very rows.
        doubt = min(1, 1e-4 + (d / rows.effective_size) ** 2)
        shares = self.heads.one_hot(batch.options).mean(dim=0)
        fit = {
            "centre": batch.numbers.mean(dim=0).numpy(),
            "axes": axes,
            "scales": np.sqrt((1 - doubt) * variances.clip(0) + doubt),
            "log_shares": np.log(shares.numpy() + 1 / GAUSSIAN_ROWS),
        }
        self.fitted |= {key: np.ascontiguousarray(array, np.float32) for key, array in fit.items()}
        budget.spend(GAUSSIAN_ROWS * d * (1e-8 + 2e-11 * d) + 1e-10 * d**3)

    def optimiser(self) -> Soap:
        return Soap(self.blueprint, WEIGHT_DECAY)

    def rate(self) -> float:
        pace = min(max(self.rows.effective_size / FULL_PACE_ROWS, 0.2), 1)
        return (
            pace
            * self.learning_rate
            * min((self.steps + 1) / WARM_UP_STEPS, 1)
            / math.sqrt(1 + self.steps / STEADY_STEPS)
        )

    def loss(self, w: Weights, batch: Batch, rng: Random, *, training: bool) -> Tensor:
        """Each row meets some noise and its opposite, which cancels most of the gradient's variance near time 0."""
        centre, axes, scales = self._gaussian()
        time = (LEAST_TIME + (1 - LEAST_TIME) * uniform(rng, len(batch), 1) ** 1.5).repeat(2, 1)
        noise = normal(rng, len(batch), self.heads.width)
        noise, slot_noise = self.heads.split(torch.cat([noise, -noise]))
        clean, options = ((batch.numbers - centre) @ axes / scales).repeat(2, 1), batch.options.repeat(2, 1)
        angle, angles = self._angles(time)
        cos, sin = angles.cos(), angles.sin()
        slots = SPIKE * angle.cos() * self.heads.one_hot(options) + angle.sin() * slot_noise
        velocity, logits = self._predict(w, cos * clean + sin * noise, slots, time)
        error = ((velocity - (sin * clean - cos * noise)) ** 2).sum() / 2
        return (error - self.heads.log_probability(logits, options).sum()) / len(time)

    def generate(self, w: Weights, n: int, rng: Random) -> tuple[Tensor, Tensor]:
        """The two-step Adams-Bashforth method, with steps that shorten as the noise falls."""
        times = self._times()
        angle, angles = self._angles(times)
        lengths = -torch.cat([angles, angle.expand(-1, self.heads.n_slots)], dim=1).diff(dim=0)
        x, former = normal(rng, n, self.heads.width), None
        for i, length in enumerate(lengths):
            numbers, slots = self.heads.split(x)
            velocity, logits = self._predict(w, numbers, slots, times[i : i + 1])
            probabilities = self.heads.softmax(logits)
            velocity = torch.cat([velocity, (SPIKE * probabilities - angle[i].cos() * slots) / angle[i].sin()], dim=1)
            x = x + length * velocity
            if former is not None:
                x += length * (length / (2 * lengths[i - 1])).clamp(max=1) * (velocity - former)
            former = velocity
        centre, axes, scales = self._gaussian()
        return self.heads.draw(probabilities, rng), (self.heads.split(x)[0] * scales) @ axes.T + centre

    def passes(self) -> float:
        return self.solver_steps

    def pass_seconds(self) -> float:
        return super().pass_seconds() + 3e-10 * self.width * self.depth

    def loss_seconds(self) -> float:
        return 2 * self.pass_seconds()

    def step_seconds(self) -> float:
        return super().step_seconds() + 1.4e-8 * self.blueprint.size

    def _times(self) -> Tensor:
        """From 1 to 0, with the ratio of noise to signal, tan(a), falling by the same factor at each step between."""
        ratios = np.geomspace(*NOISE_RANGE, self.solver_steps - 1)
        return tensor(np.concatenate([[1], np.arctan(ratios) / (math.pi / 2), [0]])[:, None])

    def _gaussian(self) -> tuple[Tensor, Tensor, Tensor]:
        return tensor(self.fitted["centre"]), tensor(self.fitted["axes"]), tensor(self.fitted["scales"])

    def _angles(self, time: Tensor) -> tuple[Tensor, Tensor]:
        """The angle at a time, and what it comes to along each of the Gaussian's axes once that has unit variance."""
        angle = math.pi / 2 * time
        return angle, torch.atan2(angle.sin(), angle.cos() * tensor(self.fitted["scales"]))

    def _predict(self, w: Weights, x: Tensor, slots: Tensor, time: Tensor) -> tuple[Tensor, Tensor]:
        """The velocity of the numbers, which `x` gives along those axes, and the logits of the clean options."""
        _, axes, scales = self._gaussian()
        angle, angles = self._angles(time)
        cos, sin = angle.cos(), angle.sin()
        guess = (x * (angles.cos() * scales)) @ axes.T
        evidence = SPIKE * cos / sin**2 * (slots - SPIKE / 2 * cos) + tensor(self.fitted["log_shares"])
        phases = guess[:, None] * self.frequencies
        # A wave fades once the noise is longer than it.
        fading = torch.exp(-0.5 * (angle.tan()[:, None] * self.frequencies).square().clamp(max=25))
        clock = waves(time.sqrt(), N_WAVES)
        sines = [(wave * fading).flatten(1) for wave in (phases.sin(), phases.cos())]
        h = torch.cat([x, guess, *sines, 2 * self.heads.softmax(evidence), clock.expand(len(x), -1)], dim=1)
        for layer in self.layers:
            h = functional.silu(layer(w, h))
        velocity, logits = self.heads.split(self.last(w, h * (1 + self.gate(w, clock))))
        return velocity, logits + evidence
