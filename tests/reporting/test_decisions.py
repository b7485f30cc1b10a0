"""What the report says of classes and of intervals."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn import metrics

import combinator as cb
from tests.reporting.test_page import Page, no_matplotlib  # noqa: F401

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 1))
RARE = np.where(X[:, 0] + 2 * RNG.normal(size=400) > 3.3, "<b>$yes$", "0")
WEIGHT = RNG.uniform(0.5, 2, 400)
STACK = cb.Stack([cb.learner("linear", penalty=1.0)], cv=3)


def test_the_curves_are_scikit_learns():
    scored = RARE != "0", 1 / (1 + np.exp(2 - X[:, 0]))
    model = cb.combine({"one": scored[1]}, RARE, "mean", "classification", WEIGHT)
    drawn = cb.plots.roc(model, Figure().add_subplot()).lines[0].get_data()
    wanted = metrics.roc_curve(*scored, sample_weight=WEIGHT, drop_intermediate=False)
    assert_allclose(drawn, wanted[:2])
    drawn = cb.plots.precision_recall(model, Figure().add_subplot()).lines[0].get_xydata()
    precision, recall, _ = metrics.precision_recall_curve(*scored, sample_weight=WEIGHT)
    assert_allclose(drawn[:0:-1].T, [recall[:-1], precision[:-1]])


@pytest.mark.usefixtures("no_matplotlib")
def test_a_rare_class_gets_no_boast_and_a_table_at_the_models_costs():
    model = cb.Classifier(STACK, random_state=0).fit(X, RARE)
    stated, page = model.held_out_prediction_[:, 1], Page(cb.report(model))
    assert "accuracy" not in page.text
    folds = [model.model_.held_out.fits == fold for fold in range(3)]
    areas = [metrics.roc_auc_score(RARE[rows], stated[rows]) for rows in folds]
    assert f'Held-out AUC {np.average(areas, weights=np.sum(folds, 1)):.3f} of "<b>' in page.text

    page = Page(cb.report(model.set_params(costs={"<b>$yes$": 9})))
    wanted = metrics.confusion_matrix(RARE != "0", stated > 0.1)
    assert [page.row(name)[1:3] for name in model.classes_] == wanted.astype(str).tolist()
    assert f"cost per row {(wanted[0, 1] + 9 * wanted[1, 0]) / 400:.3g}" in page.text


def test_coverage_is_that_of_the_models_intervals_around_its_held_out_predictions():
    y = X[:, 0] + np.random.default_rng(1).uniform(-1, 1, 400)
    model = cb.Regressor(STACK, random_state=0).fit(X, y)
    down, up = model.predict_interval(X[:1])[0] - model.predict(X[:1])
    errors = y - model.held_out_prediction_
    is_inside = (down <= errors) & (errors <= up)
    wanted = is_inside[model.held_out_prediction_.argsort()].reshape(5, -1).mean(axis=1)
    bars = cb.plots.coverage(model, Figure().add_subplot()).patches
    assert_allclose([bar.get_width() for bar in bars], wanted)


def test_coverage_of_sets_is_shown_for_each_class():
    y = X[:, 0] + np.random.default_rng(1).normal(size=400) > 1.8
    model = cb.Classifier(STACK, random_state=0).fit(X, y)
    common, rare = cb.plots.coverage(model, Figure().add_subplot()).patches
    assert common.get_width() >= 0.9
    assert_allclose(rare.get_width(), np.ceil(0.9 * (y.sum() + 1)) / y.sum())


def test_coverage_with_an_exposure_is_that_of_the_amounts():
    exposure = np.random.default_rng(1).lognormal(3, 1.5, 400)
    table, y = np.column_stack([X, exposure]), np.random.default_rng(2).poisson(exposure)
    model = cb.Regressor(STACK, random_state=0, roles={"exposure": X.shape[1]}).fit(table, y)
    shares = [bar.get_width() for bar in cb.plots.coverage(model, Figure().add_subplot()).patches]
    assert_allclose(np.mean(shares), 0.9, atol=0.01)


def test_coverage_follows_each_rows_own_width():
    y = X[:, 0] + np.exp(X[:, 0]) * np.random.default_rng(1).normal(0, 0.2, 400)
    model = cb.Regressor(STACK, random_state=0).fit(X, y)
    assert np.ptp(np.diff(model.predict_interval(X))) > 0.5
    shares = [bar.get_width() for bar in cb.plots.coverage(model, Figure().add_subplot()).patches]
    assert min(shares) > 0.75  # one width for all would hold about 0.6 of the highest fifth
    assert_allclose(np.mean(shares), 0.9, atol=0.02)


@pytest.mark.parametrize("rare_is_first", [False, True])
def test_cost_and_lift_are_those_of_flagging_the_rows(rare_is_first):
    is_rare, stated = RARE != "0", 1 / (1 + np.exp(2 - X[:, 0]))
    y, rare = is_rare != rare_is_first, not rare_is_first
    forecast = {"one": 1 - stated if rare_is_first else stated}
    model = cb.combine(forecast, y, "mean", "classification", WEIGHT).estimator
    model.set_params(costs={rare: 9})
    line, mark = cb.plots.cost_by_threshold(model, Figure().add_subplot()).lines
    flags = stated > line.get_xdata()[:, None]
    costs = np.where(is_rare, 9 * ~flags, flags)
    assert_allclose(line.get_ydata(), np.average(costs, axis=1, weights=WEIGHT))
    assert_allclose(mark.get_xdata(), 0.1)

    shares, lifts = cb.plots.lift(model, Figure().add_subplot()).lines[0].get_data()
    order = np.argsort(-stated)
    flagged, found = (np.cumsum(own[order]) / own.sum() for own in (WEIGHT, WEIGHT * is_rare))
    assert_allclose(lifts, np.interp(shares, flagged, found) / shares)
