"""Checks of a plugin's recipes against their contracts. They need no test framework."""

from combinator.tools.kit.boosters import check_booster
from combinator.tools.kit.combiners import check_combiner
from combinator.tools.kit.learners import check_learner
from combinator.tools.kit.losses import check_loss
from combinator.tools.kit.metrics import check_metric
from combinator.tools.kit.targets import check_target

__all__ = [
    "check_booster",
    "check_combiner",
    "check_learner",
    "check_loss",
    "check_metric",
    "check_target",
]
