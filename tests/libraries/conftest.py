"""Small tables for comparing a member with its library used alone."""

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """The libraries' own wrappers take every core, and then crawl on a busy machine."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def numbers():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    return X, 2 * X[:, 0] + np.sin(3 * X[:, 1]) + 5 + rng.normal(scale=0.3, size=300)


@pytest.fixture
def weights():
    weight = np.random.default_rng(1).uniform(0.2, 3, size=300)
    return weight / weight.mean()


@pytest.fixture
def mixed(numbers):
    """A frame with a category, missing cells, and names that the libraries refuse."""
    X, y = numbers
    town = np.random.default_rng(2).choice(list("abcdef"), size=300)
    frame = pd.DataFrame({"size [m]": X[:, 0], "age <9": X[:, 1], "town": pd.Categorical(town)})
    frame.loc[::7, "age <9"] = np.nan
    return frame, y + 3 * np.isin(town, ["b", "e"])
