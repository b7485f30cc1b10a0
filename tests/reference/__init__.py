"""Numbers from established R packages. README.md credits them and their data."""

import json
from pathlib import Path

import pandas as pd
from numpy.testing import assert_allclose

FOLDER = Path(__file__).parent


class Case:
    def __init__(self, name):
        stored = json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))
        self.settings, self.expected = stored["settings"], stored["expected"]
        self.tolerance = stored["tolerance"]
        self.features, self.target = stored["data"]["features"], stored["data"]["target"]
        self.table = pd.read_csv(FOLDER / stored["data"]["file"])

    def rows(self, split):
        return self.table[self.table["split"] == split].reset_index(drop=True)

    def check(self, **got):
        """Each value agrees with the reference of that name, within its own tolerance."""
        for key, value in got.items():
            tolerance = self.tolerance.get(key, self.tolerance["default"])
            assert_allclose(value, self.expected[key], err_msg=key, **tolerance)
