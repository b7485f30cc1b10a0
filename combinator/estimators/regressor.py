"""The estimator for values."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin

from combinator.arrays import Floats
from combinator.contracts.abilities import HasIntervals
from combinator.contracts.context import Context
from combinator.contracts.fields import Bounds, conform
from combinator.data.features import Features
from combinator.data.targets import Task
from combinator.data.training import Training
from combinator.errors import SpecError, located
from combinator.estimators.base import Estimator
from combinator.estimators.bounds import NO_SPREAD, interval_from, quantiles_from, with_bounds
from combinator.estimators.partitions import by_partition
from combinator.estimators.result import Result
from combinator.estimators.stand_in import handed_over

Probability = Annotated[float, Bounds(0, 1, "both")]


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """A scikit-learn estimator that fits any learner or ensemble to a numeric target.

    Parameters
    ----------
    learner : Learner, str or estimator, optional
        What to fit: a recipe, its registry name, or any object that a plugin adapts, such as a
        scikit-learn estimator. By default, the preset "default".
    random_state : int, Generator or RandomState, optional
        The seed. The same integer gives the same numbers at any `n_jobs`.
    n_jobs : int, optional
        Threads for the whole nested fit. None is one, and -1 is every core.
    cache : str or path, optional
        A folder that keeps finished fits, so that none is made twice. It holds pickles: use only
        one that nobody else can write to.
    verbose : bool, default False
        Whether to show a progress bar.
    time_limit : float, optional
        Seconds of wall time for a fit, compiling aside. Members stop early, use fewer rows or are
        skipped to keep to it, and `summary()` says which.
    warm_start : bool, default False
        Whether to keep finished fits in memory, so that the next `fit` on the same rows refits
        only the members that changed.
    roles : dict, optional
        The columns of `X`, by name or position, that are its "groups", "time", "weight" or
        "exposure". The time is learnt from, and so are the groups if there is a time. With an
        exposure the model learns a rate, weighted by exposure, and predicts rate times exposure.
        Of the roles, only those columns are needed to predict.
    cache_limit : float or None, default 10.0
        The gigabytes that the cache may hold; None for no limit. The fits that were used least
        recently go first.

    Attributes
    ----------
    model_ : Model
        The fitted object. A stack's fitted members are in `model_.members`.
    weights_ : dict of str to float
        Each member's weight, if the model is a weighted sum of members.
    held_out_ : DataFrame
        The members' predictions for training rows that they were not fitted on.
    held_out_prediction_ : ndarray of shape (rows,)
        The ensemble's own, from members and a combiner that did not see the row.
    estimators_ : dict
        After a fit of several targets, a fitted estimator of each, by its name.
    n_features_in_ : int
        How many columns `fit` saw.
    feature_names_in_ : ndarray of str
        Their names, if the table had any.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(20)], [2.0 * x + 1 for x in range(20)]
    >>> stack = cb.Stack({"line": cb.learner("linear", penalty=0), "mean": "constant"})
    >>> model = cb.Regressor(stack, random_state=0).fit(X, y)
    >>> round(model.weights_["line"], 2)
    1.0
    >>> model.predict([[30]]).round(1)
    array([61.])
    """

    task: ClassVar[Task] = "regression"

    @by_partition()
    @handed_over
    def predict(self, X: Any) -> Floats:
        """Predict the target.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.

        Returns
        -------
        ndarray of shape (rows,)
            The predictions. For several targets they are (rows, targets).
        """
        predictions = self.predict_raw(X)
        return predictions if predictions.flags.writeable else predictions.copy()

    @by_partition(("lower", "upper"))
    @handed_over
    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """Predict bounds that hold a new row's target with probability `level`.

        They are as wide, and as lopsided, as each row needs. A stack, a bag or a boost with
        `patience` learns that from its held-out errors; `linear_bma` and `gp` use their posterior.
        Bounds are never negative if no training target was, and a share's stay within 0 to 1.
        They are bounds for the target even if the model predicts one of its quantiles.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.
        level : float, default 0.9
            The probability that a new row's target lies inside, above 0 and below 1.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and the upper bounds. For several targets they are (rows, targets, 2).

        Raises
        ------
        SpecError
            If the model has no intervals. Make its learner the only member of a `Stack`.

        Examples
        --------
        >>> import combinator as cb
        >>> X, y = [[x] for x in range(40)], [x + (-1) ** x for x in range(40)]
        >>> model = cb.Regressor(cb.Stack(["linear"]), random_state=0).fit(X, y)
        >>> model.predict_interval([[20]], level=0.9).round()
        array([[19., 21.]])
        """
        with located("level"):
            level = conform(level, Probability)
        return self._bounds(X, 2, interval_from, level)

    @by_partition("levels")
    @handed_over
    def predict_quantiles(self, X: Any, levels: Sequence[float] | Floats) -> Floats:
        """Predict the values that a new row's target stays under with these probabilities.

        They come from one distribution for each row, so they never cross, and the bounds of
        `predict_interval` are two of them.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.
        levels : sequence of float
            Probabilities above 0 and below 1, in any order.

        Returns
        -------
        ndarray of shape (rows, levels)
            A column for each level, in the order given; or (rows, targets, levels).

        Raises
        ------
        SpecError
            If the model has no intervals. Make its learner the only member of a `Stack`.

        Examples
        --------
        >>> import combinator as cb
        >>> X, y = [[x] for x in range(40)], [x + (-1) ** x for x in range(40)]
        >>> model = cb.Regressor(cb.Stack(["linear"]), random_state=0).fit(X, y)
        >>> model.predict_quantiles([[20]], [0.05, 0.5, 0.95]).round()
        array([[19., 20., 21.]])
        """
        with located("levels"):
            given = np.atleast_1d(np.asarray(levels, dtype=object))
            if given.ndim > 1 or not given.size:
                raise SpecError("must be a list of probabilities, such as [0.1, 0.5, 0.9].")
            asked = np.array([conform(level, Probability) for level in given])
        return self._bounds(X, len(asked), quantiles_from, asked)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the R² of `predict`.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. If they have the column of the role "weight", it weighs them.
        y : array-like of shape (rows,)
            Their true values.
        sample_weight : array-like of shape (rows,), optional
            Relative weights, if `X` holds none.

        Returns
        -------
        float
            The R², which is 1 at best.
        """
        weight = self._weight_to_score(X, sample_weight)
        if stand_in := self.stand_in():
            return float(stand_in.answer("score", X, y, weight))
        return float(super().score(X, y, weight))

    @handed_over
    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Predict with a boost after each of its rounds.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.

        Yields
        ------
        ndarray of shape (rows,)
            The predictions after one more round.
        """
        return self._staged(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _completed(self, result: Result, training: Training, context: Context) -> Result:
        return with_bounds(result, training, context)

    def _bounds(self, X: Any, count: int, bounds: Callable[..., Floats], asked: Any) -> Floats:
        """(rows, count)"""
        self._need(HasIntervals, NO_SPREAD)
        x, exposure = self.read_rows(X)
        if not len(x):
            return np.empty((0, count))

        def of_block(block: Features) -> Floats:
            own = exposure if exposure is None or block is x else exposure[block.origin]
            return bounds(self._result, block, own, asked)

        with self._limits(x):
            return self._complete(x.by_blocks(of_block))
