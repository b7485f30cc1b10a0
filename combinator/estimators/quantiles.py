"""The estimator behind a combination of quantile forecasts."""

from typing import Annotated, Any

from combinator.arrays import Floats
from combinator.contracts.fields import Bounds, conform
from combinator.data.quantiles import DECILES_AND_MEDIAN, Quantiles, ValueQuantiles, rising_levels
from combinator.engine.caching.store import DEFAULT_GIGABYTES
from combinator.errors import located
from combinator.estimators.base import Estimator
from combinator.estimators.partitions import by_partition


class QuantileEstimator(Estimator):
    """Predicts a number's quantiles, as (rows, levels), from members that give quantiles.

    Parameters
    ----------
    learner, random_state, n_jobs, cache, verbose, time_limit, warm_start, roles, cache_limit
        As for `Regressor`.
    levels : sequence of float, default (0.1, 0.5, 0.9)
        Rising probabilities, above 0 and below 1.
    """

    task = "quantiles"

    def __init__(
        self,
        learner: Any = None,
        *,
        levels: Any = DECILES_AND_MEDIAN,
        random_state: Any = None,
        n_jobs: int | None = None,
        cache: Any = None,
        verbose: bool = False,
        time_limit: float | None = None,
        warm_start: bool = False,
        roles: Any = None,
        cache_limit: float | None = DEFAULT_GIGABYTES,
    ) -> None:
        super().__init__(
            learner,
            random_state=random_state,
            n_jobs=n_jobs,
            cache=cache,
            verbose=verbose,
            time_limit=time_limit,
            warm_start=warm_start,
            roles=roles,
            cache_limit=cache_limit,
        )
        self.levels = levels

    def target_kind(self) -> ValueQuantiles:
        with located("levels"):
            return ValueQuantiles(rising_levels(self.levels))

    def check_settings(self) -> None:
        self.target_kind()

    @by_partition("levels")
    def predict_quantiles(self, X: Any, levels: Any) -> Floats:
        """(rows, levels), at any levels from the lowest to the highest of the fit."""
        predictions = self.predict_raw(X)
        with located("levels"):
            return Quantiles(self._result.kind.names).at(predictions, levels)

    @by_partition(("lower", "upper"))
    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """(rows, 2), the quantiles that have this probability between them and equal tails."""
        predictions = self.predict_raw(X)
        with located("level"):
            level = conform(level, Annotated[float, Bounds(0, 1, "both")])
            ends = (1 - level) / 2, (1 + level) / 2
            return Quantiles(self._result.kind.names).at(predictions, ends)
