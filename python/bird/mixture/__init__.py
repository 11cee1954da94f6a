"""BIRD itself: clusters, a bandit in each, EM, and the weights of the mixture."""
