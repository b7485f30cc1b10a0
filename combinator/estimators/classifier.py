"""The estimator for classes."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NoReturn

import attrs
import pandas as pd
from sklearn.base import ClassifierMixin

from combinator.arrays import Array, Floats, Ints
from combinator.contracts.abilities import Decides, ability
from combinator.contracts.context import Context
from combinator.data.class_codes import positive_code, with_positive
from combinator.data.features import Features
from combinator.data.targets import Target, Task
from combinator.data.training import Training
from combinator.engine.caching.store import DEFAULT_GIGABYTES
from combinator.engine.execution.unit import within_fit
from combinator.engine.members.guards import guarded
from combinator.errors import SpecError, Worded
from combinator.estimators.base import Estimator
from combinator.estimators.class_sets import class_sets, least_probabilities, record_for_sets
from combinator.estimators.costs import cost_matrix, decisions, read_costs
from combinator.estimators.frames import index_of
from combinator.estimators.partitions import by_partition
from combinator.estimators.positive import positive_of
from combinator.estimators.result import Result
from combinator.estimators.stand_in import handed_over


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """A scikit-learn estimator that fits any learner or ensemble to class labels.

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
    costs : dict, optional
        `{true class: cost of missing it}`, or `{true class: {predicted class: cost}}`. A mistake
        that is not named costs 1. `predict` then gives the class of least expected cost, and the
        probabilities stay as they are. Costs can be set on a fitted model, with no new fit.
    roles : dict, optional
        The columns of `X`, by name or position, that are its "groups", "time" or "weight". The
        time is learnt from, and so are the groups if there is a time. Only those are needed to
        predict.
    cache_limit : float or None, default 10.0
        The gigabytes that the cache may hold; None for no limit. The fits that were used least
        recently go first.
    positive : label, optional
        Of two classes, the one that metrics, curves and the report are about. By default it is
        True or 1 for such labels, and otherwise the class with fewer rows. It can be set on a
        fitted model.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, sorted. For several targets it is a list of those.
    positive_ : label or None
        That class; None if there are more than two.
    model_ : Model
        The fitted object. A stack's fitted members are in `model_.members`.
    weights_ : dict of str to float
        Each member's weight, if the model is a weighted sum of members.
    held_out_ : DataFrame
        The members' predictions for training rows that they were not fitted on.
    held_out_prediction_ : ndarray of shape (rows, classes)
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
    >>> X, y = [[x] for x in range(20)], ["small"] * 10 + ["large"] * 10
    >>> model = cb.Classifier(cb.Stack(["linear", "constant"]), random_state=0).fit(X, y)
    >>> model.predict([[2], [17]]).tolist()
    ['small', 'large']
    >>> model.classes_.tolist()
    ['large', 'small']
    >>> model.predict_proba([[2]]).round()
    array([[0., 1.]])
    """

    task: ClassVar[Task] = "classification"

    def __init__(
        self,
        learner: Any = None,
        *,
        random_state: Any = None,
        n_jobs: int | None = None,
        cache: Any = None,
        verbose: bool = False,
        time_limit: float | None = None,
        warm_start: bool = False,
        costs: Any = None,
        roles: Any = None,
        cache_limit: float | None = DEFAULT_GIGABYTES,
        positive: Any = None,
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
        self.costs = costs
        self.positive = positive

    def read_training(self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any) -> Training:
        """The rows. Inside another fit, settings that name classes are refused."""
        for name in "costs", "positive":
            if getattr(self, name) is not None and within_fit.get():
                raise SpecError(
                    "a Classifier inside another sees only the codes of the classes. Give this to "
                    "the outermost Classifier.",
                    name,
                )
        return super().read_training(X, y, sample_weight, groups, time)

    def settled(self, training: Training) -> Training:
        """The rows, which know the positive class. Costs are checked before any work is done."""
        cost_matrix(self.costs, training.data.target.names)
        return training._replace(data=with_positive(training.data, self.positive))

    def check_settings(self) -> None:
        """Raise a SpecError if `costs` or `positive` is wrong, whatever the classes."""
        if self.costs is not None:
            read_costs(self.costs)
        if not pd.api.types.is_hashable(self.positive):
            raise SpecError("it must be the label of one class.", "positive")

    def decision_rule(self, kind: Target) -> Callable[[Floats], Array] | None:
        """With `costs`, what gives the code of the class of least expected cost."""
        matrix = cost_matrix(self.costs, kind.names)
        return None if matrix is None else functools.partial(decisions, matrix=matrix)

    @property
    @handed_over
    def classes_(self) -> Array:
        """The labels, sorted."""
        assert self._result.classes is not None
        return self._result.classes

    @property
    @handed_over
    def positive_(self) -> Any:
        """Of two classes, the one that metrics, curves and the report are about; else None."""
        code = positive_of(self)
        return None if code is None else self.classes_.tolist()[code]

    @by_partition()
    @handed_over
    def predict(self, X: Any) -> Array:
        """Predict the class of least expected cost.

        Without `costs` that is the most probable class, unless the model has a rule of its own.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.

        Returns
        -------
        ndarray of shape (rows,)
            Labels, of the same type as those given to `fit`; or (rows, targets).
        """
        labels: Array = self.classes_[self._decisions(X)]
        return labels

    @by_partition("classes_")
    @handed_over
    def predict_proba(self, X: Any) -> Floats:
        """Predict the probability of each class.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.

        Returns
        -------
        ndarray of shape (rows, classes)
            Probabilities, in the order of `classes_`. Each row sums to 1. Several targets give a
            list of these.
        """
        return self.predict_raw(X)

    @by_partition()
    @handed_over
    def predict_set(self, X: Any, level: float = 0.9, by_class: bool | None = None) -> pd.DataFrame:
        """Predict sets of classes that hold a new row's true class with probability `level`.

        The sets are conformal, from the ensemble's held-out probabilities. A set always holds
        the class that `predict` gives, so it is never empty.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.
        level : float, default 0.9
            The probability that the set holds the true class, above 0 and below 1.
        by_class : bool, optional
            If True, the level holds for the rows of each class, and a class with too few held-out
            rows is in every set. False gives the smaller sets that hold it over all rows. By
            default it is True, but a model saved in format 1 or 2 keeps the sets that it gave.

        Returns
        -------
        DataFrame of bool
            A column for each of `classes_`, true where that class is in the row's set. Several
            targets give a list of these.

        Raises
        ------
        SpecError
            If the model held no rows out. Make its learner the only member of a `Stack`.
        DataError
            If too few rows were held out for this level.

        Examples
        --------
        >>> import combinator as cb
        >>> X, y = [[x] for x in range(40)], ["small"] * 20 + ["large"] * 20
        >>> model = cb.Classifier(cb.Stack(["linear"]), random_state=0).fit(X, y)
        >>> model.predict_set([[2], [37]])
           large  small
        0  False   True
        1   True  False
        """
        record = record_for_sets(self.model_, level, by_class)
        is_as_saved = by_class is None and record.keeps_older_rules
        each_class = not is_as_saved if by_class is None else bool(by_class)
        least = least_probabilities(record, float(level), each_class)
        probabilities = self.predict_raw(X)
        predicted = None if is_as_saved else self._decisions(X, probabilities)
        return pd.DataFrame(class_sets(probabilities, least, predicted), index_of(X), self.classes_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy of `predict`.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. If they have the column of the role "weight", it weighs them.
        y : array-like of shape (rows,)
            Their true labels.
        sample_weight : array-like of shape (rows,), optional
            Relative weights, if `X` holds none.

        Returns
        -------
        float
            The accuracy, which is 1 at best.
        """
        weight = self._weight_to_score(X, sample_weight)
        if stand_in := self.stand_in():
            return float(stand_in.answer("score", X, y, weight))
        return float(super().score(X, y, weight))

    @handed_over
    def staged_predict(self, X: Any) -> Iterator[Array]:
        """Predict labels with a boost after each of its rounds.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.

        Yields
        ------
        ndarray of shape (rows,)
            The labels after one more round.
        """
        return map(self._labels, self._staged(X))

    @handed_over
    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Predict probabilities with a boost after each of its rounds.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.

        Yields
        ------
        ndarray of shape (rows, classes)
            The probabilities after one more round.
        """
        return self._staged(X)

    def predict_interval(self, X: Any, level: float = 0.9) -> NoReturn:
        """Raise `SpecError`, since intervals are for values. Use `predict_proba` for classes."""
        instead = Worded("use predict_proba or predict_set.", "give --set.")
        raise SpecError(["Intervals are for values. For classes, ", instead])

    def _decisions(self, X: Any, probabilities: Floats | None = None) -> Ints:
        """The codes of the predicted classes. `probabilities` are those of `X`, if at hand."""
        rule = ability(self._result.fitted, Decides) if self.costs is None else None
        if rule and len(x := self.read_rows(X)[0]):

            def decide(rows: Features) -> Ints:
                codes: Ints | None = rule.decide(rows)
                return self._result.fitted.predict(rows).argmax(axis=1) if codes is None else codes

            with self._limits(x), guarded("predicting"):
                return x.by_blocks(decide)
        probabilities = self.predict_raw(X) if probabilities is None else probabilities
        return decisions(probabilities, cost_matrix(self.costs, self.classes_))

    def _labels(self, probabilities: Floats) -> Array:
        matrix = cost_matrix(self.costs, self.classes_)
        labels: Array = self.classes_[decisions(probabilities, matrix)]
        return labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags

    def _completed(self, result: Result, training: Training, context: Context) -> Result:
        return attrs.evolve(result, positive=positive_code(training.data.replace(positive=None)))
