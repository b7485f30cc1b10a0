"""The presets' peer: scikit-learn's stack of four models, each at its defaults."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor


def sklearn_stack(has_classes):
    """It takes tables from `with_categories`."""
    shared = {"random_state": 0, "n_jobs": 1}
    if has_classes:
        stack, linear = ensemble.StackingClassifier, linear_model.LogisticRegression(max_iter=1000)
        forest, lightgbm, xgboost = ensemble.RandomForestClassifier, LGBMClassifier, XGBClassifier
    else:
        stack, linear = ensemble.StackingRegressor, linear_model.RidgeCV(np.logspace(-3, 3, 13))
        forest, lightgbm, xgboost = ensemble.RandomForestRegressor, LGBMRegressor, XGBRegressor
    return stack(
        [
            ("linear", make_pipeline(_to_matrix(), linear)),
            ("forest", make_pipeline(_to_matrix(), forest(**shared))),
            ("lightgbm", lightgbm(verbose=-1, **shared)),
            ("xgboost", xgboost(enable_categorical=True, **shared)),
        ]
    )


def with_categories(train, test):
    """Text becomes categories with the training rows' levels."""
    train, test = train.copy(), test.copy()
    for name in train.select_dtypes(exclude="number"):
        levels = pd.CategoricalDtype(sorted(train[name].dropna().unique()))
        train[name] = train[name].astype(levels)
        test[name] = test[name].where(test[name].isin(levels.categories)).astype(levels)
    return train, test


def _to_matrix():
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (levels, make_column_selector(dtype_include="category")),
    )
