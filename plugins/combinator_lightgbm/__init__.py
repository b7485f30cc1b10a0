"""LightGBM as the learner `lightgbm`, by name or from one of its scikit-learn estimators."""

from typing import Any

import combinator.plugin as cb
from combinator_lightgbm.learner import LightGBM
from combinator_lightgbm.parameters import ALIASES, HEEDED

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
    learner = LightGBM(**_one_spelling(obj))
    if learner.objective:
        return learner
    return learner.replace(objective=_IMPLIED_OBJECTIVES.get(type(obj).__name__))


def _one_spelling(wrapper: Any) -> dict[str, Any]:
    """A wrapper always has its own parameters, so another spelling takes the place of one."""
    parameters: dict[str, Any] = wrapper.get_params(deep=False)
    own = type(wrapper)().get_params(deep=False)
    for alias, value in list(parameters.items()):
        name = ALIASES.get(alias, "")
        if name not in own or value is None or parameters.get(name) in (None, value):
            continue
        del parameters[name]
        if min(alias, name, key=lambda key: (key not in HEEDED, len(key), key)) == name:
            cb.warn(
                f"{alias}={value!r} is used here, though {type(wrapper).__name__} alone ignores "
                f"it. Write {name}={value!r}."
            )
    return parameters
