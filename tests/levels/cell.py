"""One stated level on one kind of data whose truth is known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

ERRORS_ALLOWED = 3


class Cell(NamedTuple):
    """`trial` draws a data set, and gives the share of its rows covered, or whether a test rejects.

    bound : "both" if the real level should equal the stated one; "below" if it need only reach
        it; "above" if it need only stay under it.
    quick_trials : how many of the trials the tests run.
    """

    figure: str
    data: str
    stated: float
    trial: Callable[[np.random.Generator], float]
    trials: int
    bound: str = "both"
    quick_trials: int = 0

    def simulate(self, trials=None):
        """The real level, and its standard error over the trials."""
        count = trials or self.trials
        found = np.array([self.trial(np.random.default_rng([seed, 1])) for seed in range(count)])
        is_binary = np.isin(found, (0, 1)).all()
        spread = np.sqrt(self.stated * (1 - self.stated)) if is_binary else found.std(ddof=1)
        return found.mean(), spread / np.sqrt(count)

    def holds(self, level, error):
        too_low = level < self.stated - ERRORS_ALLOWED * error and self.bound != "above"
        too_high = level > self.stated + ERRORS_ALLOWED * error and self.bound != "below"
        return not (too_low or too_high)
