"""A regular package, so that a `tests` installed by some library cannot hide it from worker processes."""
