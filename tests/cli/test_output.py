"""Printed tables have one number of decimals in each column."""

import numpy as np
import pandas as pd
import pytest

from combinator.tools.cli.output import readable


@pytest.mark.parametrize(
    ("name", "numbers", "printed"),
    [
        ("loss", [310.5, 98.76543, 1234.0], ["310.5", "98.8", "1234.0"]),
        ("weight", [1.0, 0.25, -1e-9], ["1.0000", "0.2500", "0.0000"]),
        ("weight", [2e20, 0.5], ["2.0000e+20", "5.0000e-01"]),
        ("difference", [0.0, -1e-16, -0.5], ["0.00000", "0.00000", "-0.50000"]),
        ("coefficient", [52.0, 0.000013], ["52.000000", "0.000013"]),
        ("coefficient", [5e6, 1.3e-5], ["5.0000e+06", "1.3000e-05"]),
        ("loss", [2.5e-20, 1e-21], ["2.5000e-20", "1.0000e-21"]),
        ("chosen", [12.0, np.nan, 0.0], ["12", "", "0"]),
        ("se", [np.nan, np.nan], ["", ""]),
        ("loss", [np.inf, 1.5], ["inf", "1.5000"]),
    ],
)
def test_a_column_lines_up_and_hides_no_number(name, numbers, printed):
    _, *lines = readable(pd.DataFrame({name: numbers})).splitlines()
    assert [line[1:].strip() for line in lines] == printed
    assert len({len(line) for line in lines if line[1:]}) <= 1
