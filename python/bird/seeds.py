"""Independent random streams from one seed."""

import hashlib
import secrets

import numpy as np


def derive(seed: int, *purpose: object) -> int:
    """Hash a seed and a purpose into a new 63-bit seed. Adding an index instead would correlate neighbouring seeds."""
    text = "/".join(str(part) for part in (seed, *purpose))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little") >> 1


def stream(seed: int, *purpose: object) -> np.random.Generator:
    """The random stream of one purpose."""
    return np.random.default_rng(derive(seed, *purpose))


def seed_of(random_state: object) -> int:
    """The seed that a user's `random_state` stands for. None gives a fresh one."""
    if random_state is None:
        return secrets.randbits(63)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(7), "little")
    if not isinstance(random_state, int | np.integer):
        raise ValueError(f"random_state is {random_state!r}; give an integer, a NumPy generator or None")
    return int(random_state)
