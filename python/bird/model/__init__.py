"""A fitted model: where the table layer and the mixture meet."""
