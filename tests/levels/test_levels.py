"""A small part of the benchmark `stated_levels`."""

import pytest

from tests.levels.catalogue import CELLS


@pytest.mark.parametrize(
    "cell", [cell for cell in CELLS if cell.quick_trials], ids=lambda c: f"{c.figure}: {c.data}"
)
def test_the_stated_level_is_met(cell):
    assert cell.holds(*cell.simulate(cell.quick_trials))
