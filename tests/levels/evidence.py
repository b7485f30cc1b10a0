"""Posterior probabilities and intervals."""

CELLS = []
