"""The PyTorch generators. This module does not import PyTorch, so that its cost can be known without paying it."""

STARTUP_SECONDS = 1.2
