"""The plots of `shap` take an explanation of any kind of column."""

import datetime

import numpy as np
import pandas as pd
import pytest
import shap
from matplotlib import pyplot

import combinator as cb

ROWS = 40


@pytest.fixture(scope="module")
def explained():
    rng = np.random.default_rng(0)
    days = pd.Series(pd.date_range("2023-07-02 12:00", periods=ROWS, freq="9D"))
    X = pd.DataFrame(
        {
            "day": days,
            "zoned": days.dt.tz_localize("Europe/Berlin"),
            "date": days.dt.date,
            "wait": pd.to_timedelta(rng.integers(0, 90, ROWS), "h"),
            "rooms": pd.array(rng.integers(1, 5, ROWS), "Int64"),
            "flag": pd.array(rng.random(ROWS) < 0.5, "boolean"),
            "town": rng.choice(["Bude", "Ely"], ROWS),
            "grade": pd.Categorical(rng.integers(1, 4, ROWS)),
            "area": rng.normal(size=ROWS),
        }
    )
    y = X["area"] + X["rooms"].astype(float) + X["town"].eq("Ely")
    X = X.mask(np.eye(ROWS, X.shape[1], -1, bool))
    yield cb.explain(cb.Regressor("tree").fit(X, y), X).to_shap()
    pyplot.close("all")


def test_cells_become_numbers_or_text(explained):
    assert explained[0, "day"].data == 2023.5
    assert explained.display_data[0, 2] == datetime.date(2023, 7, 2)
    assert np.isnan(explained[5, "rooms"].data)
    assert set(explained[:, "town"].data) == {"Bude", "Ely", "missing"}


def test_every_column_can_be_scattered(explained):
    for name in explained.feature_names:
        axes = shap.plots.scatter(explained[:, name], color=explained, hist=False, show=False)
        assert sum(len(dots.get_offsets()) for dots in axes.collections) == ROWS
        pyplot.close("all")


def test_a_row_with_a_gap_is_labelled_with_its_own_cells(explained):
    shap.plots.beeswarm(explained, show=False)
    pyplot.figure()
    axes = shap.plots.waterfall(explained[7], show=False)
    labels = " ".join(label.get_text() for label in axes.figure.axes[0].get_yticklabels())
    assert "missing = town" in labels
    assert "2023-09-03 = date" in labels
