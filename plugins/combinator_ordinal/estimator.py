"""The estimator for ordered classes."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_ordinal.order import checked_order
from combinator_ordinal.sets import ranges_of_classes
from combinator_ordinal.target import OrderedClasses


class Ordinal(cb.Estimator):
    """Predicts classes that have an order, such as ratings, grades or stages.

    Parameters
    ----------
    learner : Learner, str or estimator, optional
        What to fit: `ordered_logit`, any classifier or regressor, or an ensemble of them. By
        default, the preset "default".
    order : list, optional
        The classes from the lowest up. It may name some that no row has. Without it, `y` must be
        an ordered categorical or numbers.
    random_state, n_jobs, cache, verbose, time_limit, warm_start, roles, cache_limit
        As for `Regressor`.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, from the lowest up.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(30)], ["low"] * 10 + ["mid"] * 10 + ["high"] * 10
    >>> model = cb.Ordinal("ordered_logit", order=["low", "mid", "high"]).fit(X, y)
    >>> model.predict([[2], [15], [28]]).tolist()
    ['low', 'mid', 'high']
    """

    task: ClassVar[str] = "ordinal"

    def __init__(
        self,
        learner: Any = None,
        order: Any = None,
        *,
        random_state: Any = None,
        n_jobs: int | None = None,
        cache: Any = None,
        verbose: bool = False,
        time_limit: float | None = None,
        warm_start: bool = False,
        roles: Any = None,
        cache_limit: float | None = 10.0,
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
        self.order = order

    def check_settings(self) -> None:
        """Raise a SpecError if `order` is wrong, whatever the rows."""
        checked_order(self.order)

    def target_kind(self) -> OrderedClasses:
        """What reads `y`, in the given order."""
        order = checked_order(self.order) or ()
        return OrderedClasses(len(order), np.array(order, dtype=object))

    @property
    def classes_(self) -> cb.Array:
        """The labels, from the lowest up."""
        labels: cb.Array = self.fitted_result().kind.names
        return labels

    def predict(self, X: Any) -> cb.Array:
        """Predict the median class, which misses the true one by the fewest classes on average.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.

        Returns
        -------
        ndarray of shape (rows,)
            Labels from `classes_`.
        """
        return super().predict(X)

    @cb.by_partition("classes_")
    def predict_proba(self, X: Any) -> cb.Floats:
        """Predict the probability of each class.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.

        Returns
        -------
        ndarray of shape (rows, classes)
            Probabilities, in the order of `classes_`. Each row sums to 1.
        """
        return self.predict_raw(X)

    @cb.by_partition()
    def predict_set(self, X: Any, level: float = 0.9, by_class: bool | None = True) -> pd.DataFrame:
        """Predict runs of neighbouring classes that hold the true one with probability `level`.

        The sets are conformal, from the ensemble's held-out probabilities. A set has no holes, and
        holds the class that `predict` gives.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.
        level : float, default 0.9
            The probability that the set holds the true class, above 0 and below 1.
        by_class : bool, default True
            If True, the level holds for the rows of each class, and every set reaches to a class
            with too few held-out rows. False gives the smaller sets that hold it over all rows.

        Returns
        -------
        DataFrame of bool
            A column for each of `classes_`, true where that class is in the row's set.

        Raises
        ------
        SpecError
            If the model held no rows out. Make its learner the only member of a `Stack`.
        DataError
            If too few rows were held out for this level.
        """
        sets = ranges_of_classes(self.model_, self.predict_raw(X), level, by_class)
        return pd.DataFrame(sets, X.index if isinstance(X, pd.DataFrame) else None, self.classes_)
