import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table():
    """Numbers with gaps, and text, under an index that is not the rows' positions."""
    rng = np.random.default_rng(0)
    columns = {"a": rng.normal(size=90), "b": rng.normal(size=90)}
    columns["b"][::9] = np.nan
    columns["town"] = rng.choice(["x", "y", "z"], 90)
    return pd.DataFrame(columns, index=rng.permutation(90))


@pytest.fixture
def values(table):
    noise = np.random.default_rng(1).normal(scale=0.5, size=len(table))
    return 2 * table["a"] + 3 * (table["town"] == "y") * (table["a"] > 0) + noise


@pytest.fixture
def labels(values):
    return pd.qcut(values, 3, labels=["low", "mid", "high"]).astype(str)
