"""The estimator of times to an event."""

from typing import Any, Self

import numpy as np

import combinator.plugin as cb
from combinator_survival.concordance import Concordance
from combinator_survival.curves import Timeline
from combinator_survival.reading import read_times, time_first
from combinator_survival.target import Durations


class Survival(cb.Estimator):
    """Predicts the time to an event, from rows of which some were censored before it.

    `predict` gives a risk from 0 to 1, which is higher for a sooner event: the chance of having
    had the event, averaged over `times_`.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator, optional
        What to fit; by default a stack that needs no tuning. A classifier learns `Hazards`, and
        "constant" is the Kaplan-Meier curve.
    random_state, n_jobs, cache, verbose, time_limit, warm_start, roles, cache_limit
        As for `Regressor`.

    Examples
    --------
    >>> import combinator as cb
    >>> y = [[2, True], [3, False], [5, True], [8, True]]
    >>> model = cb.Survival("constant").fit([[1], [2], [3], [4]], y)
    >>> model.predict_survival([[1]], times=[1, 4, 6])
    array([[1.   , 0.75 , 0.375]])
    """

    task = "survival"

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit the learner to a table.

        Parameters
        ----------
        X : table of shape (rows, columns)
            What was known of each subject at its start, in any form that `Regressor` takes.
        y : table of shape (rows, 2), or scikit-survival's structured array
            The time, and then 1 or True if the event happened at it, or 0 or False if the subject
            was last seen then. Durations of pandas or NumPy are read as days.
        sample_weight : array-like of shape (rows,), optional
            Relative weights. A zero removes the row.
        groups : array-like of shape (rows,), optional
            Each row's group. Unless there is `time`, no group is on both sides of a split.
        time : array-like of shape (rows,), optional
            The period in which each subject started. Every split then goes forward in time.

        Returns
        -------
        self
            This estimator, fitted.

        Raises
        ------
        DataError
            If a time or an event cannot be read, their columns are swapped, or there is no event.
        """
        return super().fit(X, time_first(y), sample_weight, groups, time)

    @cb.by_partition("times")
    def predict_survival(self, X: Any, times: Any) -> cb.Floats:
        """Predict the chance of having had no event up to and at each time.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.
        times : array-like of shape (times,)
            Any times from 0, in the units of the fit.

        Returns
        -------
        ndarray of shape (rows, times)
            Curves that never rise with time. They stay level after the last event of the fit.
        """
        return self._timeline.survival(self.predict_raw(X), read_times(times))

    @cb.by_partition("levels")
    def predict_quantiles(self, X: Any, levels: Any = (0.25, 0.5, 0.75)) -> cb.Floats:
        """Predict the times by which the event has happened with given chances.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.
        levels : array-like of shape (levels,), default (0.25, 0.5, 0.75)
            Chances between 0 and 1. That of 0.5 gives the median time.

        Returns
        -------
        ndarray of shape (rows, levels)
            The times; infinite where the curve does not fall that far.
        """
        chances = np.atleast_1d(levels)
        is_list = chances.ndim == 1 and chances.dtype.kind == "f"
        if not (is_list and ((chances > 0) & (chances < 1)).all()):
            raise cb.SpecError(f"expected numbers between 0 and 1, but got {levels!r}.", "levels")
        return self._timeline.quantiles(self.predict_raw(X), chances)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure Harrell's C, which is 0.5 for guesses and 1 for a perfect order.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. If they have the column of the role "weight", it weighs them.
        y : table of shape (rows, 2), or scikit-survival's structured array
            Their times and events.
        sample_weight : array-like of shape (rows,), optional
            Relative weights, if `X` holds none. A zero removes the row.

        Returns
        -------
        float
            Of the pairs whose order is known, the share in which the row with the higher `predict`
            had the event first. It is NaN if there is no such pair.
        """
        rows, data = self.read_outcomes(X, y, sample_weight)
        return Concordance().measure(data.y, self.predict_raw(X)[rows], data.unit_weight)

    @property
    def times_(self) -> cb.Floats:
        """The times, at most 50, at which `predict_raw` and `held_out_` give their curves."""
        return self._timeline.times.copy()

    def read_training(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any
    ) -> cb.Training:
        training = super().read_training(X, time_first(y), sample_weight, groups, time)
        if (data := training.data).weight is None:
            return training
        # A kind reads the target without the weights, which also shape the curves.
        kind = Durations(Timeline.of(data.y, data.unit_weight))
        return training._replace(data=data.posed(data.y, kind))

    def read_outcomes(self, X: Any, y: Any, sample_weight: Any) -> tuple[cb.Ints, cb.Data]:
        return super().read_outcomes(X, time_first(y), sample_weight)

    @property
    def _timeline(self) -> Timeline:
        kind = self.fitted_result().kind
        assert isinstance(kind, Durations)
        return kind.timeline
