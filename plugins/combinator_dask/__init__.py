"""Fits on a Dask DataFrame, whose rows stay where they lie."""
