"""What the plugin registers. The estimator loads scikit-learn, so it waits for its first use."""

import combinator.plugin as cb
from combinator_forecast import model as model  # a saved file finds its classes once they exist
from combinator_forecast.series import LEARNERS
from combinator_forecast.target import Series


@cb.hookimpl
def combinator_learners() -> dict[str, type[cb.Learner]]:
    return LEARNERS


@cb.hookimpl
def combinator_targets() -> dict[str, type[cb.Target]]:
    return {"forecast": Series}
