"""Finding the rules of a table. Each search screens on a few rows, and verifies what is left on all of them."""
