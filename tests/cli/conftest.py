import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from combinator.tools.cli.commands import main

SPEC = """task = "{}"

[ensemble]
kind = "stack"
cv = 3
members = {{ line = {{ kind = "linear", penalty = 0.1 }}, mean = {{ kind = "constant" }} }}
"""


@pytest.fixture
def homes(tmp_path, monkeypatch):
    """A table, in a working folder that holds it as homes.csv, with a spec for each task."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "town": rng.choice(["Zürich", "São Paulo", "Bude"], 40),
            "zone": rng.choice(["007", "07", "7"], 40),
            "sold": pd.date_range("2024-01-05", periods=40, freq="9D"),
            "area": rng.uniform(40, 1800, 40).round(2),
        }
    )
    table["price"] = (30 * table["area"] + 9000 * table["zone"].eq("007")).round(1)
    table["price"] += rng.integers(-500, 500, 40)
    table.loc[3, "area"] = table.loc[7, "town"] = np.nan
    monkeypatch.chdir(tmp_path)
    table.to_csv("homes.csv", index=False)
    (tmp_path / "values.toml").write_text(SPEC.format("regression"))
    (tmp_path / "classes.toml").write_text(SPEC.format("classification"))
    return table


@pytest.fixture
def run(homes):
    """Run a command. An exception that would have been a traceback fails the test."""

    def run(command, status=0, stdin=None):
        result = CliRunner().invoke(main, command, stdin, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return run
