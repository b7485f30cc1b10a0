"""The contract of a member that reads one series at a time."""

from abc import ABC, abstractmethod
from typing import NoReturn

import combinator.plugin as cb


class SeriesModel(cb.Stateful, ABC):
    """What was learnt from one series. Its attrs fields are what is saved."""

    @abstractmethod
    def forecast(self, y: cb.Floats, horizon: int) -> cb.Floats:
        """The `horizon` periods that follow the history `y`, with no parameter learnt anew.

        `y` has one value for each period, and NaN in a gap. At least one value is known. It may
        start and end elsewhere than the history of the fit.
        """


class SeriesLearner(cb.Learner, ABC):
    """A member of a `cb.Forecaster` that is fitted to each series alone, and reads no column."""

    traits = cb.Traits(tasks=("regression",), weights=True, missing=True, categories=True)

    @abstractmethod
    def fit_series(self, y: cb.Floats, season: int) -> SeriesModel:
        """Learn from one history, with NaN in its gaps and at least one known value.

        `season` is the number of periods in a cycle, and 1 if there is none.
        """

    def check(self, data: cb.Data) -> NoReturn:
        raise cb.SpecError(
            "this learner forecasts a series from its own past, and reads no columns. Give it to "
            "cb.Forecaster, alone or as a member of its outermost stack."
        )

    def fit(self, data: cb.Data, context: cb.Context) -> cb.Model:
        self.check(data)
