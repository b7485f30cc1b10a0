"""The page leads with the rows that it is given, and never takes the fit's own for new."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import combinator as cb
from combinator.tools.reporting import wording
from tests.reporting.test_page import Page, no_matplotlib  # noqa: F401

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=400), "day": pd.date_range("2020-01-01", periods=400)})
Y = X["a"] + RNG.normal(size=400)
STACK = cb.Stack({"line": cb.learner("linear", penalty=1.0), "flat": "constant"}, "mean", cv=3)
OLD, NEW = slice(0, 250), slice(250, None)


@pytest.fixture(scope="module")
def model():
    return cb.Regressor(STACK, roles={"time": "day"}).fit(X[OLD], Y[OLD])


def test_the_figures_and_plots_are_of_the_given_rows(model):
    y = Y[NEW] + 1  # the fit's own coverage would not show this shift
    page, predicted = Page(cb.report(model, X=X[NEW], y=y)), model.predict(X[NEW])
    low, high = model.predict_interval(X[NEW]).T
    is_inside = ((low <= y) & (y <= high)).to_numpy()
    rmse = wording.number(np.sqrt(metrics.mean_squared_error(y, predicted)))
    assert page.text.index(f"RMSE on the given rows {rmse}") < page.text.index("Held-out RMSE")
    assert f"Coverage on the given rows {is_inside.mean():.1%}" in page.text
    fifths = is_inside[predicted.argsort()].reshape(5, -1).mean(axis=1)
    drawn = page.plots["Coverage by fifth of the prediction: given rows"]
    assert [text for text in drawn if text.endswith("%")] == [f"{own:.0%}" for own in fifths]
    assert any(text.startswith("2020-11") for text in page.plots["Errors over time: given rows"])
    assert "The folds went forward in time" in page.text


@pytest.mark.usefixtures("no_matplotlib")
@pytest.mark.parametrize(
    ("rows", "keeps_labels", "seen"),
    [
        (np.arange(400), False, 250),
        (np.arange(200, 300), True, 50),
        (np.arange(250)[::-1], False, 250),
    ],
)
def test_rows_of_the_fit_are_not_scored(model, rows, keeps_labels, seen):
    table = X.iloc[rows] if keeps_labels else X.iloc[rows].reset_index(drop=True)
    text = Page(cb.report(model, X=table, y=Y.to_numpy()[rows])).text
    assert f"{seen} of the {len(rows)} given rows repeat the targets of the fit" in text
    assert "RMSE on the given rows" not in text


@pytest.mark.usefixtures("no_matplotlib")
@pytest.mark.parametrize("y", [np.arange(200) % 2, np.arange(200) // 100])
def test_new_rows_whose_classes_follow_the_same_pattern_are_scored(y):
    x = X[["a"]].to_numpy()
    text = Page(cb.report(cb.Classifier(STACK).fit(x[:200], y), X=x[200:], y=y)).text
    assert "AUC on the given rows" in text
    assert "cannot tell whether it was fitted on these rows" in text


@pytest.mark.usefixtures("no_matplotlib")
def test_each_of_several_targets_is_scored_where_it_is_known():
    x, y = X[["a"]], pd.DataFrame({"<b>one": Y, "two": (3 * Y).where(X.index % 3 > 0)})
    model = cb.Regressor(STACK, random_state=0).fit(x[OLD], y[OLD])
    text = Page(cb.report(model, X=x[NEW], y=y[NEW])).text
    assert "How it does on the given rows: <b>one" in text
    for rmse in ((y[NEW] - model.predict(x[NEW])) ** 2).mean() ** 0.5:
        assert f"RMSE on the given rows {wording.number(rmse)}" in text


@pytest.mark.usefixtures("no_matplotlib")
@pytest.mark.filterwarnings("ignore:There are no standard errors")
def test_a_forecaster_is_scored_on_later_rows():
    x = X[["day"]]
    model = cb.Forecaster("linear", horizon=1, roles={"time": "day"}).fit(x[:60], Y[:60])
    text = Page(cb.report(model, X=x[60:61], y=Y[60:61])).text
    assert f"MASE on the given rows {wording.number(-model.score(x[60:61], Y[60:61]))}" in text
    with pytest.raises(cb.DataError, match="Give later periods"):
        cb.report(model, X=x[:60], y=Y[:60])
