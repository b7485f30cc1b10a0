"""A scikit-learn that lacks the private attributes which we read gives the same models."""

import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import combinator as cb

RNG = np.random.default_rng(0)
X = pd.DataFrame({"size": RNG.normal(size=90), "town": RNG.choice([*"abc"], 90)})
Y = X["size"] + (X["town"] == "b")


@pytest.fixture
def hide(monkeypatch):
    """Hides the attributes with a prefix from the plugin. scikit-learn itself still needs them."""

    def start(prefix):
        def read(estimator, name):
            reader = sys._getframe(1).f_globals.get("__name__", "")
            is_hidden = name.startswith(prefix) and not name.startswith("__")
            if is_hidden and reader.startswith("combinator_sklearn"):
                raise AttributeError(name)
            return object.__getattribute__(estimator, name)

        monkeypatch.setattr(BaseEstimator, "__getattribute__", read)

    return start


@pytest.mark.parametrize("prefix", ["_", "_predictors", "_preprocessor", "_baseline_prediction"])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_histogram_boosts_predict_for_themselves(hide, prefix, n_classes):
    def fit():
        if not n_classes:
            return cb.Regressor(HistGradientBoostingRegressor(max_iter=3)).fit(X, Y)
        y = pd.qcut(Y, n_classes, labels=False)
        return cb.Classifier(HistGradientBoostingClassifier(max_iter=3)).fit(X, y)

    copied = fit()
    hide(prefix)
    asked = fit()
    assert cb.plugin.ability(copied.model_, cb.HasForest) is not None
    assert cb.plugin.ability(asked.model_, cb.HasForest) is None
    method = "predict_proba" if n_classes else "predict"
    assert_allclose(getattr(asked, method)(X), getattr(copied, method)(X), atol=1e-12)


@pytest.mark.parametrize("prefix", ["_validate_params", "_parameter_constraints"])
def test_a_wrong_parameter_is_still_named(hide, prefix):
    hide(prefix)
    with pytest.raises(cb.CombinatorError, match="'alpha' parameter"):
        cb.Regressor(Ridge(alpha=-1)).fit(X, Y)


def test_a_step_that_asked_for_weights_still_gets_them(hide):
    hide("_")
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=True)
    values, weight = X[["size"]].to_numpy(), np.arange(1.0, 91)
    model = cb.Regressor(make_pipeline(scaler, Ridge())).fit(values, Y, sample_weight=weight)
    assert_allclose(model.model_.native[0].mean_, np.average(values, axis=0, weights=weight))


def test_an_array_among_the_parameters_is_still_written_as_toml(hide):
    model = cb.Regressor(RidgeCV(alphas=np.array([0.5, 2.0])))
    written = cb.to_toml(model)
    hide("_")
    assert cb.to_toml(model) == written
