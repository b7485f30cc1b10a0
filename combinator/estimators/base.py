"""The estimator of any kind of target."""

import copyreg
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from combinator.arrays import Array, Floats, Ints, known_rows
from combinator.bundled.losses.choosing import loss_for
from combinator.contracts.abilities import HasMembers, HasStages, HasSummary, ability
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.contracts.trials import Trials
from combinator.data import vectors
from combinator.data.cells import Cells
from combinator.data.dataset import Data
from combinator.data.exposure import amounts_of
from combinator.data.features import Features
from combinator.data.profile import FEWEST_CELLS
from combinator.data.source import Source
from combinator.data.targets import TASKS, Target, Task
from combinator.data.training import Training, read_outcomes, read_training
from combinator.engine.caching.memory import Memory
from combinator.engine.caching.store import DEFAULT_GIGABYTES
from combinator.engine.execution.threads import native_limits
from combinator.engine.execution.time_limit import in_time
from combinator.engine.execution.unit import within_fit
from combinator.engine.members.fitted import Fitted
from combinator.engine.registry.plugins import installed, target_of
from combinator.engine.specs.building import kind_of, resolve
from combinator.engine.specs.paths import nested_parameters, with_parameters
from combinator.ensembles.presets import preset
from combinator.ensembles.record import Record, record_of
from combinator.errors import (
    CombinatorError,
    DataError,
    Place,
    SpecError,
    about_target,
    located,
    suggest,
    warning_once,
)
from combinator.estimators.checks import check_training
from combinator.estimators.frames import index_of, members_frame
from combinator.estimators.lost_levels import expecting_new_levels
from combinator.estimators.partitions import by_partition, is_dask_frame
from combinator.estimators.profiling import with_profiles
from combinator.estimators.result import Result
from combinator.estimators.settings import context_of, deadline_of, setting, threads_of
from combinator.estimators.stand_in import StandIn, handed_over
from combinator.estimators.timing import account_for_time

# On fewer rows, setting thread limits would cost more than the prediction.
ROWS_WORTH_LIMITING = 100


class Estimator(BaseEstimator):  # type: ignore[misc]
    """The base of the estimator of any kind of target. A subclass states its `task`.

    If it has settings for reading `y`, it also overrides `target_kind`. `predict_raw` gives the
    predictions from which it can make methods of its own.

    Parameters
    ----------
    learner, random_state, n_jobs, cache, verbose, time_limit, warm_start, roles, cache_limit
        As for `Regressor`.

    Examples
    --------
    >>> import combinator as cb
    >>> class Plain(cb.Estimator):
    ...     task = "regression"
    >>> Plain("constant").fit([[1], [2]], [3, 5]).predict([[0]])
    array([4.])
    """

    task: ClassVar[Task]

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
        roles: Any = None,
        cache_limit: float | None = DEFAULT_GIGABYTES,
    ) -> None:
        self.learner = learner
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cache = cache
        self.verbose = verbose
        self.time_limit = time_limit
        self.warm_start = warm_start
        self.roles = roles
        self.cache_limit = cache_limit

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit the learner to a table.

        Parameters
        ----------
        X : table of shape (rows, columns)
            A pandas or polars frame, an Arrow table, an array, a list of rows or of dicts, a dict
            of columns, or a sparse matrix. It may hold text, dates and missing cells.
        y : array-like of shape (rows,)
            The target: numbers for a `Regressor`, and labels for a `Classifier`. Several columns
            are several targets, each of which may be missing in some rows.
        sample_weight : array-like of shape (rows,), optional
            Relative weights. A zero removes the row.
        groups : array-like of shape (rows,), optional
            Each row's group. Unless there is `time`, no group is on both sides of a split.
        time : array-like of shape (rows,), optional
            Each row's period. Every split then goes forward in time.

        Returns
        -------
        self
            This estimator, fitted.

        Raises
        ------
        SpecError
            If the recipe is wrong or does not suit the data, or `roles` gives an argument again.
        DataError
            If the table, or what comes with it, cannot be read.
        FitError
            If a learner fails.
        """
        started, deadline, learner = perf_counter(), deadline_of(self), self.recipe()
        roles = {"sample_weight": sample_weight, "groups": groups, "time": time}
        if (
            result := installed().hook.combinator_fit(estimator=self, X=X, y=y, **roles)
        ) is not None:
            return self.adopt(account_for_time(result, started, deadline, self.time_limit))
        if stand_in := self.stand_in_for(y):
            training = read_training(X, y, stand_in.kind, sample_weight, groups, time, self.roles)
            with warning_once():
                problems = self.checked_problems(stand_in, learner, training)
                with self._running() as context:
                    timed = context.replace(deadline=deadline)
                    fitted = in_time(lambda own: stand_in.fit(learner, training, own), timed)
            schema = expecting_new_levels(next(iter(problems.values())), learner).schema
            result = Result.of(fitted, training._replace(schema=schema), X, y)
            result = with_profiles(result, training.data)
            return self.adopt(account_for_time(result, started, deadline, self.time_limit))
        training = self.read_training(X, y, sample_weight, groups, time)
        self.check_training(learner, training)
        with self._running() as context:
            timed = context.replace(deadline=deadline)
            fitted = in_time(lambda own: self.fit_training(learner, training, own), timed)
            result = Result.of(fitted, expecting_new_levels(training, learner), X, y)
            result = with_profiles(self._completed(result, training, timed), training.data)
        return self.adopt(account_for_time(result, started, deadline, self.time_limit))

    def recipe(self) -> Learner:
        """What `learner` stands for."""
        return self._recipe_of(self.learner)

    def target_kind(self) -> Target:
        """What reads `y`. An estimator with settings of its own for that passes them here."""
        return target_of(self.task)

    def stand_in_for(self, y: Any) -> StandIn | None:
        """What acts for this estimator, if a plugin claims that `y`."""
        kind = installed().hook.combinator_claim(task=self.task, y=y)
        return None if kind is None else pkgutil.resolve_name(kind.stand_in)(self, kind)

    def stand_in(self) -> StandIn | None:
        """What acts for this estimator, if a plugin claimed the `y` of its fit."""
        kind = self._result.kind
        return pkgutil.resolve_name(kind.stand_in)(self, kind) if kind.stand_in else None

    def checked_problems(
        self, stand_in: StandIn, learner: Learner, training: Training
    ) -> dict[str, Training]:
        """Each target's own rows, checked as those of a fit are."""
        problems = {}
        for name, data in stand_in.problems(training.data).items():
            with about_target(name):
                problems[name] = self.settled(training._replace(data=data))
                self.check_training(learner, problems[name])
        return problems

    def settled(self, training: Training) -> Training:
        """The rows, with whatever this estimator's settings say about their target."""
        return training

    def result_of(self, fitted: Fitted, training: Training, context: Context) -> Result:
        """What `adopt` takes, for a model that a stand-in or a plugin fitted on one target."""
        return self._completed(Result.of(fitted, training, None, None), training, context)

    def check_settings(self) -> None:
        """Raise a SpecError if a parameter that a subclass adds is wrong, whatever the rows.

        Such parameters go into spec files and saved models, and are checked on the way.
        """

    def decision_rule(self, kind: Target) -> Callable[[Floats], Array] | None:
        """What stands in for `Prediction.decide` under these settings, such as costs; or None."""
        return None

    def trials(
        self,
        X: Any,
        y: Any,
        cv: Any,
        sample_weight: Any,
        groups: Any,
        time: Any,
        horizon: int | None,
    ) -> Trials | None:
        """Its own outer folds and rivals for these arguments of `evaluate`; None for the usual."""
        return None

    def later_trials(self, X: Any, y: Any, sample_weight: Any) -> Trials | None:
        """Its own predictions and rivals for the rows of `leaderboard`; None for the usual."""
        return None

    def read_training(self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any) -> Training:
        """The arguments of `fit` or `evaluate`, as the rows that a learner is fitted on."""
        kind = self.target_kind()
        return self.settled(read_training(X, y, kind, sample_weight, groups, time, self.roles))

    def check_training(self, learner: Learner, training: Training) -> None:
        """Refuse a recipe that does not suit the rows, before anything is fitted."""
        check_training(learner, training)

    def fit_training(self, learner: Learner, training: Training, context: Context) -> Fitted:
        """The whole fit. An estimator that poses its own problems to the learner overrides it."""
        fitted: Fitted = context.fit(learner, training.data)
        return fitted

    @by_partition()
    def predict(self, X: Any) -> Array:
        """Predict the target.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.

        Returns
        -------
        ndarray
            The decision for each row, as the kind of target makes it from `predict_raw`.
        """
        return self._result.kind.decide(self.predict_raw(X))

    @by_partition()
    def predict_raw(self, X: Any) -> Floats:
        """Predict in the form in which members are combined and losses are measured.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.

        Returns
        -------
        ndarray
            Values, probabilities, or whatever else this kind of target is predicted as.
        """
        return self._predictions(*self.read_rows(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the default loss of this kind of target, negated so that higher is better.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. If they have the column of the role "weight", it weighs them.
        y : array-like
            Their true targets, in the form that `fit` takes.
        sample_weight : array-like of shape (rows,), optional
            Relative weights, if `X` holds none. A zero removes the row.

        Returns
        -------
        float
            Minus the loss of `predict_raw`.
        """
        x, exposure = self.read_rows(X)
        rows, data = self._outcomes(x, X, y, sample_weight)
        predictions = self._predictions(x, exposure)[rows]
        return -loss_for(None, data).measure(data.y, predictions, data.unit_weight)

    @by_partition()
    @handed_over
    def predict_members(self, X: Any) -> pd.DataFrame:
        """Predict with each fitted member of a stack or a bag.

        Parameters
        ----------
        X : table of shape (rows, columns)
            New rows. A frame or dicts are matched by column name, and an array by position.

        Returns
        -------
        DataFrame
            A column for each fitted member; for classes, one for each member and class.
        """
        ensemble = self._need(HasMembers, "has no members. Use a Stack or a Bag.")
        x, exposure = self.read_rows(X)
        parts: dict[str, list[Floats]] = {}
        with self._limits(x), warning_once():
            for _, block in x.blocks():
                for name, own in ensemble.predict_members(block).items():
                    parts.setdefault(name, []).append(own)
        members = {n: amounts_of(np.concatenate(parts.pop(n)), exposure) for n in list(parts)}
        return members_frame(members, self._result.kind, index_of(X))

    def summary(self) -> pd.DataFrame:
        """Describe the fitted model in a table.

        Returns
        -------
        DataFrame
            For a stack, each member's `weight` and held-out `loss`, and then the ensemble's loss.
            A bag, a boost and some learners have tables of their own. A `status` column says
            what a time limit cut short or skipped. After a fit on a Dask DataFrame, `fitted_on`
            says which rows each member learnt from.

        Raises
        ------
        SpecError
            If this kind of model has no summary.
        """
        summary: pd.DataFrame = self._need(HasSummary, "has no summary.").summary()
        if rows := self._result.fitted_on:
            usual = rows.get("", "")
            summary = summary.assign(fitted_on=[rows.get(name, usual) for name in summary.index])
        cut = self._result.cut_short
        return summary.assign(status=f"cut short: {cut}") if cut else summary

    @property
    def model_(self) -> Any:
        """The fitted object."""
        return self._result.fitted.for_users

    @property
    def estimators_(self) -> dict[str, Self]:
        """After a fit of several targets, a fitted estimator of each, by its name."""
        if (stand_in := self.stand_in()) is None:
            raise AttributeError("This model has no estimators_: it has one target.")
        return dict(stand_in.estimators())

    @property
    def shrinking_(self) -> pd.DataFrame:
        """After `shrink`, the `members`, `kilobytes` and `added_loss` of the two models.

        The last is a share of the given model's held-out loss, with the allowance for choosing.
        """
        if not (figures := self._result.shrinking):
            raise AttributeError("This model has no shrinking_: cb.shrink did not make it.")
        return pd.DataFrame.from_dict(figures, orient="index")

    @property
    @handed_over
    def weights_(self) -> dict[str, float]:
        """Each member's weight, by its name. Only a weighted sum of members has this attribute."""
        if not isinstance(weights := getattr(self.model_, "weights", None), dict):
            raise AttributeError("This model has no weights_: its combiner is no weighted sum.")
        return dict(weights)

    @property
    @handed_over
    def held_out_(self) -> pd.DataFrame:
        """Held-out predictions for the rows given to `fit`; NaN on rows never held out."""
        record = self._record()
        record.warn_if_partial(record.predictions)
        result = self._result
        every_row = record.on_all_rows(record.predictions, result.n_rows)
        members = amounts_of(every_row, result.exposure).swapaxes(0, 1)
        return members_frame(
            dict(zip(record.names, members, strict=True)), result.kind, result.index
        )

    @property
    @handed_over
    def held_out_prediction_(self) -> Floats:
        """The ensemble's prediction for each row given to `fit`, from fits that did not see it.

        It is shaped as `predict` or `predict_proba`, with NaN on rows never held out.
        """
        record = self._record()
        record.warn_if_ahead()
        record.warn_if_partial(record.ensemble)
        every_row = record.on_all_rows(record.ensemble, self._result.n_rows)
        return amounts_of(every_row, self._result.exposure)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the estimator's parameters.

        Parameters
        ----------
        deep : bool, default True
            Whether to add the recipe's parameters at every depth, under their paths.

        Returns
        -------
        dict
            The values, by names that `set_params` takes.
        """
        parameters: dict[str, Any] = super().get_params(deep=False)
        if deep and self.learner is not None:
            try:
                nested = nested_parameters(self.recipe())
            except CombinatorError:  # scikit-learn wants a bad parameter reported by fit alone
                return parameters
            parameters |= {f"learner__{path}": value for path, value in nested}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters of the estimator, or of its recipe at any depth.

        Parameters
        ----------
        **parameters
            New values. A path such as `learner__members__xgb__max_depth` reaches inside the
            recipe, which is replaced by a changed copy.

        Returns
        -------
        self
            This estimator.

        Examples
        --------
        >>> import combinator as cb
        >>> model = cb.Regressor(cb.Stack(["linear", "tree"]))
        >>> model = model.set_params(learner__members__tree__max_depth=3)
        >>> model.learner.members["tree"].max_depth
        3
        """
        own, nested = self.get_params(deep=False), {}
        for path, value in parameters.items():
            if path.startswith("learner__"):
                nested[path.removeprefix("learner__")] = value
            elif path in own:
                own[path] = value
            else:
                raise SpecError(f'unknown parameter "{path}". {suggest(path, own)}')
        if nested:
            with located("learner"):
                own["learner"] = with_parameters(self._recipe_of(own["learner"]), nested, self.task)
        self.__dict__.update(own)  # last, so that a refused call changes nothing
        return self

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        """For pickle and copy, which take the attributes as they are."""
        return copyreg.__newobj__, (type(self),), super().__getstate__()  # type: ignore[attr-defined]

    def __getstate__(self) -> dict[str, Any]:
        """For skops, which takes only plain data."""
        attributes = {name: value for name, value in vars(self).items() if name != "_memory"}
        return {"packed": installed().hook.combinator_pack(attributes=attributes)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.keys() == {"packed"}:
            state = installed().hook.combinator_unpack(packed=state["packed"])
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "result_" in vars(self)

    def _repr_html_inner(self) -> str:
        """What scikit-learn's `_repr_html_` returns: the report, once there is a fit."""
        if not self.__sklearn_is_fitted__():
            return str(super()._repr_html_inner())
        return str(installed().hook.combinator_notebook_view(estimator=self))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        page = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self), **page}

    def adopt(self, result: Result) -> Self:
        """Become fitted, with a result that was made or stored elsewhere."""
        self.result_ = result
        names = result.roles.all_names(result.schema.names)
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if result.schema.named:
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def read_rows(self, X: Any) -> tuple[Features, Floats | None]:
        """The learnt columns of new rows, and the exposure that multiplies their predictions."""
        result, exposure = self._result, None
        if result.roles.positions:
            X, columns = result.roles.split(Source(X), result.schema)
            if "exposure" in columns:
                exposure = result.roles.read("exposure", columns["exposure"])
        x = result.schema.read(
            X, type(self).__name__, warns=not within_fit.get(), expects_gaps=result.fitted.abstains
        )
        if x.table.n_rows >= FEWEST_CELLS and result.batch_check and not within_fit.get():
            result.batch_check.warn(x)
        return x, exposure

    def read_outcomes(self, X: Any, y: Any, sample_weight: Any) -> tuple[Ints, Data]:
        """The positions of the new rows that have any weight, and those rows with their targets."""
        return self._outcomes(self.read_rows(X)[0], X, y, sample_weight)

    def role_columns(self, X: Any, training: Training | None = None) -> dict[str, Cells]:
        """By role, the columns of new rows, or of the table that `training` was read from."""
        roles, schema = (own := training or self._result).roles, own.schema
        return {
            role: cells.reset_index(drop=True).rename(roles.names.get(role, role))
            for role, cells in roles.split(Source(X), schema)[1].items()
        }

    def fitted_result(self) -> Result:
        """What `adopt` was given. Before a fit, this raises scikit-learn's `NotFittedError`."""
        return self._result

    @property
    def _result(self) -> Result:
        if "result_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.result_

    def _record(self) -> Record:
        record = record_of(self.model_)
        if record is None:
            raise AttributeError(
                "This fit made no held-out predictions. Use a Bag, or a Stack with cv set."
            )
        return record

    def _outcomes(self, x: Features, X: Any, y: Any, sample_weight: Any) -> tuple[Ints, Data]:
        weight = self._weight_to_score(X, sample_weight)
        vectors.warn_if_reordered("y", y, X)
        return read_outcomes(x, y, self._result.kind, self._result.target_columns, weight)

    def _weight_to_score(self, X: Any, sample_weight: Any) -> Any:
        if is_dask_frame(X):
            raise DataError("score takes no Dask DataFrame. Give it a sample, after .compute().")
        roles = self._result.roles
        if "weight" not in roles.given:
            return sample_weight
        if (cells := roles.split(Source(X), self._result.schema)[1].get("weight")) is None:
            return sample_weight
        return roles.read("weight", roles.argument("weight", cells, sample_weight))

    def _predictions(self, x: Features, exposure: Floats | None) -> Floats:
        fitted = self._result.fitted
        if not len(x):
            return np.empty((0, *fitted.prediction.shape))
        with self._limits(x):
            return amounts_of(self._complete(fitted.predict(x)), exposure)

    def _staged(self, X: Any) -> Iterator[Floats]:
        boost = self._need(HasStages, "has no stages. Use a Boost.")
        x, exposure = self.read_rows(X)
        return (amounts_of(stage, exposure) for stage in boost.staged_predict(x))

    def _complete(self, predictions: Floats) -> Floats:
        if self._result.fitted.abstains and not (known := known_rows(predictions)).all():
            place = Place("X", row=int(known.argmin()))
            raise DataError([place, ": every forecast is missing. Drop the row."])
        return predictions

    def _limits(self, x: Features) -> AbstractContextManager[None]:
        return native_limits(threads_of(self)) if len(x) >= ROWS_WORTH_LIMITING else nullcontext()

    def _need(self, protocol: Any, lack: str) -> Any:
        fitted = self._result.fitted
        if (offer := ability(fitted, protocol)) is None:
            raise SpecError(f'"{kind_of(fitted.learner)}" {lack}')
        return offer

    def _recipe_of(self, learner: Any) -> Learner:
        if learner is None:
            return preset("default", None if self.task in TASKS else self.task)
        recipe: Learner = resolve(learner, Learner)
        return recipe

    @contextmanager
    def _running(self) -> Iterator[Context]:
        """With `warm_start`, a fit that succeeds leaves its members in memory for the next."""
        memory = vars(self).get("_memory", Memory()) if setting(self, "warm_start", bool) else None
        with context_of(self, memory) as context:
            yield context
        self.__dict__.pop("_memory", None)
        if memory:
            memory.end_fit()
            self._memory = memory

    def _completed(self, result: Result, training: Training, context: Context) -> Result:
        """The result, with whatever else this kind of estimator needs in order to predict."""
        return result
