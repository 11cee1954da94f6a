"""Regenerates the tables and figures of the BIRD and VAE-BGM papers. `docs/papers.md` has the command."""
