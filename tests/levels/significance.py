"""Standard errors and p-values."""

CELLS = []
