"""The `bird` command."""

from bird.cli.main import main

__all__ = ["main"]
