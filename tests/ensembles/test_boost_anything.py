"""Any learner can be boosted, and each setting of a boost equals a plain loop."""

from itertools import islice

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, QuantileRegressor
from sklearn.metrics import log_loss, mean_pinball_loss
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import combinator as cb
from combinator.engine.registry.plugins import installed
from tests.samples import Spy, classes, classify, numbered, regress, table_learners, tree, values

SETTINGS = {
    **{
        name: {"learner": "stump"}
        for name in (
            "blank_wild",
            "calendar",
            "digest",
            "encode",
            "nearest",
            "paired",
            "ratios",
            "recall",
            "scored",
        )
    },
    "bag": {"learner": "stump", "size": 3},
    "boost": {"learner": "stump", "rounds": 3},
    "by_task": {"regression": "stump", "classification": "stump"},
    "catboost": {"n_estimators": 3, "depth": 2, "learning_rate": 0.5},
    "lightgbm": {"n_estimators": 3, "min_child_samples": 5},
    "quantile": {"level": 0.8},
    "select": {"learner": "stump", "columns": [0, 1]},
    "stack": {"members": ["stump", "linear"], "cv": 2},
    "taught": {"learner": "stump", "teacher": "linear", "copies": 1},
    "transform": {"learner": "stump", "target": "auto"},
    "tree": {"max_depth": 2},
    "xgboost": {"n_estimators": 3, "max_depth": 2},
}
# These two fit no function of the columns to a round's target, and have tests of their own.
FIXED = ("column", "constant")
LEARNERS = [name for name in table_learners() if name not in FIXED]
LEARNERS.remove("tabicl")  # it needs PyTorch and a checkpoint
LOSSES = {name: cb.loss(name, **SETTINGS.get(name, {})) for name in installed().names(cb.Loss)}


def uses():
    """Each booster with each loss that it serves, for values or for two and three classes."""
    for booster in installed().names(cb.Booster):
        traits = cb.booster(booster).traits
        for name, loss in LOSSES.items():
            lacks_curvature = traits.needs_curvature and loss.form == "pinball"
            if traits.loss in (None, name) and not lacks_curvature:
                of_classes = (2, 3) if "classification" in loss.tasks else ()
                for n_classes in (0,) if "regression" in loss.tasks else of_classes:
                    yield booster, name, n_classes


def posed_task(booster):
    return "classification" if cb.booster(booster).traits.classifies else "regression"


def bundled(name):
    return cb.learner(name, **SETTINGS.get(name, {}))


def first_and_last_loss(learner, booster, loss, n_classes, **settings):
    """The training loss at the start and at the end, worked out from the predictions."""
    loss = LOSSES[loss]
    boost = cb.Boost(learner, booster, loss, rounds=4, learning_rate=0.5, **settings)
    if n_classes:
        X, y = classes(120, n_classes)
        model = classify(boost, X, y)
        predictions = model.predict_proba(X)
    else:
        X, y = values(120)
        y = np.exp(y / 2)  # positive, for the Poisson loss
        model = regress(boost, X, y)
        predictions = model.predict(X)
    scores = loss.link(predictions)
    start = np.broadcast_to(model.model_.paths[0].start, scores.shape)
    loss = model.model_.loss  # as it was settled for the data
    return loss.score_errors(y, start).mean(), loss.score_errors(y, scores).mean()


@pytest.mark.parametrize(
    ("name", "booster", "loss", "n_classes"),
    [
        (name, *use)
        for name in LEARNERS
        for use in uses()
        if posed_task(use[0]) in bundled(name).traits.tasks
        and (name, posed_task(use[0]), use[2]) != ("linear_bma", "classification", 3)
    ],
)
def test_every_bundled_learner_lowers_the_training_loss(name, booster, loss, n_classes):
    first, last = first_and_last_loss(bundled(name), booster, loss, n_classes)
    assert last < 0.97 * first


@pytest.mark.parametrize(("booster", "loss", "n_classes"), list(uses()))
def test_a_learner_without_weights_lowers_the_training_loss(booster, loss, n_classes):
    is_classifier = posed_task(booster) == "classification"
    learner = KNeighborsClassifier(15) if is_classifier else KNeighborsRegressor(15)
    first, last = first_and_last_loss(learner, booster, loss, n_classes)
    assert last < 0.9 * first


@pytest.mark.parametrize(("booster", "loss", "n_classes"), list(uses()))
def test_subsampled_rounds_lower_the_training_loss(booster, loss, n_classes):
    first, last = first_and_last_loss(tree(max_depth=2), booster, loss, n_classes, subsample=0.6)
    assert last < 0.9 * first


@pytest.mark.parametrize("booster", ["gradient", "newton"])
def test_a_boosted_constant_goes_from_zero_to_the_best_constant(booster):
    boost = cb.Boost("constant", booster, rounds=10, learning_rate=1.0, start="zero")
    X, y = values()
    assert_allclose(regress(boost, X, y + 3).predict(X), y.mean() + 3)
    assert_allclose(classify(boost, X, y > 1).predict_proba(X)[:, 1], np.mean(y > 1), rtol=1e-6)


def test_adaboost_takes_one_step_with_a_constant_and_ends():
    X, y = values()
    model = classify(cb.Boost("constant", "adaboost", learning_rate=1.0), X, y > 1)
    assert model.model_.rounds == 1
    assert_allclose(model.predict_proba(X)[:, 1], np.mean(y > 1))


@pytest.mark.parametrize("booster", ["gradient", "newton"])
def test_a_boosted_column_is_scaled_to_its_least_squares_slope(booster):
    X, y = values()
    X[:, 0] *= 3
    boost = cb.Boost(cb.learner("column", source=0), booster, learning_rate=0.5, start="zero")
    line = LinearRegression(fit_intercept=False).fit(X[:, :1], y)
    assert_allclose(regress(boost, X, y).predict(X), line.predict(X[:, :1]))


def test_adaboost_weighs_a_column_of_labels_by_its_odds_of_being_right():
    X, y = classes()
    guess = (X[:, :1] > 0).astype(float)
    boost = cb.Boost(cb.learner("column", source=0), "adaboost", learning_rate=1.0)
    confidence = classify(boost, guess, y).predict_proba(guess).max(axis=1)
    assert_allclose(confidence, np.mean(guess[:, 0] == y))


def rows_of(data):
    return data.x.values[:, 0].astype(int)


def test_a_learner_without_weights_sees_rows_in_proportion_to_their_weight():
    spy, (X, y) = Spy(), numbered(200)
    regress(cb.Boost(spy, rounds=30), X, y, sample_weight=np.repeat([1.0, 3.0], 100))
    drawn = np.concatenate([rows_of(data) for data in spy.fits])
    assert np.mean(drawn >= 100) == pytest.approx(0.75, abs=0.02)


def test_each_round_draws_its_share_of_the_rows_afresh():
    spy = Spy()
    regress(cb.Boost(spy, rounds=20, subsample=0.5), *numbered(120))
    draws = [rows_of(data) for data in spy.fits]
    assert {(len(rows), len(set(rows))) for rows in draws} == {(60, 60)}
    assert len({frozenset(rows) for rows in draws}) == 20


def test_a_subsample_takes_whole_groups():
    spy, groups = Spy(), np.arange(120) % 20
    regress(cb.Boost(spy, rounds=5, subsample=0.25), *numbered(120), groups=groups)
    sizes = [np.bincount(groups[rows_of(data)], minlength=20) for data in spy.fits]
    assert_array_equal(np.sort(sizes), [[0] * 15 + [6] * 5] * 5)


def test_a_subsampled_tree_holds_the_means_of_the_drawn_rows():
    X, y = np.arange(40.0)[:, None], values(40)[1]
    boost = cb.Boost("tree", rounds=1, learning_rate=1.0, subsample=0.5)
    assert np.isclose(regress(boost, X, y).predict(X), y).sum() == 20


def refit_residuals(X, y, X_new, start, rate=0.3):
    """Predictions for the new rows at the start and after each round of stumps, without end."""
    fitted, predicted = start(X), start(X_new)
    while True:
        yield predicted
        stump = DecisionTreeRegressor(max_depth=1, min_samples_leaf=5).fit(X, y - fitted)
        fitted, predicted = (
            fitted + rate * stump.predict(X),
            predicted + rate * stump.predict(X_new),
        )


def from_the_mean(X, y, X_new, rounds):
    stages = refit_residuals(X, y, X_new, lambda rows: np.full(len(rows), y.mean()))
    return np.array(list(islice(stages, rounds + 1)))


def stumps(**settings):
    return cb.Boost(cb.learner("stump", min_leaf=5), learning_rate=0.3, **settings)


def test_every_stage_after_a_linear_start_equals_a_plain_loop():
    X, y = values()
    model = regress(stumps(rounds=12, start=cb.learner("linear", penalty=0)), X, y)
    stages = list(islice(refit_residuals(X, y, X, LinearRegression().fit(X, y).predict), 1, 13))
    assert_allclose(list(model.staged_predict(X)), stages)
    assert_allclose(model.predict(X), stages[-1])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("booster", ["gradient", "newton"])
def test_trees_correct_a_logistic_start(booster, n_classes):
    X, y = classes(n_classes=n_classes)
    line = classify(cb.learner("linear", penalty=1.0), X, y).predict_proba(X)
    boost = stumps(booster=booster, rounds=20, start=cb.learner("linear", penalty=1.0))
    unmoved = classify(attrs.evolve(boost, learning_rate=1e-12), X, y)
    assert_allclose(unmoved.predict_proba(X), line, atol=1e-8)
    assert log_loss(y, classify(boost, X, y).predict_proba(X)) < 0.9 * log_loss(y, line)


@pytest.mark.parametrize("booster", ["gradient", "newton", "adaboost"])
def test_a_stage_is_the_boost_with_that_many_rounds(booster):
    X, y = classes(n_classes=3)
    models = [classify(stumps(booster=booster, rounds=r, subsample=0.7), X, y) for r in range(1, 6)]
    assert_allclose(list(models[-1].staged_predict_proba(X)), [m.predict_proba(X) for m in models])
    assert_array_equal(list(models[-1].staged_predict(X)), [m.predict(X) for m in models])


def fitted_and_watched(**structure):
    """The rows that the first round of early stopping fits, and those it is judged on."""
    spy = Spy()
    regress(cb.Boost(spy, rounds=5, patience=2), *numbered(120), **structure)
    fitted = rows_of(spy.fits[0])
    asked = np.concatenate([rows for data, rows in spy.asked if data is spy.fits[0]])
    return fitted, np.setdiff1d(asked, fitted)


def test_patience_watches_whole_groups():
    groups = np.arange(120) % 20
    fitted, watched = fitted_and_watched(groups=groups)
    assert (len(fitted), len(watched)) == (96, 24)
    assert not set(groups[fitted]) & set(groups[watched])


def test_patience_watches_the_latest_periods():
    time = np.random.default_rng(0).permutation(120) % 20
    fitted, watched = fitted_and_watched(time=time)
    assert_array_equal(fitted, np.flatnonzero(time < 16))
    assert_array_equal(watched, np.flatnonzero(time >= 16))


def until_patience_ends(errors, patience):
    last = next(r for r in range(len(errors)) if r - np.argmin(errors[: r + 1]) == patience)
    return errors[: last + 1]


def coarse_values():
    """Columns with few values, so that every fold has them all and cuts between the same ones."""
    X, y = values(240, noise=1.0)
    return np.clip(np.round(2 * X), -3, 3), y


def test_patience_stops_as_a_plain_loop_does_and_refits_on_all_rows():
    X, y = coarse_values()
    model = regress(stumps(rounds=500, patience=4), X, y, time=np.arange(240))
    stages = from_the_mean(X[:192], y[:192], X[192:], 60)
    errors = until_patience_ends(np.mean((stages - y[192:]) ** 2, axis=1), 4)
    assert_allclose(model.model_.held_out_errors, errors)
    assert model.model_.rounds == errors.argmin() > 0
    assert_allclose(model.predict(X), from_the_mean(X, y, X, errors.argmin())[-1])


def test_an_auto_stack_picks_one_round_count_over_all_folds():
    spy, (X, y) = Spy(), coarse_values()
    numbers = np.column_stack([np.arange(240), X])
    boost = cb.Select(stumps(rounds=500, patience=4), [1, 2, 3])
    model = regress(cb.Stack({"boost": boost, "spy": spy}), numbers, y)
    trains = [rows_of(data) for data in spy.fits if len(data) < 240]
    by_fold = np.array([from_the_mean(X[rows], y[rows], X, 60) for rows in trains])
    is_held = np.array([~np.isin(np.arange(240), rows) for rows in trains])
    assert (is_held.sum(axis=0) == 1).all()
    held_out = (by_fold * is_held[:, None]).sum(axis=0)
    best = until_patience_ends(np.mean((held_out - y) ** 2, axis=1), 4).argmin()
    own_best = (np.square(by_fold - y) * is_held[:, None]).sum(axis=2).argmin(axis=1)
    assert len(set(own_best)) > 1
    assert_allclose(model.held_out_["boost"], held_out[best])
    assert_allclose(model.predict_members(numbers)["boost"], by_fold[:, best].mean(axis=0))


def test_under_given_folds_no_row_helps_to_pick_its_own_round_count():
    X, y = coarse_values()
    stack, first_fold = cb.Stack([stumps(patience=4)], cv=KFold(4)), np.arange(240) < 60
    before, after = (regress(stack, X, t).held_out_ for t in (y, np.where(first_fold, -y, y)))
    assert_allclose(after[first_fold], before[first_fold])


@pytest.mark.parametrize("weighted", [False, True])
def test_the_summary_of_mixed_candidates_equals_a_plain_loop(weighted):
    X, y = values()
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y)) if weighted else None
    peers = {"line": LinearRegression(), "step": DecisionTreeRegressor(max_depth=1)}
    chosen, removed = dict.fromkeys(peers, 0), dict.fromkeys(peers, 0.0)
    residuals = y - np.average(y, weights=weight)
    for _ in range(25):
        left = {
            name: residuals - 0.3 * peer.fit(X, residuals, sample_weight=weight).predict(X)
            for name, peer in peers.items()
        }
        gains = {name: np.average(residuals**2 - left[name] ** 2, weights=weight) for name in peers}
        best = max(gains, key=gains.get)
        chosen[best] += 1
        removed[best] += gains[best]
        residuals = left[best]
    candidates = {"line": cb.learner("linear", penalty=0), "step": "stump"}
    model = regress(cb.Boost(candidates, rounds=25, learning_rate=0.3), X, y, sample_weight=weight)
    assert min(chosen.values()) > 1
    assert model.summary()["chosen"].to_dict() == chosen
    assert model.summary()["loss_removed"].to_dict() == pytest.approx(removed)
    assert_allclose(model.predict(X), y - residuals)


def counted(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, rng.poisson(np.exp(X[:, 0])).astype(float)


def test_a_poisson_start_that_goes_negative_leaves_no_row_near_zero():
    X, y = counted(200, 0)
    model = regress(cb.Boost("stump", loss="poisson", start="linear"), X, y)
    assert model.predict(counted(2000, 1)[0]).min() > 0.01


def test_a_positive_poisson_start_is_kept_as_it_is():
    X, y = counted(200, 0)
    X[:, 1] = np.exp(2 * X[:, 0])
    start = cb.learner("column", source=1)
    boost = cb.Boost("stump", loss="poisson", start=start, rounds=1, learning_rate=1e-12)
    assert_allclose(regress(boost, X, y).predict(X), X[:, 1])


@pytest.mark.parametrize("learner", ["componentwise", cb.learner("linear", penalty=0)])
def test_tied_targets_do_not_stall_a_quantile_boost(learner):
    X, y = counted(500, 0)
    model = regress(cb.Boost(learner, loss=cb.loss("quantile", level=0.25), rounds=300), X, y)
    exact = QuantileRegressor(quantile=0.25, alpha=0).fit(X, y)
    ours, least = (mean_pinball_loss(y, m.predict(X), alpha=0.25) for m in (model, exact))
    assert ours < 1.01 * least < mean_pinball_loss(y, 0 * y, alpha=0.25)


def test_coefficients_that_only_correct_a_start_are_named_so():
    model = regress(cb.Boost("componentwise", start="linear", rounds=5), *values(100))
    assert "coefficient_beyond_start" in model.summary()
