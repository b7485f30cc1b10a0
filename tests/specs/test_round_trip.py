import pickle
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

import combinator as cb
from combinator.engine.registry.plugins import HOOKS, installed

EXAMPLE = """
task = "regression"
random_state = 0

[ensemble]
kind = "stack"
combiner = "nnls"
cv = 5

[ensemble.members.ridge]
kind = "sklearn.Ridge"
alpha = 2.0
columns = ["age", "income"]

[ensemble.members.forest]
kind = "bag"
size = 300
learner = { kind = "tree", max_features = 0.4 }
"""


def named(make, name, **parameters):
    return st.fixed_dictionaries({}, optional=parameters).map(lambda given: make(name, **given))


one_of = st.sampled_from
counts, shares = st.integers(2, 50), st.floats(0.01, 1)
names = one_of(["kind", "none", "items", "grid", "columns"]) | st.text("aé.\"\\\n '1", min_size=1)
leaves = st.one_of(
    one_of(["constant", "stump", "linear"]).map(cb.learner),
    named(cb.learner, "tree", max_depth=st.none() | counts, max_features=one_of([1, 1.0, "sqrt"])),
    named(cb.learner, "linear", penalty=st.just("auto") | shares),
    named(cb.learner, "sklearn.Ridge", alpha=shares, fit_intercept=st.booleans()),
    named(cb.learner, "sklearn.GradientBoostingRegressor", max_depth=st.none() | counts),
    named(cb.learner, "xgboost", max_depth=counts, monotone_constraints=st.just({0: 1, "a": -1})),
    named(cb.learner, "lightgbm", num_leaves=counts, learning_rate=shares),
)
cvs = st.one_of(
    one_of(["auto", "loo", "time", 0.25, [([0, 1], [2]), ([2], [0, 1])]]),
    counts,
    named(cb.folds, "kfold", count=counts, repeats=counts),
    named(cb.folds, "time", gap=counts, window=st.none() | counts),
)


def ensembles(inner):
    members = st.dictionaries(names, inner, min_size=1, max_size=3)
    combiners = one_of(["simplex", "bma", "tree_on_votes", cb.combiner("nnls", normalize=True)])
    return st.one_of(
        st.builds(cb.Select, inner, st.lists(names | counts, min_size=1, max_size=3, unique=True)),
        st.builds(cb.Bag, inner, size=counts, combiner=one_of(["mean", "median"])),
        st.builds(cb.Stack, members | st.lists(inner, min_size=1, max_size=3), combiners, cvs),
        st.builds(cb.Stack, members, combiner=inner, passthrough=st.booleans()),
        st.builds(
            cb.Boost,
            inner | members,
            booster=one_of(["gradient", "adaboost"]),
            loss=one_of([None, "log", "squared"]),
            learning_rate=shares,
            start=one_of(["auto", "zero"]) | inner,
        ),
    )


@settings(
    derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
@given(st.recursive(leaves, ensembles, max_leaves=6))
def test_any_nested_recipe_comes_back_equal_and_in_order(read, recipe):
    back = read(cb.to_toml(cb.Regressor(recipe))).learner
    assert back == recipe
    assert hash(back) == hash(recipe)
    assert repr(back) == repr(recipe)  # also tells 1 from 1.0, and one order from another
    assert pickle.loads(pickle.dumps(recipe)) == recipe


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_every_registered_name_without_required_parameters_comes_back(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "tabicl", types.ModuleType("tabicl"))  # it needs PyTorch
    holders = {
        cb.Learner: cb.learner,
        cb.Combiner: lambda name: cb.Stack(["tree"], combiner=name),
        cb.Booster: lambda name: cb.Boost("tree", booster=name),
        cb.Loss: lambda name: cb.Boost("tree", loss=name),
        cb.Metric: lambda name: cb.Stack(["tree"], cb.combiner("greedy", metric=name)),
    }
    for role in HOOKS:
        for name in installed().names(role):
            signature = installed().find(name, (role,)).signature()
            wraps_another = name in ("by_task", "sklearn.SelfTrainingClassifier")  # no default
            if not wraps_another and not any(p.required for p in signature.values()):
                recipe = holders[role](name)
                assert read(cb.to_toml(cb.Regressor(recipe))).learner == recipe


def test_a_written_spec_means_the_same_as_its_python(read):
    members = {
        "ridge": cb.Select(Ridge(alpha=2.0), ["age", "income"]),
        "forest": cb.Bag(cb.learner("tree", max_features=0.4), size=300),
    }
    model = read(EXAMPLE)
    assert (type(model), model.random_state) == (cb.Regressor, 0)
    assert model.learner == cb.Stack(members, combiner="nnls", cv=5)
    assert read(cb.to_toml(model)).learner == model.learner


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(read):
    assert read(EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig")).learner == read(EXAMPLE).learner


def test_settings_and_the_default_learner_come_back(read):
    model = cb.Classifier(random_state=np.int64(7), n_jobs=-1, verbose=True)
    back = read(cb.to_toml(model))
    assert (type(back), back.get_params()) == (cb.Classifier, model.get_params())


@pytest.mark.parametrize(
    "estimator",
    [
        RidgeCV(alphas=np.logspace(-2, 2, 5)),
        DecisionTreeRegressor(max_features=1),
        MLPRegressor(hidden_layer_sizes=(3, 2), solver="lbfgs", tol=1.0),
        LogisticRegression(class_weight={0: 1.0, 1: 3.0}),
        XGBRegressor(n_estimators=3, max_depth=2),
        LGBMClassifier(n_estimators=3, min_child_samples=5),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_an_adapted_estimator_predicts_the_same_after_the_trip(read, estimator):
    x = np.random.default_rng(0).normal(size=(60, 3))
    classifies = hasattr(estimator, "predict_proba")
    y = (x[:, 0] > 0).astype(int) if classifies else x[:, 0]
    model = (cb.Classifier if classifies else cb.Regressor)(estimator, random_state=0)
    back = read(cb.to_toml(model))
    assert back.learner == model.recipe()
    np.testing.assert_array_equal(back.fit(x, y).predict(x), model.fit(x, y).predict(x))


def test_what_has_no_plain_form_is_refused_with_its_place():
    stack = cb.Stack({"piped": make_pipeline(Ridge())})
    with pytest.raises(cb.SpecError, match=r"^ensemble\.members\.piped: .*no registry name"):
        cb.to_toml(cb.Regressor(stack))


def test_a_grid_is_a_member_for_each_combination(read):
    model = read("""task = "regression"
        [ensemble]
        kind = "stack"
        members.t = { kind = "tree", min_leaf = 3, grid = { max_depth = [2, { none = true }] } }""")
    assert dict(model.learner.members) == {
        "t(max_depth=2)": cb.learner("tree", min_leaf=3, max_depth=2),
        "t(max_depth=None)": cb.learner("tree", min_leaf=3),
    }


def test_the_manuals_spec_is_read_as_it_says(read):
    page = (Path(__file__).parents[2] / "docs" / "specs.md").read_text(encoding="utf-8")
    members = read(page.split("```toml")[1].split("```")[0]).learner.members
    assert members["logit"].learner.class_weight == {0: 1.0, 1: 3.0}
    assert members["tree(max_depth=None)"] == cb.learner("tree")
