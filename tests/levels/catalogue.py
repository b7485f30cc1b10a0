"""Every cell of the simulation of stated levels."""

from tests.levels import evidence, intervals, significance

CELLS = [*intervals.CELLS, *significance.CELLS, *evidence.CELLS]
