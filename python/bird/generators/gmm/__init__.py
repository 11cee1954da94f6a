from bird.generators.gmm.generator import GaussianMixture

__all__ = ["GaussianMixture"]
