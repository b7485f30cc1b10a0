"""A wrapper says only what changes, and keeps the rest."""

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import combinator as cb
from combinator import plugin
from tests.composition.strangers import Log, Scored, Screen, Smear, Smeared, Squares, table

X, y = table()
STACK = cb.Stack({"ridge": Ridge(), "stump": "stump"}, cv=3, keep_all=True)


def fit(learner, X=X, y=y, **given):
    return cb.Regressor(learner, random_state=0).fit(X, y, **given)


def test_a_log_target_is_a_fit_on_the_log_mapped_back(reloaded):
    assert_allclose(fit(Log(Ridge())).predict(X), np.exp(fit(Ridge(), y=np.log(y)).predict(X)))
    weight = np.arange(len(y)) % 4
    plain = fit(STACK, y=np.log(y), sample_weight=weight)
    wrapped = fit(Log(STACK), sample_weight=weight)
    for model in wrapped, reloaded(wrapped):
        assert_allclose(model.predict(X), np.exp(plain.predict(X)))
        assert_allclose(model.predict_interval(X, 0.8), np.exp(plain.predict_interval(X, 0.8)))
        assert_frame_equal(model.predict_members(X), np.exp(plain.predict_members(X)))
        assert_frame_equal(model.held_out_, np.exp(plain.held_out_))
        assert_frame_equal(model.summary(), plain.summary())
        assert model.weights_ == plain.weights_


def test_a_log_target_keeps_the_shortcut_of_its_learner():
    assert plugin.ability(Log("linear"), plugin.HoldsOut)
    wrapped, plain = (
        fit(cb.Stack({"a": Log("linear")})),
        fit(cb.Stack({"a": "linear"}), y=np.log(y)),
    )
    assert_allclose(wrapped.held_out_["a"], np.exp(plain.held_out_["a"]))


def test_a_target_that_cannot_be_changed_is_refused_by_its_row():
    with pytest.raises(cb.DataError, match=r"row 5.*turns 0 into -inf"):
        fit(Log("linear"), y=np.where(np.arange(len(y)) == 5, 0, y))


def test_a_change_may_work_in_place():
    class InPlace(plugin.Wrapper):
        def target(self, y):
            return np.log(y, out=y)

        def output(self, values):
            return np.exp(values, out=values)

    found, expected = fit(InPlace(STACK)), fit(Log(STACK))
    assert_array_equal(found.predict_interval(X, 0.8), expected.predict_interval(X, 0.8))
    assert_array_equal(found.model_.held_out.y, y)


def test_an_output_that_falls_gives_no_swapped_bounds():
    class Negated(plugin.Wrapper):
        def output(self, values):
            return -values

    with pytest.raises(cb.FitError, match="must be increasing"):
        fit(Negated(STACK)).predict_interval(X, 0.8)


def test_an_infinite_new_cell_is_refused_by_its_column():
    model = fit(Squares("stump"))
    with np.errstate(over="ignore"), pytest.raises(cb.FitError, match=r'infinity.*"square"'):
        model.predict(X.assign(size=1e200))


@pytest.mark.parametrize(
    "around",
    [
        lambda learner: learner,
        lambda learner: cb.Bag(learner, size=3),
        lambda learner: cb.Boost(learner, rounds=3),
        lambda learner: cb.Stack({"a": learner}),
    ],
    ids=["alone", "bag", "boost", "stack"],
)
@pytest.mark.parametrize("learner", [Ridge(), "linear", "stump"], ids=str)
def test_new_columns_are_as_if_the_table_had_them(around, learner, reloaded):
    wider = X.assign(square=X["size"] ** 2)
    wrapped, plain = fit(around(Squares(learner))), fit(around(learner), wider)
    assert_allclose(wrapped.predict(X), plain.predict(wider))
    assert_allclose(reloaded(wrapped).predict(X[:2]), plain.predict(wider[:2]))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_pipeline_gets_the_users_own_text_beside_new_columns(library):
    frame = pytest.importorskip(library).DataFrame
    cells = {"n": np.arange(20.0), "note": [f"{['bad', 'good'][n % 2]} w{n}" for n in range(20)]}
    new, target = {"n": [3.0], "note": ["good but unseen"]}, np.arange(20) % 2
    columns = make_column_transformer((CountVectorizer(), "note"), ("passthrough", ["square"]))
    pipeline = make_pipeline(columns, Ridge())
    found = fit(Squares(pipeline), frame(cells), target).predict(frame(new))
    pipeline.fit(pd.DataFrame(cells).assign(square=cells["n"] ** 2), target)
    assert_allclose(found, pipeline.predict(pd.DataFrame(new).assign(square=9.0)))


def test_a_learnt_change_does_not_leak():
    rng = np.random.default_rng(0)
    noise, target = rng.normal(size=(60, 300)), rng.normal(size=60)
    screened = Screen("linear")
    members = {"alone": screened, "bag": cb.Bag(screened, size=3)}
    stack = cb.Stack(members, "mean", cv=3)
    before = fit(stack, noise, target).held_out_
    target[0] += 50
    after = fit(stack, noise, target).held_out_
    assert_array_equal(before.loc[0, list(members)], after.loc[0, list(members)])
    assert not np.allclose(before["alone"], after["alone"])
    assert not plugin.ability(screened, plugin.HoldsOut)
    assert not plugin.ability(screened, plugin.Prepares)


def test_the_learner_is_fitted_on_cross_fitted_scores_and_predicts_from_the_final_ones(reloaded):
    model = fit(Scored(Ridge()))
    parts = dict(plugin.walk(model.model_))
    trained = X.assign(score=model.model_.step.change.cross_fitted)
    expected = fit(Ridge(), trained).predict(X.assign(score=parts["change", "scorer"].predict(X)))
    assert_allclose(model.predict(X), expected)
    assert_allclose(reloaded(model).predict(X), expected)


def test_smearing_moves_the_mean_and_not_the_bounds(reloaded):
    smeared, plain = fit(Smeared(STACK)), fit(Log(STACK))
    factor = smeared.model_.change.factor
    assert factor > 1.01
    for model in smeared, reloaded(smeared):
        assert_allclose(model.predict(X), factor * plain.predict(X))
        assert_allclose(model.predict_interval(X, 0.8), plain.predict_interval(X, 0.8))


def test_a_learnt_change_of_the_target_is_refused_for_classes():
    class Unsuited(plugin.Wrapper):
        def learn(self, data, context):
            return Smear(1.0)

    with pytest.raises(cb.SpecError, match="only regression"):
        cb.Classifier(Unsuited("stump")).fit(X, y > 3)


def test_by_task_keeps_prepares():
    either = cb.ByTask("stump", cb.learner("tree", max_depth=2))
    assert plugin.ability(either.for_task("regression"), plugin.Prepares)
    wrapped, plain = (fit(cb.Boost(own, rounds=4)) for own in (either, "stump"))
    assert_array_equal(wrapped.predict(X), plain.predict(X))


class HasSlopes(plugin.Ability):
    def slopes(self, x): ...


@plugin.forwarded(lost_by=(), predicts=True)
class HasCeiling(plugin.Ability):
    def ceiling(self, x): ...


@attrs.frozen(eq=False)
class AbleModel(plugin.Model, HasSlopes, HasCeiling):
    def predict(self, x):
        return np.zeros(len(x))

    def slopes(self, x):
        return x.values

    def ceiling(self, x):
        return x.values[:, 0]

    def terms(self):
        return ["a term of its own"]


@attrs.frozen
class Able(plugin.Learner):
    traits = plugin.Traits(missing=True, categories=True)

    def fit(self, data, context) -> AbleModel:
        return AbleModel()


def test_a_new_ability_passes_through_wrappers_by_its_own_rule():
    selected = fit(cb.ByTask(cb.Select(Able(), "age"), "stump")).model_
    assert_array_equal(plugin.ability(selected, HasSlopes).slopes(X), X[["age"]])
    logged = fit(Log(cb.Select(Able(), "age"))).model_
    assert plugin.ability(logged, HasSlopes) is None
    assert_allclose(plugin.ability(logged, HasCeiling).ceiling(X), np.exp(X["age"]))


def test_a_method_that_only_shares_the_name_of_an_ability_is_left_alone():
    model = fit(cb.Stack({"able": Able(), "selected": cb.Select(Able(), 0), "b": "stump"}, "mean"))
    assert_allclose(model.predict(X), pd.DataFrame(model.predict_members(X)).mean(axis=1))
    assert model.model_.members["selected"].terms() == ["a term of its own"]
