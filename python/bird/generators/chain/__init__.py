from bird.generators.chain.generator import Chain

__all__ = ["Chain"]
