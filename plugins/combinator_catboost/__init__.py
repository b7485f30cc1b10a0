"""CatBoost as the learner `catboost`, by name or from one of its scikit-learn estimators."""

from typing import Any

import combinator.plugin as cb
from combinator_catboost.learner import CatBoost
from combinator_catboost.parameters import COLUMN_TYPES

_IMPLIED_OBJECTIVES = {"CatBoostRegressor": "RMSE", "CatBoostClassifier": "Logloss"}


@cb.hookimpl
def combinator_learners() -> dict[str, type[cb.Learner]]:
    return {"catboost": CatBoost}


@cb.hookimpl
def combinator_adapt(obj: Any) -> cb.Learner | None:
    # A user's subclass may fit in its own way, so it is left to the scikit-learn plugin.
    if type(obj).__module__ != "catboost.core" or type(obj).__name__ not in _IMPLIED_OBJECTIVES:
        return None
    parameters = obj.get_params()
    # So is one that declares its columns' types, or holds the user's own code.
    measures = (parameters.get(key, "") for key in ("loss_function", "objective", "eval_metric"))
    if COLUMN_TYPES & parameters.keys() or not all(isinstance(own, str) for own in measures):
        return None
    if "objective" in parameters:  # a regressor has its default `loss_function` beside it
        parameters.pop("loss_function", None)
    try:
        learner = CatBoost(**parameters)
    except cb.SpecError:  # or has a setting that only the library serves
        return None
    return learner.replace(objective=learner.objective or _IMPLIED_OBJECTIVES[type(obj).__name__])
