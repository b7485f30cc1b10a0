"""Intervals, quantiles and sets of classes."""

CELLS = []
