"""Which estimators can be copied exactly, and how. A subclass may predict in its own way."""

from typing import Any

import attrs
import numpy as np
from sklearn import ensemble, linear_model, svm, tree

import combinator.plugin as cb
from combinator_sklearn.copies import Copy, ForestCopy, LinearCopy, ScoringCopy, TreeCopy
from combinator_sklearn.histogram_trees import histogram_trees

_CHECKED_ROWS = 16
_VALUE_TREES = {tree.DecisionTreeRegressor, tree.ExtraTreeRegressor}
_CLASS_TREES = {tree.DecisionTreeClassifier, tree.ExtraTreeClassifier}
_FORESTS = {
    ensemble.RandomForestRegressor,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.ExtraTreesClassifier,
}
_BOOSTS = {ensemble.GradientBoostingRegressor, ensemble.GradientBoostingClassifier}
_LINES = {
    linear_model.ARDRegression,
    linear_model.BayesianRidge,
    linear_model.ElasticNet,
    linear_model.ElasticNetCV,
    linear_model.HuberRegressor,
    linear_model.Lars,
    linear_model.LarsCV,
    linear_model.Lasso,
    linear_model.LassoCV,
    linear_model.LassoLars,
    linear_model.LassoLarsCV,
    linear_model.LassoLarsIC,
    linear_model.LinearRegression,
    linear_model.OrthogonalMatchingPursuit,
    linear_model.OrthogonalMatchingPursuitCV,
    linear_model.QuantileRegressor,
    linear_model.Ridge,
    linear_model.RidgeCV,
    linear_model.SGDRegressor,
    linear_model.TheilSenRegressor,
    svm.LinearSVR,
}
_LOGISTIC_LINES = {linear_model.LogisticRegression, linear_model.LogisticRegressionCV}
_VOTING_LINES = {
    linear_model.Perceptron,
    linear_model.RidgeClassifier,
    linear_model.RidgeClassifierCV,
    svm.LinearSVC,
}


def copy_of(native: Any, classes: cb.Ints | None = None, n_classes: int = 0) -> Copy | None:
    """For an estimator that was fitted on an array, and knows `classes` by their places."""
    kind = type(native)
    if kind in _LINES:
        coefficients = np.array(native.coef_, np.float64).reshape(-1)
        return LinearCopy(coefficients, float(np.ravel(native.intercept_)[0]), native=native)
    if classes is not None and (kind in _LOGISTIC_LINES or kind in _VOTING_LINES):
        if kind in _LOGISTIC_LINES and not _takes_softmax(native, len(classes)):
            return None
        slopes = np.atleast_2d(native.coef_).T
        line = np.vstack([slopes, np.zeros(slopes.shape[1]) + native.intercept_])
        sharpness = 1.0 if kind in _LOGISTIC_LINES else None
        return ScoringCopy(line, sharpness, classes, n_classes, sharpness is None, native=native)
    if kind is ensemble.HistGradientBoostingClassifier and classes is not None:
        if (stages := histogram_trees(native)) is None:
            return None
        return ScoringCopy(stages, 1.0, classes, n_classes, native=native)
    if kind is ensemble.HistGradientBoostingRegressor and isinstance(native.loss, str):
        link: Any = "exp" if native.loss in ("poisson", "gamma") else "identity"
        if (stages := histogram_trees(native)) is None:
            return None
        return ForestCopy(attrs.evolve(stages, link=link), native=native)
    if np.any(getattr(native, "is_categorical_", None)):  # it recodes such columns in private
        return None
    if kind in _VALUE_TREES:
        return TreeCopy(_mean([native], classes, n_classes), native=native)
    if kind in _CLASS_TREES or kind in _FORESTS:
        members = native.estimators_ if kind in _FORESTS else [native]
        return ForestCopy(_mean(members, classes, n_classes), native=native)
    if kind in _BOOSTS and native.init in (None, "zero"):
        if classes is None:
            return ForestCopy(_boost(native, native.predict), native=native)
        trees = _boost(native, native.decision_function)
        sharpness = 2.0 if native.loss == "exponential" else 1.0
        return ScoringCopy(trees, sharpness, classes, n_classes, native=native)
    return None


def checked(copy: Copy | None, original: cb.Model, x: cb.Features) -> cb.Model:
    """The copy, unless it differs from the original on a few rows spread over the table."""
    if copy is None:
        return original
    x = x.take(np.arange(0, len(x), max(1, len(x) // _CHECKED_ROWS)))
    expected = original.predict(x)
    slack = 1e-6 * np.ptp(expected) + 1e-10 * np.abs(expected).max()
    return copy if np.abs(copy.predict(x) - expected).max() <= slack else original


def _takes_softmax(native: Any, n_classes: int) -> bool:
    """Before version 1.8, a logistic regression had other ways from scores to probabilities."""
    is_chosen = getattr(native, "multi_class", None) in ("ovr", "multinomial")
    return not is_chosen and (n_classes == 2 or native.solver != "liblinear")


def _mean(members: list[Any], classes: cb.Ints | None, n_classes: int) -> cb.Forest:
    nodes = [_nodes(member.tree_, 1 / len(members)) for member in members]
    forest = cb.forest_from_nodes(nodes, members[0].n_features_in_, np.zeros(n_classes or 1))
    if classes is None or len(classes) == n_classes:
        return forest
    values = np.zeros((len(forest.values), n_classes))
    values[:, classes] = forest.values
    return attrs.evolve(forest, values=values)


def _boost(native: Any, scores_of: Any) -> cb.Forest:
    nodes = [
        _nodes(member.tree_, native.learning_rate, output)
        for (_, output), member in np.ndenumerate(native.estimators_)
    ]
    n_columns, n_scores = native.n_features_in_, native.estimators_.shape[1]
    forest = cb.forest_from_nodes(nodes, n_columns, np.zeros(n_scores))
    # The constant start is private, but it is what the trees leave of any row's scores.
    row = np.zeros((1, n_columns))
    return attrs.evolve(forest, bias=np.ravel(scores_of(row) - forest.scores(cb.Features.of(row))))


def _nodes(arrays: Any, weight: float, output: int = 0) -> cb.Nodes:
    return cb.Nodes(
        arrays.children_left,
        arrays.children_right,
        arrays.feature,
        cb.float32_threshold(arrays.threshold),
        arrays.missing_go_to_left,
        weight * arrays.value[:, 0],
        output=output,
    )
