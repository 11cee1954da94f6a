"""What the neural generators share once trained: sampling, and state."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import asdict, dataclass, fields
from typing import ClassVar

import numpy as np
from torch import Tensor

from bird.encoded import Array, State
from bird.generators.neural import STARTUP_SECONDS, calibration
from bird.generators.neural.heads import Heads
from bird.generators.neural.layers import Blueprint, Random, Weights, tensor
from bird.generators.neural.layout import Layout
from bird.generators.protocol import Generator
from bird.seeds import stream
from bird.space import Space

BLOCK_ROWS = 1024
LARGEST_SETTING = 4096
LARGEST_WEIGHT = 1e9

# The work of one row's pass through a network: for each weight, and for each value that goes in or comes out.
WEIGHT_SECONDS = 1.4e-11
CELL_SECONDS = 4e-9
JOIN_SECONDS = 5e-8


@dataclass(eq=False)
class Network(Generator):
    """A generator whose settings are its dataclass fields, and whose state is the arrays in `fitted`."""

    startup_seconds = STARTUP_SECONDS
    choices: ClassVar[bool] = True
    """Whether the layout has choices, or numbers alone."""

    def start(self, space: Space, seed: int) -> None:
        super().start(space, seed)
        self._check_settings()
        self.layout = Layout(space, choices=self.choices)
        self.heads = Heads(self.layout)
        self.blueprint = Blueprint()
        self.fitted: dict[str, Array] = {"calibration": calibration.identity(self.layout.n_numbers)}
        self.build()

    @abstractmethod
    def build(self) -> None:
        """Lay out the networks on `blueprint`, and give `fitted` any other arrays that sampling needs."""

    @abstractmethod
    def generate(self, w: Weights, n: int, rng: Random) -> tuple[Tensor, Tensor]:
        """The options and the numbers of `n` rows."""

    def passes(self) -> float:
        """How many passes through all the weights it takes to generate a row."""
        return 1

    def pass_seconds(self) -> float:
        return self.blueprint.size * WEIGHT_SECONDS + self.heads.width * CELL_SECONDS

    def row_seconds(self) -> float:
        return self.passes() * self.pass_seconds() + len(self.space) * JOIN_SECONDS

    def sample(self, n: int, seed: int) -> Array:
        if n == 0:
            return np.empty((0, len(self.space)))
        options, numbers = self.generate_blocks(tensor(self.fitted["weights"]), n, stream(seed, "sample"))
        return self.layout.join(options, calibration.calibrated(numbers, self.fitted["calibration"]))

    def generate_blocks(self, weights: Tensor, n: int, rng: Random) -> tuple[Array, Array]:
        w = self.blueprint.cut(weights)
        blocks = [self.generate(w, min(BLOCK_ROWS, n - first), rng) for first in range(0, n, BLOCK_ROWS)]
        options, numbers = (np.concatenate([part.numpy() for part in parts]) for parts in zip(*blocks, strict=True))
        return options, np.nan_to_num(numbers)

    def state(self) -> State:
        return {"settings": asdict(self), **self.fitted}

    def restore(self, state: State) -> None:
        settings = state.get("settings")
        if not isinstance(settings, dict) or settings.keys() != asdict(self).keys():
            raise ValueError(f"the state of {self.name} must hold the settings {', '.join(asdict(self))}")
        vars(self).update(settings)
        self.start(self.space, self.seed)
        shapes = {key: array.shape for key, array in self.fitted.items()} | {"weights": (self.blueprint.size,)}
        for key, shape in shapes.items():
            array = state.get(key)
            if not (isinstance(array, np.ndarray) and array.shape == shape and array.dtype.kind == "f"):
                raise ValueError(f"the state of {self.name} must hold {key!r}, an array of floats of shape {shape}")
            if not (np.abs(array) < LARGEST_WEIGHT).all():
                raise ValueError(f"the state of {self.name} has values in {key!r} that are too large or not numbers")
            self.fitted[key] = array.copy()

    def _check_settings(self) -> None:
        """Whole numbers are sizes, and fractions are shares."""
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(field.default, bool):
                valid, wanted = isinstance(value, bool), "True or False"
            elif isinstance(field.default, int):
                valid = type(value) is int and 1 <= value <= LARGEST_SETTING
                wanted = f"a whole number from 1 to {LARGEST_SETTING}"
            else:
                valid, wanted = isinstance(value, int | float) and 0 <= value < 1, "at least 0 and below 1"
            if not valid:
                raise ValueError(f"{field.name}={value!r} does not suit {self.name}; it must be {wanted}")
