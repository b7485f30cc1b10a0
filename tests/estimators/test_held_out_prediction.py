"""`held_out_prediction_`: the ensemble's own predictions for its training rows."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

import combinator as cb

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2))
Y = X[:, 0] + RNG.normal(size=60)


def test_a_lone_member_gives_the_predictions_of_its_folds():
    model = cb.Regressor(cb.Stack([LinearRegression()], cv=KFold(3))).fit(X, Y)
    wanted = cross_val_predict(LinearRegression(), X, Y, cv=KFold(3))
    np.testing.assert_allclose(model.held_out_prediction_, wanted)


def test_classes_have_a_column_each():
    labels = np.where(Y > 0, "yes", "no")
    model = cb.Classifier(cb.Stack([LogisticRegression()], cv=KFold(3))).fit(X, labels)
    wanted = cross_val_predict(LogisticRegression(), X, labels, cv=KFold(3), method="predict_proba")
    np.testing.assert_allclose(model.held_out_prediction_, wanted, atol=1e-6)


@pytest.mark.parametrize(
    "recipe",
    [
        cb.Stack(["linear", "constant"]),
        cb.Bag("linear", 20),
        cb.Select(cb.Stack(["linear", "constant"]), 0),
    ],
)
def test_it_has_the_loss_of_the_summary_and_survives_saving(recipe, tmp_path):
    weight = np.arange(60) % 3
    model = cb.Regressor(recipe, random_state=0).fit(X, Y, sample_weight=weight)
    found, kept = model.held_out_prediction_, weight > 0
    np.testing.assert_array_equal(np.isnan(found), ~kept)
    loss = np.sqrt(np.average((Y - found)[kept] ** 2, weights=weight[kept]))
    assert loss == pytest.approx(model.summary().loc["ensemble", "loss"])
    cb.save(model, tmp_path / "model.cb")
    np.testing.assert_array_equal(cb.load(tmp_path / "model.cb").held_out_prediction_, found)


def test_a_fit_that_held_nothing_out_lacks_it():
    assert not hasattr(cb.Regressor("linear").fit(X, Y), "held_out_prediction_")


def test_no_later_target_moves_what_a_bag_in_time_held_out():
    bag = cb.Regressor(cb.Bag("linear", 5), random_state=0)
    before, after = (
        bag.fit(X, y, time=np.arange(60)).held_out_prediction_
        for y in (Y, Y + (np.arange(60) >= 40))
    )
    assert np.isnan(before[:10]).all()
    np.testing.assert_allclose(after[10:50], before[10:50])
