"""Columns from the targets of, and the distances to, the nearest training rows."""
