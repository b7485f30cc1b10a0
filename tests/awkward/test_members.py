"""Folds, threads and rounds that commonly go wrong in an ensemble."""

import threading

import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier
from sklearn.svm import SVC

import combinator as cb
from tests.samples import classify, regress, values

X, Y = values()
ROW = np.arange(len(Y))
PLACES = {
    "alone": lambda stack: stack,
    "in a bag": lambda stack: cb.Bag(stack, 2),
    "in a stack": lambda stack: cb.Stack([stack], cv=2),
    "in a boost": lambda stack: cb.Boost(stack, rounds=2),
    "as a combiner": lambda stack: cb.Stack(["linear"], stack, cv=2),
}


@pytest.mark.parametrize("weight", [None, 1.0 + ROW, 1.0 * (ROW < 190)])
@pytest.mark.parametrize("place", PLACES)
def test_index_pairs_may_name_the_last_row_and_none_beyond(place, weight):
    def fit(shift):
        stack = cb.Stack(["linear"], cv=[(ROW[:100], ROW[100:] + shift)])
        return regress(PLACES[place](stack), X, Y, sample_weight=weight)

    assert np.isfinite(fit(0).predict(X)).all()
    with pytest.raises(cb.SpecError, match="names row 200, but there are 200 rows"):
        fit(1)


def test_evaluate_refuses_index_pairs_beyond_the_table():
    pairs = [(ROW[:100], ROW[100:] + 1)]
    with pytest.raises(cb.SpecError, match="names row 200"):
        cb.evaluate(cb.Regressor("linear"), X, Y, cv=pairs, sample_weight=1.0 + ROW)


def test_a_position_that_would_wrap_around_is_refused():
    with pytest.raises(cb.SpecError, match="row positions"):
        cb.Stack(["linear"], cv=[([0], np.array([2**64 - 1], np.uint64))])


def test_a_bag_of_xgboost_on_two_jobs_is_two_fits_of_one_thread_each(monkeypatch):
    train, together, fits = xgboost.train, threading.Barrier(2, timeout=60), []

    def counted(parameters, *arguments, **options):
        together.wait()
        fits.append((threading.get_ident(), parameters["nthread"]))
        return train(parameters, *arguments, **options)

    monkeypatch.setattr(xgboost, "train", counted)
    regress(cb.Bag(xgboost.XGBRegressor(n_estimators=2), 8), X, Y, n_jobs=2)
    assert [threads for _, threads in fits] == [1] * 8
    assert len(set(fits)) == 2


@pytest.mark.parametrize("member", [SVC(), xgboost.XGBClassifier(n_estimators=5), "stump"])
def test_a_perfect_round_ends_adaboost(member):
    labels = Y > 0
    apart = X + 20 * labels[:, None]
    model = classify(cb.Boost(member, "adaboost", rounds=10), apart, labels)
    assert model.model_.rounds == 1
    assert_array_equal(model.predict(apart), labels)


def test_a_useless_round_ends_adaboost():
    model = classify(cb.Boost(DummyClassifier(), "adaboost", rounds=10), X, ROW % 2)
    assert model.model_.rounds == 0
    assert_allclose(model.predict_proba(X), 0.5)


def test_an_outer_fold_of_one_class_costs_every_rival_alike():
    labels = (ROW >= 60) & (Y > 0)
    model = cb.Classifier(cb.Stack({"only": "linear"}, cv=2), random_state=0)
    table = cb.evaluate(model, X, labels, cv=cb.folds("time", count=3))
    assert table["rows"].to_dict() == dict.fromkeys(["ensemble", "only", "(mean)", "(best)"], 150)
    assert_allclose(table["difference"], 0, atol=1e-9)


@pytest.mark.parametrize("cv", [3, "time"])
@pytest.mark.parametrize("unit", [1e-95, 1e95])
def test_standard_errors_follow_the_targets_units(cv, unit):
    model = cb.Regressor(cb.Stack(["linear", "constant"], "mean"), random_state=0)
    plain, scaled = (cb.evaluate(model, X, factor * Y, cv=cv) for factor in (1, unit))
    assert_allclose(scaled["se"] / unit, plain["se"], rtol=1e-5)


def with_a_wild_forecast(cell):
    good = Y[:, None] + 0.3 * np.random.default_rng(1).normal(size=(len(Y), 2))
    return good, np.column_stack([good, np.where(ROW == 3, cell, 0.0)])


@pytest.mark.parametrize("cell", [1e15, -1e99])
@pytest.mark.parametrize(
    ("combiner", "loss"),
    [("simplex", None), ("simplex", "absolute"), ("nnls", None), ("ols", None)],
)
def test_one_wild_forecast_leaves_the_others_their_weights(combiner, loss, cell):
    good, every = with_a_wild_forecast(cell)
    expected = cb.combine(good, Y, combiner, loss=loss).weights | {"x2": 0}
    assert cb.combine(every, Y, combiner, loss=loss).weights == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("combiner", ["simplex", "online"])
def test_a_forecast_whose_error_cannot_be_squared_is_named(combiner):
    with pytest.raises(cb.DataError, match=r"members\.x2: its prediction for row 3"):
        cb.combine(with_a_wild_forecast(1e200)[1], Y, combiner)
