"""XGBoost as the learner `xgboost`, by name or from one of its scikit-learn estimators."""

from typing import Any

import combinator.plugin as cb
from combinator_xgboost.learner import XGBoost


@cb.hookimpl
def combinator_learners() -> dict[str, type[cb.Learner]]:
    return {"xgboost": XGBoost}


@cb.hookimpl
def combinator_adapt(obj: Any) -> cb.Learner | None:
    # A user's subclass may fit in its own way, so it is left to the scikit-learn plugin.
    if type(obj).__module__ != "xgboost.sklearn":
        return None
    parameters = obj.get_params(deep=False)
    del parameters["enable_categorical"]  # it has no effect here, and its default varies
    if type(obj).__name__.startswith("XGBRF"):
        parameters |= {"forest": True, "num_parallel_tree": None}
    if parameters.get("num_boost_round"):
        cb.warn(f"num_boost_round is used here, though {type(obj).__name__} alone ignores it.")
    return XGBoost(**parameters)
