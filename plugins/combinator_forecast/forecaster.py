"""The estimator that forecasts series."""

import numbers
from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn, Self

import attrs
import numpy as np
import pandas as pd
from sklearn.base import clone

import combinator.plugin as cb
from combinator_forecast import long_table
from combinator_forecast.backtest import backtest, onward
from combinator_forecast.calendar import Calendar
from combinator_forecast.fitting import check_recipe
from combinator_forecast.model import ForecastModel
from combinator_forecast.panel import Rows
from combinator_forecast.target import Series


class Forecaster(cb.Estimator):
    """Forecasts one series or many, with any learner or ensemble.

    A learner of columns becomes one model for all series, on their scaled lags, the calendar and
    the columns that are known in advance. "naive", "seasonal_naive", "drift", "ets" and "theta"
    are fitted to each series alone. A `Stack` may mix both kinds. It learns its weights, and every
    forecaster its intervals, from forecasts that were made at earlier origins.

    Parameters
    ----------
    learner : Learner, str or estimator, optional
        What to fit. By default, the preset "default" for forecasts.
    horizon : int
        How many periods ahead to forecast.
    season : int or "auto", default "auto"
        The periods in one cycle, and 1 for none. "auto" takes a year for weeks, months and
        quarters, a week for days, a day for shorter periods, and none for whole numbers.
    roles : dict
        The column of `X` that is its "time"; for many series, their "groups"; and perhaps a
        "weight". Every other column must be known in advance.
    random_state, n_jobs, cache, verbose, time_limit, warm_start, cache_limit
        As for `Regressor`.

    Attributes
    ----------
    season_ : int
        The season that was used.
    weights_ : dict of str to float
        Each member's weight, as a mean over the steps, if the model is a weighted sum.
    step_weights_ : DataFrame
        Those weights, with a row for each step.
    history_ : DataFrame
        The `series`, `time` and `actual` outcome of every past period.
    scales_ : Series
        Each series' mean absolute change over a season, by which MASE divides its errors.
    rolling_forecasts_ : DataFrame
        The forecasts from past origins, each made without any later outcome.

    Examples
    --------
    >>> import combinator as cb
    >>> import pandas as pd
    >>> X = pd.DataFrame({"quarter": pd.period_range("2020Q1", periods=16, freq="Q")})
    >>> model = cb.Forecaster("seasonal_naive", horizon=2, roles={"time": "quarter"})
    >>> model.fit(X, [10, 20, 30, 40] * 4).forecast()[["quarter", "step", "forecast"]]
      quarter  step  forecast
    0  2024Q1     1      10.0
    1  2024Q2     2      20.0
    """

    task: ClassVar[str] = "forecast"
    # A series' rows bear on each other, so the command line must not predict them in blocks.
    needs_all_rows: ClassVar[bool] = True
    # A backtest's refits count periods as the whole table does, which its start may not show.
    _calendar: Calendar | None = None

    def __init__(
        self,
        learner: Any = None,
        horizon: int | None = None,
        season: int | str = "auto",
        *,
        roles: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        cache: Any = None,
        verbose: bool = False,
        time_limit: float | None = None,
        warm_start: bool = False,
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
        self.horizon = horizon
        self.season = season

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Learn from the past of every series.

        Parameters
        ----------
        X : table of shape (rows, columns)
            One row for each series and period, in any order. Periods may be left out.
        y : array-like of shape (rows,)
            The outcomes. A missing one is a gap.
        sample_weight : array-like of shape (rows,), optional
            How much each outcome counts for learners of columns, for the members' weights and for
            the intervals. A zero makes a gap. A member for one series reads every other outcome.
        groups, time : None
            New rows need them too, so they are columns of `X` that `roles` names.

        Returns
        -------
        self
            This estimator, fitted.

        Raises
        ------
        SpecError
            If a setting or the recipe is wrong.
        DataError
            If the times have no frequency, or a series has two rows for one period.
        """
        return super().fit(X, y, sample_weight, groups, time)

    def predict(self, X: Any) -> cb.Floats:
        """Forecast rows of future periods.

        Parameters
        ----------
        X : table of shape (rows, columns)
            The series, the time and the columns that are known in advance, in any order of rows.

        Returns
        -------
        ndarray of shape (rows,)
            The forecasts, in the order of the rows.

        Raises
        ------
        DataError
            If a series is unknown, or a row lies in its past or beyond the horizon.
        """
        return self._model.forecast(self._future(X))[:, 0]

    def predict_raw(self, X: Any) -> cb.Floats:
        """The same as `predict`."""
        return self.predict(X)

    def predict_members(self, X: Any) -> pd.DataFrame:
        """Forecast with each member of a stack.

        Parameters
        ----------
        X : table of shape (rows, columns)
            Rows of future periods, as for `predict`.

        Returns
        -------
        DataFrame
            A column for each member.
        """
        if not (names := list(self._model.names[1:])):
            raise cb.SpecError("this forecaster has no members. Give it a Stack.")
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(self._model.forecast(self._future(X))[:, 1:], index, names)

    def predict_interval(self, X: Any, level: float = 0.9) -> cb.Floats:
        """Forecast bounds that hold the outcome with probability `level`.

        They widen with the step, and follow the series' scale and its recent errors. They are not
        negative for a series that never was.

        Parameters
        ----------
        X : table of shape (rows, columns)
            Rows of future periods, as for `predict`.
        level : float, default 0.9
            Above 0 and below 1.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and the upper bounds.
        """
        return self.predict_quantiles(X, _ends(level))

    def predict_quantiles(self, X: Any, levels: Sequence[float] | cb.Floats) -> cb.Floats:
        """Forecast the values that the outcome stays under with these probabilities.

        Parameters
        ----------
        X : table of shape (rows, columns)
            Rows of future periods, as for `predict`.
        levels : sequence of float
            Probabilities above 0 and below 1, in any order.

        Returns
        -------
        ndarray of shape (rows, levels)
            A column for each level, in the order given. They never cross.
        """
        asked, model, rows = _probabilities(levels, "levels"), self._model, self._future(X)
        return model.quantiles_of(rows, model.forecast(rows)[:, 0], asked)

    def forecast(self, X: Any = None, level: float = 0.9) -> pd.DataFrame:
        """Forecast every series over the whole horizon.

        Parameters
        ----------
        X : table of shape (rows, columns), optional
            The rows to forecast. They are needed only for a column that is known in advance and
            changes within a series, unless `fit` had those rows with `y` missing.
        level : float, default 0.9
            The probability that the outcome lies between `lower` and `upper`.

        Returns
        -------
        DataFrame
            The columns of the groups and the time, then `step`, `forecast`, `lower` and `upper`.
        """
        model, kind, names = self._model, self._kind, self.result_.roles.names
        ends, panel = _ends(level), model.panel
        rows = long_table.next_rows(kind, panel, model.horizon) if X is None else self._future(X)
        forecasts = model.forecast(rows)[:, 0]
        lower, upper = model.quantiles_of(rows, forecasts, ends).T
        keys = {names["groups"]: kind.labels[rows.series]} if "groups" in names else {}
        keys[names["time"]] = kind.calendar.times(rows.period)
        step = rows.period - panel.end[rows.series]
        values = {"step": step, "forecast": forecasts, "lower": lower, "upper": upper}
        return pd.DataFrame(keys | {k + "_" * (k in keys): own for k, own in values.items()})

    def update(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take later outcomes, without refitting the members or their weights.

        Forecasts then start from the new end of each series, and the intervals learn from the
        errors that were made on the way.

        Parameters
        ----------
        X : table of shape (rows, columns)
            Rows that come after the last outcomes of their series.
        y : array-like of shape (rows,)
            Their outcomes. A missing one is a gap.
        sample_weight : array-like of shape (rows,), optional
            As for `fit`. By default a row has the mean weight of the earlier ones.

        Returns
        -------
        self
            This estimator.
        """
        model, result = self._model, self.result_
        roles, rows = self.role_columns(X), self._future(X, is_bounded=False)
        self._kind.refuse_repeats(rows.series, rows.period, roles["time"])
        kept, data = self.read_outcomes(X, y, sample_weight)
        usual = np.full(len(kept), np.nanmean(model.panel.weight))
        rows, weight = rows.take(kept), usual if data.weight is None else data.weight
        panel = model.panel.with_rows(rows.series, rows.period, data.y, weight, rows.known)
        fitted = attrs.evolve(result.fitted, model=model.updated(panel))
        return self.adopt(attrs.evolve(result, fitted=fitted))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the mean absolute scaled error (MASE), negated so that higher is better.

        Parameters
        ----------
        X : table of shape (rows, columns)
            Rows of future periods, as for `predict`.
        y : array-like of shape (rows,)
            Their outcomes. Missing ones are left out, and so is a series whose past is all 0.
        sample_weight : array-like of shape (rows,), optional
            Relative weights, if `X` holds none.

        Returns
        -------
        float
            Minus the mean of each error divided by its series' entry in `scales_`.
        """
        model, rows = self._model, self._future(X)
        kept, data = self.read_outcomes(X, y, sample_weight)
        errors = np.abs(data.y - model.forecast(rows)[kept, 0])
        scale = model.panel.scales(rows)[kept]
        if not (usable := ~np.isnan(errors) & (scale > 0)).any():
            raise cb.DataError("No row has both an outcome and a past that gives it a scale.")
        return -float(np.average(errors[usable] / scale[usable], weights=data.unit_weight[usable]))

    def summary(self) -> pd.DataFrame:
        """Describe the fitted forecaster in a table.

        Returns
        -------
        DataFrame
            Each member's `weight`, as a mean over the steps, and its `loss`, which is the MASE of
            its forecasts from rolling origins. The last row is the whole ensemble's.
        """
        return super().summary()

    @property
    def season_(self) -> int:
        """The number of periods in a cycle."""
        return self._kind.season

    @property
    def step_weights_(self) -> pd.DataFrame:
        """Each member's weight at each step. Only a weighted sum of members has this attribute."""
        if (weights := self._model.step_weights()) is None:
            raise AttributeError("This model has no step_weights_: it is no weighted sum.")
        return weights

    @property
    def history_(self) -> pd.DataFrame:
        """The `series`, `time` and `actual` outcome of every past period, with NaN in a gap."""
        panel = self._model.panel
        past = panel.period <= panel.end[panel.series]
        time = panel.calendar.times(panel.period[past])
        series = self._labels[panel.series[past]]
        return pd.DataFrame({"series": series, "time": time, "actual": panel.y[past]})

    @property
    def scales_(self) -> "pd.Series[float]":
        """Each series' mean absolute change over a season, by which MASE divides its errors."""
        panel = self._model.panel
        last = panel.cells(np.arange(panel.n_series), panel.latest)
        return pd.Series(panel.scale[last], self._labels.rename("series"), name="scale")

    @property
    def rolling_forecasts_(self) -> pd.DataFrame:
        """The forecasts from past origins, each made without any outcome after its origin.

        The columns are `series`, `origin`, `time`, `step`, `actual`, the `scale` of MASE at the
        origin, `member` and `forecast`. The member "ensemble" is the whole model.
        """
        model = self._model
        panel, rows = model.panel, model.rolling
        table = pd.DataFrame(
            {
                "series": self._labels[rows.series],
                "origin": panel.calendar.times(rows.origin),
                "time": panel.calendar.times(rows.period),
                "step": rows.step,
                "actual": panel.outcomes(rows),
                "scale": panel.scales(rows),
            }
        )
        by_member = zip(model.names, model.forecasts.T, strict=True)
        parts = [table.assign(member=name, forecast=own) for name, own in by_member]
        return pd.concat(parts, ignore_index=True)

    @property
    def held_out_(self) -> NoReturn:
        """A row is forecast from several origins, so see `rolling_forecasts_` instead."""
        raise AttributeError("A Forecaster keeps its held-out forecasts in rolling_forecasts_.")

    held_out_prediction_ = held_out_

    def check_settings(self) -> None:
        # A spec may leave the horizon to the command line.
        if not (self.horizon is None or _is_count(self.horizon)):
            problem = (
                f"must be the number of periods to forecast, such as 12, not {self.horizon!r}."
            )
            raise cb.SpecError(problem, "horizon")
        if not (_is_count(self.season) or (isinstance(self.season, str) and self.season == "auto")):
            problem = f'must be "auto" or the periods in a cycle, 1 for none, not {self.season!r}.'
            raise cb.SpecError(problem, "season")

    def trials(
        self,
        X: Any,
        y: Any,
        cv: Any,
        sample_weight: Any,
        groups: Any,
        time: Any,
        horizon: int | None,
    ) -> cb.Trials:
        model = clone(self).set_params(horizon=horizon or self.horizon)
        training = model.read_training(X, y, sample_weight, groups, time)
        assert isinstance(training.data.target, Series)
        model._calendar = training.data.target.calendar
        return backtest(model, X, training, cv, is_weighted=sample_weight is not None)

    def later_trials(self, X: Any, y: Any, sample_weight: Any) -> cb.Trials:
        rows = self._future(X, is_bounded=False)
        self._kind.refuse_repeats(rows.series, rows.period, self.role_columns(X)["time"])
        kept, data = self.read_outcomes(X, y, sample_weight)
        return onward(self, X, rows.take(kept), data, kept)

    def read_training(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any
    ) -> cb.Training:
        if self.horizon is None:
            raise cb.SpecError(
                "A forecaster needs a horizon, the number of periods to forecast. Give horizon=12 "
                "in Python or in a spec, or run `combinator forecast --horizon 12`."
            )
        self.check_settings()
        training = super().read_training(X, y, sample_weight, groups, time)
        if groups is not None or "time" not in training.roles.given:
            raise cb.SpecError(
                "new rows need their time and their series too, so those must be columns of X. "
                'Name them as in roles={"time": "month", "groups": "shop"}.',
                "roles",
            )
        season = None if self.season == "auto" else int(self.season)
        roles = self.role_columns(X, training)
        data = long_table.read(training.data, roles, season, self._calendar)
        return training._replace(data=data, schema=long_table.schema_of(training))

    def check_training(self, learner: cb.Learner, training: cb.Training) -> None:
        data = training.data
        check_recipe(learner.for_task(self.task), data.posed(np.nan_to_num(data.y), cb.Values()))

    def fit_training(
        self, learner: cb.Learner, training: cb.Training, context: cb.Context
    ) -> cb.Fitted:
        assert self.horizon is not None
        data, panel = training.data, long_table.panel_of(training)
        model = ForecastModel.of(learner.for_task(self.task), panel, int(self.horizon), context)
        return cb.Fitted.of(model, learner, data.x, data.target)

    @property
    def _model(self) -> ForecastModel:
        model: ForecastModel = self.fitted_result().fitted.model
        return model

    @property
    def _kind(self) -> Series:
        kind = self.fitted_result().kind
        assert isinstance(kind, Series)
        return kind

    @property
    def _labels(self) -> "pd.Index[Any]":
        return (
            pd.Index([self.result_.target or "y"])
            if self._kind.labels is None
            else self._kind.labels
        )

    def _future(self, X: Any, *, is_bounded: bool = True) -> Rows:
        model = self._model
        horizon = model.horizon if is_bounded else None
        rows = long_table.later_rows(self._kind, model.panel, self.role_columns(X), horizon)
        if not model.panel.columns:
            return rows
        x, _ = self.read_rows(X)
        known = x.values[:, [x.position(column.name) for column in model.panel.columns]]
        return attrs.evolve(rows, known=known)


def _is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) > 0


def _probabilities(levels: Any, name: str) -> cb.Floats:
    given = np.atleast_1d(np.asarray(levels, dtype=object))
    if not given.size or not all(isinstance(p, numbers.Real) and 0 < float(p) < 1 for p in given):
        raise cb.SpecError(f"a probability lies above 0 and below 1, but got {levels!r}.", name)
    return given.astype(np.float64)


def _ends(level: float) -> cb.Floats:
    [inside] = _probabilities([level], "level")
    return np.array([(1 - inside) / 2, (1 + inside) / 2])
