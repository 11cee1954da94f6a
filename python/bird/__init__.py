"""Faithful synthetic tables in seconds, on a CPU, without copying rows."""
