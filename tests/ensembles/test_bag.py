import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.neighbors import KNeighborsRegressor

import combinator as cb
from tests.samples import Spy, classes, classify, numbered, regress, values


@pytest.mark.parametrize(("combiner", "rule"), [("mean", np.mean), ("median", np.median)])
def test_a_bag_aggregates_its_members(combiner, rule):
    X, y = values()
    model = regress(cb.Bag("tree", 12, combiner), X, y)
    assert_allclose(model.predict(X), rule(model.predict_members(X), axis=1))


@pytest.mark.parametrize(("combiner", "rule"), [("mean", np.nanmean), ("median", np.nanmedian)])
def test_out_of_bag_predictions_use_only_the_draws_that_left_the_row_out(combiner, rule):
    X, y = numbered()
    spy = Spy()
    model = regress(cb.Bag(spy, 30, combiner), X, y)
    by_draw = model.predict_members(X).to_numpy(copy=True)
    for number, data in enumerate(spy.fits):
        by_draw[data.origin, number] = np.nan
    assert_allclose(model.held_out_["ensemble"], rule(by_draw, axis=1))


def test_a_plain_learner_gets_its_copies_written_out():
    spy = Spy()
    regress(cb.Bag(spy, 20, fraction=0.5), *numbered())
    assert {len(data) for data in spy.fits} == {60}
    assert all(data.counts is None and data.weight is None for data in spy.fits)
    assert all(len(set(data.origin)) < 60 for data in spy.fits)


def test_a_learner_without_weights_is_drawn_by_weight():
    X, y = numbered()
    spy = Spy()
    regress(cb.Bag(spy, 100), X, y, sample_weight=np.where(X[:, 0] < 60, 3.0, 1.0))
    drawn = np.concatenate([data.origin for data in spy.fits])
    assert (drawn < 60).mean() == pytest.approx(0.75, abs=0.02)


def test_a_draw_that_lacks_a_class_keeps_the_columns_in_place():
    X, y = classes(60, 2)
    y = np.where(np.arange(60) < 2, 1, 2 * y)
    chances = classify(cb.Bag("sklearn.LogisticRegression", 20), X, y).predict_proba(X)
    assert chances[:, 1].mean() < 0.1
    assert (chances.argmax(axis=1) == y).mean() > 0.7


def test_bagging_steadies_nearest_neighbours():
    X, y = values(1200, noise=1.0)
    alone, bagged = (
        regress(learner, X[:200], y[:200]).score(X[200:], y[200:])
        for learner in (KNeighborsRegressor(1), cb.Bag(KNeighborsRegressor(1), 20))
    )
    assert bagged > alone + 0.1


def test_a_bag_in_time_is_judged_on_later_periods():
    days = np.arange(120.0)
    model = regress(
        cb.Bag("tree", 10, bootstrap="blocks"), days[:, None], days + days % 2 * 9, time=days
    )
    # A tree stays at the values that it saw, and each fold reaches 20 days beyond them.
    assert model.summary()["loss"].item() >= 10


def test_a_block_as_long_as_the_data_is_refused():
    with pytest.raises(cb.SpecError, match="block: must be below the 200 periods"):
        regress(cb.Bag("stump", bootstrap="blocks", block=200), *values())


def test_an_early_fold_with_one_class_predicts_that_class():
    X, y = np.arange(40.0)[:, None], np.r_[np.zeros(24, int), np.arange(16) % 2]
    model = cb.Classifier(cb.Bag("tree", 5), random_state=0).fit(X, y, time=np.arange(40))
    early = model.held_out_prediction_[:24, 0]
    assert np.nanmin(early) == pytest.approx(1, abs=0.01)
