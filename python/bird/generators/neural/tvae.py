"""TVAE (Xu et al., 2019)."""

from dataclasses import dataclass

from bird.generators.neural.vae import Autoencoder


@dataclass(eq=False)
class Tvae(Autoencoder):
    """Two layers of 128 units on each side of 128 latent dimensions, sampled from the prior."""

    name = "tvae"
