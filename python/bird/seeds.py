"""Independent random streams from one seed."""

import hashlib

import numpy as np


def derive(seed: int, *purpose: object) -> int:
    """Hash a seed and a purpose into a new 63-bit seed. Adding an index instead would correlate neighbouring seeds."""
    text = "/".join(str(part) for part in (seed, *purpose))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little") >> 1


def stream(seed: int, *purpose: object) -> np.random.Generator:
    """The random stream of one purpose."""
    return np.random.default_rng(derive(seed, *purpose))
