"""LightGBM as the learner `lightgbm`, by name or from one of its scikit-learn estimators."""

from typing import Any

import combinator as cb
from combinator_lightgbm.learner import LightGBM

_IMPLIED_OBJECTIVES = {
    "LGBMRegressor": "regression",
    "LGBMClassifier": "binary",
    "LGBMRanker": "lambdarank",
}


@cb.hookimpl
def combinator_learners() -> dict[str, type[cb.Learner]]:
    return {"lightgbm": LightGBM}


@cb.hookimpl
def combinator_adapt(obj: Any) -> cb.Learner | None:
    # A user's subclass may fit in its own way, so it is left to the scikit-learn plugin.
    if type(obj).__module__ != "lightgbm.sklearn":
        return None
    learner = LightGBM(**obj.get_params(deep=False))
    if learner.objective:
        return learner
    return learner.replace(objective=_IMPLIED_OBJECTIVES.get(type(obj).__name__))
