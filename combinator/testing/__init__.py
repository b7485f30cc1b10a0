"""Checks of a plugin's recipes against their contracts. They need no test framework."""

from combinator.testing.boosters import check_booster
from combinator.testing.combiners import check_combiner
from combinator.testing.learners import check_learner
from combinator.testing.losses import check_loss
from combinator.testing.metrics import check_metric
from combinator.testing.targets import check_target

__all__ = [
    "check_booster",
    "check_combiner",
    "check_learner",
    "check_loss",
    "check_metric",
    "check_target",
]
