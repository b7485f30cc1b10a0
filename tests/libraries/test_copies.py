"""Copied trees and lines against their libraries' own predictions."""

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, linear_model, svm, tree

import combinator as cb
from combinator.data.features import Table
from combinator_sklearn import converters

ROWS, LEVELS = 400, 40
COLUMNS = (
    cb.plugin.Column("whole"),
    cb.plugin.Column("holed", has_missing=True),
    cb.plugin.Column("signs"),
    cb.plugin.Column("town", "category", tuple(range(LEVELS)), has_missing=True),
)


def table(n_classes=0, absent=False):
    """The last levels are never seen, and only two columns have missing cells."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 4))
    X[:, 2], X[:, 3] = rng.integers(-1, 2, ROWS), rng.integers(0, LEVELS - 3, ROWS)
    X[:, 1::2][rng.random((ROWS, 2)) < 0.15] = np.nan
    y = X[:, 0] + np.nan_to_num(X[:, 1], nan=2) + X[:, 2] + 2 * (X[:, 3] % 3 == 0)
    y = (y - y.min() + 0.1) / (np.ptp(y) + 0.2)
    if n_classes:
        y = y.argsort().argsort() * n_classes // ROWS
        y = np.where(absent & (y == 1), 0, y)
    return cb.Data(cb.Features(Table(COLUMNS, X)), y, n_classes=n_classes)


def hard_rows(x, forest):
    """Rows with cells on and beside each threshold, in both precisions; zeros; missing cells."""
    rng = np.random.default_rng(1)
    X = x.values[rng.integers(len(x), size=4000)]
    for position, levels in enumerate(x.categories):
        cells = np.arange(LEVELS)
        if levels is None:
            edges = forest.thresholds[forest.splits[:, 3] == position]
            edges = np.r_[edges[np.abs(edges) < 1e30], 0, np.float32([1e-35, -1e-35]), 1e30, -1e30]
            cells = np.concatenate(
                [
                    np.nextafter(near, near + np.asarray(step, near.dtype))
                    for near in (edges, edges.astype(np.float32))
                    for step in (-np.inf, 0, np.inf)
                ]
            )
        changed = rng.random(len(X)) < 0.6
        X[changed, position] = rng.choice(cells, changed.sum())
    X[rng.random(X.shape) < 0.1] = np.nan
    return cb.Features(Table(x.columns, X))


def fit(learner, data):
    """The model, and the table as it was shown."""
    x = data.x.encoded(missing=learner.traits.missing, categories=learner.traits.categories)
    return learner.fit(data.replace(x=x), cb.Context()), x


def adapted(estimator):
    return cb.Regressor(estimator).recipe()


def test_a_float32_comparison_moves_into_the_threshold():
    rng = np.random.default_rng(0)
    drawn = rng.normal(size=2000) * 10.0 ** rng.integers(-47, 37, 2000)
    thresholds = np.r_[drawn, drawn.astype(np.float32), 0, 1, -1, 2**24, 2**24 + 2]
    bound = cb.plugin.float32_threshold(thresholds)
    assert (bound.astype(np.float32) <= thresholds).all()
    assert (np.nextafter(bound, np.inf).astype(np.float32) > thresholds).all()
    assert cb.plugin.float32_threshold(np.array([np.inf])) == np.inf


XGBOOST_VALUES = """reg:absoluteerror reg:pseudohubererror reg:squaredlogerror reg:logistic
reg:gamma reg:tweedie count:poisson"""
LIGHTGBM_VALUES = "l1 quantile huber fair mape poisson gamma tweedie cross_entropy"
FOREST = {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}
BOOSTERS = [
    *((kind, {}, classes) for kind in ("xgboost", "lightgbm") for classes in (0, 2, 3)),
    *(("xgboost", {"objective": name}, 0) for name in XGBOOST_VALUES.split()),
    *(("lightgbm", {"objective": name}, 0) for name in LIGHTGBM_VALUES.split()),
    ("xgboost", {"objective": "reg:quantileerror", "quantile_alpha": 0.3}, 0),
    ("xgboost", {"objective": "multi:softmax"}, 2),
    ("xgboost", {"booster": "dart", "rate_drop": 0.5}, 3),
    ("xgboost", {"tree_method": "exact", "gamma": 0.02}, 0),
    ("xgboost", {"num_parallel_tree": 3, "subsample": 0.5}, 3),
    ("xgboost", {"max_cat_to_onehot": 100, "grow_policy": "lossguide"}, 0),
    ("xgboost", {"base_score": 0.2, "patience": 1}, 2),
    ("xgboost", {"gamma": 1e9}, 0),
    ("lightgbm", {"boosting_type": "dart", "drop_rate": 0.5}, 0),
    ("lightgbm", FOREST, 0),
    ("lightgbm", FOREST, 3),
    ("lightgbm", {"sigmoid": 0.3712345678, "patience": 1}, 2),
    ("lightgbm", {"use_missing": False}, 0),
    ("lightgbm", {"min_split_gain": 1e9}, 3),
]


def booster(kind, parameters):
    small_groups = {"min_data_per_group": 5, "cat_smooth": 1} if kind == "lightgbm" else {}
    return cb.learner(kind, n_estimators=8, **small_groups, **parameters)


@pytest.mark.filterwarnings("ignore:.*dart")
@pytest.mark.parametrize(("kind", "parameters", "n_classes"), BOOSTERS, ids=str)
def test_a_boosters_copy_agrees_with_its_library(kind, parameters, n_classes):
    model, x = fit(booster(kind, parameters), table(n_classes))
    model.trees.validate()
    x = hard_rows(x, model.trees)
    truth = attrs.evolve(model, trees=None).predict(x)
    tolerance = 2e-6 if kind == "xgboost" else 1e-13
    without_library = attrs.evolve(model, stored=model.stored[:0])
    assert_allclose(without_library.predict(x), truth, rtol=0, atol=tolerance)
    if parameters.get("objective") not in ("reg:logistic", "cross_entropy"):
        assert_allclose(model.forest().predict(x), truth, rtol=0, atol=tolerance)


@pytest.mark.parametrize("kind", ["xgboost", "lightgbm"])
@pytest.mark.parametrize("n_classes", [3, 4])
def test_a_booster_that_lacked_a_class_gives_it_nothing(kind, n_classes):
    model, x = fit(booster(kind, {}), table(n_classes, absent=True))
    assert model.forest() is None
    assert not model.predict(x)[:, 1].any()
    assert_allclose(model.predict(x), attrs.evolve(model, trees=None).predict(x), atol=2e-6)


@pytest.mark.parametrize(
    ("kind", "parameters", "n_classes"),
    [
        ("xgboost", {"missing": 0}, 0),
        ("xgboost", {"multi_strategy": "multi_output_tree"}, 3),
        ("lightgbm", {"linear_tree": True}, 0),
        ("lightgbm", {"zero_as_missing": True}, 0),
        ("lightgbm", {"reg_sqrt": True}, 0),
        ("lightgbm", {"objective": "multiclassova"}, 3),
    ],
    ids=str,
)
def test_a_booster_with_no_exact_copy_keeps_its_library(kind, parameters, n_classes):
    data = table(n_classes)
    model, x = fit(booster(kind, parameters), data.replace(x=data.x.select((0, 1, 2))))
    assert model.forest() is None
    truth = model.centre + model.scale * model.predict_native(x).astype(float)
    if n_classes:
        truth /= truth.sum(axis=1, keepdims=True)
    assert_allclose(model.predict(x), truth, atol=1e-6)


FEW = {"n_estimators": 5}
ESTIMATORS = [
    (tree.DecisionTreeRegressor(), 0),
    (tree.DecisionTreeRegressor(min_samples_split=1000), 0),
    (tree.ExtraTreeRegressor(max_leaf_nodes=30), 0),
    (tree.DecisionTreeClassifier(max_depth=5, class_weight="balanced"), 3),
    (tree.ExtraTreeClassifier(), 2),
    (ensemble.RandomForestRegressor(**FEW), 0),
    (ensemble.RandomForestClassifier(**FEW, min_samples_leaf=3), 4),
    (ensemble.ExtraTreesRegressor(**FEW), 0),
    (ensemble.ExtraTreesClassifier(**FEW), 2),
    (ensemble.GradientBoostingRegressor(**FEW, loss="huber"), 0),
    (ensemble.GradientBoostingRegressor(**FEW, init="zero"), 0),
    (ensemble.GradientBoostingClassifier(**FEW), 3),
    (ensemble.GradientBoostingClassifier(**FEW), 4),
    (ensemble.GradientBoostingClassifier(**FEW, loss="exponential"), 2),
    (ensemble.HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=3), 0),
    (ensemble.HistGradientBoostingRegressor(max_iter=5, loss="gamma"), 0),
    (ensemble.HistGradientBoostingClassifier(max_iter=5), 2),
    (ensemble.HistGradientBoostingClassifier(max_iter=5), 4),
]


def agree(learner, model, x, n_classes):
    """The model is restored first, which leaves the estimator behind."""
    native, copy = model.native, learner.restore(model.state())
    assert copy.native is None
    if not n_classes:
        assert_allclose(copy.predict(x), native.predict(x.values), rtol=0, atol=1e-12)
        return
    seen = [0, 2, 3] if n_classes == 4 else list(range(n_classes))
    truth = np.zeros((len(x), n_classes))
    if hasattr(native, "predict_proba"):
        truth[:, seen] = native.predict_proba(x.values)
    else:
        truth[:, seen] = np.eye(len(seen))[native.predict(x.values)]
    assert_allclose(copy.predict(x), truth, rtol=0, atol=1e-12)
    if hasattr(native, "decision_function"):
        votes = copy.votes(x)[:, 1 if n_classes == 2 else seen]
        assert_allclose(votes, native.decision_function(x.values), rtol=0, atol=1e-12)


@pytest.mark.parametrize(("estimator", "n_classes"), ESTIMATORS, ids=str)
def test_copied_scikit_learn_trees_agree_with_it(estimator, n_classes):
    learner = adapted(estimator)
    model, x = fit(learner, table(n_classes, absent=n_classes == 4))
    forest = model.forest() or model.scorer
    forest.validate()
    traits = learner.traits
    x = hard_rows(x, forest).encoded(missing=traits.missing, categories=traits.categories)
    agree(learner, model, x, n_classes)
    if model.forest():
        assert_allclose(forest.predict(x), model.predict(x), rtol=0, atol=1e-14)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("kind", "n_classes"),
    [
        *((kind, 0) for kind in sorted(converters._LINES, key=str)),
        *(
            (kind, n_classes)
            for kind in sorted(converters._LOGISTIC_LINES | converters._VOTING_LINES, key=str)
            for n_classes in (2, 4)
        ),
    ],
)
def test_copied_lines_agree_with_scikit_learn(kind, n_classes):
    data = table(n_classes, absent=n_classes == 4)
    data = data.replace(x=data.x.select((0, 1, 2))).take(np.arange(60))
    learner = adapted(kind(max_subpopulation=50) if "Theil" in kind.__name__ else kind())
    agree(learner, *fit(learner, data), n_classes)


class Doubled(tree.DecisionTreeRegressor):
    def predict(self, X):
        return 2 * super().predict(X)


@pytest.mark.parametrize(
    "estimator",
    [
        Doubled(),
        ensemble.GradientBoostingRegressor(**FEW, init=linear_model.Ridge()),
        linear_model.PoissonRegressor(),
        svm.SVR(kernel="linear"),
    ],
    ids=str,
)
def test_other_estimators_predict_for_themselves(estimator):
    model, x = fit(adapted(estimator), table())
    assert cb.plugin.ability(model, cb.HasForest) is None
    assert_array_equal(model.predict(x), model.native.predict(x.values))


@pytest.mark.skipif(
    "categorical_features" not in tree.DecisionTreeRegressor().get_params(),
    reason="this scikit-learn's trees take no categories",
)
@pytest.mark.parametrize("kind", [tree.DecisionTreeRegressor, ensemble.RandomForestRegressor])
def test_scikit_learn_trees_on_categories_predict_for_themselves(kind):
    X = np.random.default_rng(0).integers(5, size=(60, 2)).astype(float)
    model = cb.Regressor(kind(categorical_features=[1])).fit(X, X[:, 1] % 2)
    assert cb.plugin.ability(model.model_, cb.HasForest) is None
    assert_array_equal(model.predict(X), model.model_.native.predict(X))


def test_histogram_boosting_ignores_a_column_without_a_value():
    X = np.column_stack([np.arange(60.0), np.full(60, np.nan)])
    peer = ensemble.HistGradientBoostingRegressor(max_iter=5)
    found = cb.Regressor(peer).fit(X, X[:, 0] ** 2).predict(X)
    np.testing.assert_allclose(found, peer.fit(X[:, :1], X[:, 0] ** 2).predict(X[:, :1]))
