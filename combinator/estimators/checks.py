"""What is checked before any work is done, by `fit` and `evaluate` alike."""

from combinator.contracts.learner import Learner
from combinator.data.leaks import warn_of_leaks
from combinator.data.training import Training
from combinator.data.wild_cells import warn_of_wild_values
from combinator.engine.execution.unit import within_fit
from combinator.engine.members.guards import check
from combinator.engine.resampling.cv import ordered_by
from combinator.estimators.lost_levels import warn_of_lost_levels


def check_training(learner: Learner, training: Training) -> None:
    """Refuse a recipe that does not suit the rows, and warn of columns that will mislead it."""
    data = training.data
    check(learner, data)
    warn_of_leaks(ordered_by(learner, data))
    if not within_fit.get():  # the outer fit has named them, by the user's own rows
        warn_of_wild_values(data, training.exposed)
    warn_of_lost_levels(learner, data)
