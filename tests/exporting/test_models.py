"""Every kind of model predicts in ONNX Runtime as it does here."""

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, linear_model, svm, tree

import combinator as cb
from combinator.engine.members.constant import ConstantModel
from tests.exporting.running import assert_same, fitted, new_rows, table, target

L = cb.learner
SMALL = L("tree", max_leaves=6)
THREE = {"line": "linear", "tree": SMALL, "curve": L("spline", penalty=3.0)}
FOR_BOTH = {
    **{name: name for name in ("constant", "tree", "stump", "linear", "lasso", "spline")},
    **{name: name for name in ("kernel", "metric_kernel")},
    "net": L("net", effort=0.1),
    "bounded": L("linear", bounded=True),
    "narrow spline": L("spline", size=6),
    "bag": cb.Bag("tree", size=7),
    "bag of lines": cb.Bag("linear", size=3),
    "boost": cb.Boost(SMALL, rounds=8),
    "boost from a start": cb.Boost(SMALL, rounds=4, start="linear"),
    "boost of lines": cb.Boost("componentwise", rounds=6),
    "boost of curves": cb.Boost(L("spline", penalty=3.0), rounds=2, start="stump"),
    "boost of two": cb.Boost({"tree": SMALL, "line": "linear"}, rounds=4),
    "stack": cb.Stack(THREE, cv=2),
    "median": cb.Stack(THREE, "median"),
    "learnt": cb.Stack(THREE, "linear", cv=2, passthrough=True),
    "select": cb.Select(cb.Stack(THREE, "mean"), ["town", "age"]),
    "by task": cb.ByTask(regression="linear", classification="stump"),
    "xgboost": L("xgboost", n_estimators=4),
    "lightgbm": L("lightgbm", n_estimators=4, min_child_samples=5),
}
FOR_VALUES = {
    **{name: name for name in ("componentwise", "linear_bma", "gp")},
    **{f"{name} of counts": L(name, loss="poisson") for name in ("linear", "spline", "kernel")},
    "gamma boost": cb.Boost(SMALL, rounds=4, loss="gamma", start="linear"),
    "quantile boost": cb.Boost(SMALL, rounds=4, loss=cb.loss("quantile", level=0.8)),
    "xgboost of counts": L("xgboost", n_estimators=4, objective="count:poisson"),
    **{name: cb.Transform(SMALL, name) for name in ("log", "log1p", "sqrt")},
    "ols": cb.Stack(THREE, "ols", cv=2),
    "column": cb.Stack({"given": L("column", source="age"), "line": "linear"}, cv=2),
    "ridge": linear_model.Ridge(),
    "foreign tree": tree.DecisionTreeRegressor(max_depth=5),
    "foreign forest": ensemble.RandomForestRegressor(3),
    "histograms": ensemble.HistGradientBoostingRegressor(max_iter=4, min_samples_leaf=5),
}
FOR_CLASSES = {
    "smoothed bag": cb.Bag("tree", size=5, smoothing=0.05),
    "pool": cb.Stack(THREE, "log_pool", cv=2),
    "vote": cb.Stack(THREE, "vote"),
    "adaboost": cb.Boost("stump", "adaboost", rounds=5),
    "adaboost of lines": cb.Boost(cb.Select("linear", ["size", "town"]), "adaboost", rounds=2),
    "sketch": cb.Boost(SMALL, "newton", rounds=5, sketch=2),
    "logistic": linear_model.LogisticRegression(),
    "calibrated": svm.LinearSVC(),
    "foreign forest": ensemble.ExtraTreesClassifier(3),
    "foreign boost": ensemble.GradientBoostingClassifier(n_estimators=3),
}


@pytest.mark.parametrize("name", FOR_BOTH | FOR_VALUES)
def test_values(name):
    assert_same(fitted((FOR_BOTH | FOR_VALUES)[name]), new_rows())


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("name", FOR_BOTH | FOR_CLASSES)
def test_classes(name, n_classes):
    assert_same(fitted((FOR_BOTH | FOR_CLASSES)[name], n_classes), new_rows())


@pytest.mark.parametrize(
    ("preset", "n_classes"),
    [("fast", 0), ("fast", 3), ("default", 0), ("default", 2), ("full", 0), ("full", 3)],
)
def test_presets(preset, n_classes):
    assert_same(fitted(cb.preset(preset), n_classes, table(80, 0)), new_rows())


@pytest.mark.parametrize(
    "learner", ["tree", tree.DecisionTreeRegressor(), L("xgboost", n_estimators=3)]
)
def test_cells_on_a_threshold_and_beside_it(learner):
    model, x = fitted(learner), table(150, 0)
    forest = model.result_.fitted.forest()
    parts = []
    for column, threshold in zip(forest.splits[:, 3], forest.thresholds, strict=True):
        if column < 3 and np.isfinite(threshold) and len(parts) < 150:
            for cell in (np.nextafter(threshold, -np.inf), threshold, np.nextafter(threshold, 1e9)):
                parts.append(x.assign(**{x.columns[column]: cell}))
    rows = pd.concat(parts, ignore_index=True)
    on, above = assert_same(model, rows, 1e-12)[0].reshape(-1, 3, len(x)).swapaxes(0, 1)[1:]
    assert (on != above).any(axis=1).all()


@pytest.mark.parametrize("learner", ["tree", cb.Boost(SMALL, rounds=20), "spline", "kernel"])
def test_many_levels(learner):
    assert_same(fitted(learner, x=table(600, 0, towns=37)), new_rows(200, towns=40))


@pytest.mark.parametrize("learner", ["linear", "spline", "tree", L("net", effort=0.1), "gp"])
def test_a_large_offset_or_tiny_units_lose_nothing(learner):
    x, new = (each.assign(size=each["size"] + 1e9) for each in (table(150, 0), new_rows()))
    for y in (target(x) + 1e8, target(x) * 1e-60):
        assert_same(cb.Regressor(learner).fit(x, y), new)


@pytest.mark.parametrize("learner", ["linear", "tree", linear_model.RidgeClassifier(), "lightgbm"])
@pytest.mark.filterwarnings("ignore")
def test_a_member_that_did_not_see_a_class(learner):
    x = table(60, 0)
    y = np.r_[0, 1 + target(x, 2)[1:]]
    model = cb.Classifier(cb.Bag(learner, size=4, combiner="vote"), random_state=1).fit(x, y)
    assert_same(model, new_rows())


@pytest.mark.parametrize(
    "name", ["tree", "linear", "spline", "kernel", "net", "gp", "componentwise"]
)
@pytest.mark.filterwarnings("ignore")
def test_columns_that_say_nothing(name):
    x = pd.DataFrame({"same": np.ones(30), "empty": np.nan, "level": "a"})
    model = cb.Regressor(name).fit(x, np.arange(30.0))
    assert_same(model, pd.DataFrame({"same": [1, 2], "empty": [3, np.nan], "level": ["a", "b"]}))


@pytest.mark.parametrize("kind", ["values", "probabilities", "scores", "labels"])
def test_forecasts_with_gaps(kind):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=80)
    x = pd.DataFrame(truth[:, None] + rng.normal(size=(80, 3)), columns=["a", "b", "c"])
    x = {"probabilities": 1 / (1 + np.exp(-x)), "labels": (x > 0) + 1.0}.get(kind, x)
    x.iloc[::5, 0] = x.iloc[::7, 1] = np.nan
    stack = cb.Stack({name: L("column", source=name) for name in x}, cv=2)
    if kind == "values":
        assert_same(cb.Regressor(stack).fit(x, truth), x)
    else:
        assert_same(cb.Classifier(stack).fit(x, (truth > 0) + 1), x)


@attrs.frozen(eq=False)
class Wave(cb.Model, cb.Exports):
    height: float

    def predict(self, x):
        return self.height * np.where(x.values[:, 0] > 50, np.cos(x.values[:, 1]), 2)


@attrs.frozen
class Given(cb.Learner):
    model: object

    def fit(self, data, context):
        return self.model


@attrs.frozen
class Rooted(cb.plugin.Wrapper):
    def features(self, x):
        return np.sqrt(np.abs(x.values[:, :2]))

    def target(self, y):
        return y / 2

    def output(self, values):
        return values * 2


def test_a_plugin_that_is_written_in_numpy_needs_no_code_for_it():
    assert_same(fitted(Given(Wave(3.0))), new_rows())
    assert_same(fitted(Rooted("linear")), new_rows())


@attrs.frozen(eq=False)
class Doubled(ConstantModel):
    def predict(self, x):
        return 2 * super().predict(x)


@attrs.frozen(eq=False)
class Centred(cb.Model, cb.Exports):
    def predict(self, x):
        return x.values[:, 0] - x.values[:, 0].mean(axis=0)


@pytest.mark.parametrize(
    ("member", "reason"),
    [
        (svm.SVR(), "no exact copy"),
        (Given(Doubled(np.array(1.0), 0.0, 1)), "no exact copy"),
        (Given(Centred()), "an operation across the rows"),
    ],
)
def test_a_member_that_cannot_be_exported_is_named(member, reason, tmp_path):
    inner = cb.Stack({"line": "linear", "odd": member}, "median")
    model = fitted(cb.Stack({"tree": "stump", "inner": inner}, "mean"))
    with pytest.raises(cb.SpecError, match=f"^members.inner.members.odd: .*{reason}"):
        cb.to_onnx(model, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@attrs.frozen(eq=False)
class Misexported(Wave):
    def export(self, x):
        return x.values[:, 0]


@pytest.mark.parametrize(
    ("model", "fault"), [(Misexported(1.0), "differs from predict"), (Centred(), "across the rows")]
)
@pytest.mark.filterwarnings("ignore")
def test_the_kit_finds_a_wrong_export(model, fault):
    @attrs.frozen
    class Faulty(cb.Learner):
        traits = cb.Traits(tasks=("regression",))

        def fit(self, data, context):
            return model

    with pytest.raises(AssertionError, match=f"- export .*{fault}"):
        cb.testing.check_learner(Faulty())


def test_a_combiner_that_cannot_be_exported_is_named(tmp_path):
    with pytest.raises(cb.SpecError, match=r"^combiner: a tree on votes"):
        cb.to_onnx(fitted(cb.Stack(THREE, "tree_on_votes", cv=2), 2), tmp_path / "model.onnx")
