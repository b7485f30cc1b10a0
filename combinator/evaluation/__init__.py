"""Judging ensembles, and combining forecasts that were made elsewhere."""
