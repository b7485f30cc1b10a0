"""`cb.leaderboard`: a fitted model and its members, scored on new rows."""

import time as clock
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Floats, known_rows
from combinator.bundled.combiners.combining import fill_gaps
from combinator.bundled.losses.choosing import as_loss, loss_for, loss_label, own_loss
from combinator.bundled.metrics.choosing import stated_levels
from combinator.bundled.metrics.quantiles import Coverage
from combinator.contracts.abilities import Comparable, HasIntervals, HasMembers, ability
from combinator.contracts.fields import Count, conform
from combinator.contracts.loss import Loss
from combinator.contracts.metric import Metric
from combinator.contracts.trials import Trial, Trials
from combinator.data import vectors
from combinator.data.dataset import Data
from combinator.data.exposure import amounts_of
from combinator.data.features import Features
from combinator.data.source import Source, rows_of
from combinator.engine.execution.threads import native_limits
from combinator.engine.members.guards import guarded
from combinator.engine.specs.building import kind_of
from combinator.ensembles.record import Record, record_of
from combinator.errors import (
    DataError,
    LeakWarning,
    SpecError,
    Worded,
    about_target,
    brief,
    located,
    warn,
    warning_once,
)
from combinator.estimators.base import Estimator
from combinator.estimators.bounds import NO_SPREAD
from combinator.estimators.result import Result
from combinator.estimators.settings import threads_of
from combinator.estimators.stand_in import StandIn
from combinator.evaluation.by_target import stacked
from combinator.evaluation.combine import Combined
from combinator.evaluation.distributions import levels_of, members_of, quantiles_by_rival
from combinator.evaluation.metric_table import SUFFIXES
from combinator.evaluation.outer_folds import FoldPredictions, winner_of, without_rounding
from combinator.evaluation.rival_table import (
    checked_metrics,
    questions_of,
    rival_table,
    trials_table,
)
from combinator.evaluation.scored_rows import scored_rows

FACTS = ["weight", "held_out_loss", "fit_seconds", "predict_seconds"]
# Targets that change this often from row to row do not repeat those of the fit by chance.
TELLING_CHANGES = 20


def leaderboard(
    model: Any,
    X: Any,
    y: Any,
    metrics: Any = None,
    *,
    loss: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    horizon: int | None = None,
) -> pd.DataFrame:
    """Score a fitted model and its members on new rows, with nothing refitted.

    A stack's rivals are each member, the `(mean)` of those that are fitted, and the `(best)` by
    held-out loss. A member of weight 0 is scored only if the stack was fitted with `keep_all`.

    A `Forecaster` takes the rows that follow its history. A copy of it forecasts them from each
    origin in turn, and is updated with the outcomes on the way.

    Parameters
    ----------
    model : Estimator or result of combine
        A fitted or loaded model. It is left as it is.
    X : table of shape (rows, columns)
        Rows that the fit did not see. The columns of the model's `roles` are read from it.
    y : array-like
        Their true targets, in the form that `fit` takes.
    metrics : list or mapping of Metric, str or function, optional
        More figures to give, as for `evaluate`. Those of labels follow the model's `costs`.
    loss : Loss or str, optional
        What to score by. By default, the recipe's own loss, or else that of the kind of target.
    sample_weight : array-like of shape (rows,), optional
        Relative weights, if `X` holds none. A zero removes the row.
    groups, time : array-like of shape (rows,), optional
        Each row's group and period, if `X` holds none. The standard errors allow for them.
    horizon : int, optional
        With time, how many periods ahead the target reaches, as for `evaluate`.

    Returns
    -------
    DataFrame
        The rows and columns of `evaluate`, whose standard errors here are for this one fit. A
        model with intervals adds their `coverage` and `coverage_se`. Then come each member's
        `weight`, its `held_out_loss` on the rows of the fit, its `fit_seconds` with the folds
        included, and its `predict_seconds` for all of `X`. What the model does not keep is NaN,
        and a `status` says why a member has no score. The heading and `attrs["subject"]` say
        which rows were scored.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(60)], [x + (-1) ** (x // 2) for x in range(60)]
    >>> stack = cb.Stack(["linear", "constant"], keep_all=True)
    >>> model = cb.Regressor(stack, random_state=0).fit(X[::2], y[::2])
    >>> table = cb.leaderboard(model, X[1::2], y[1::2], metrics=["mae"])
    >>> table.index.tolist()
    ['ensemble', 'linear', 'constant', '(mean)', '(best)']
    >>> print(table.loc["constant", "p_value"] < 0.05)
    True
    """
    if isinstance(model, Combined):
        model, X = model.estimator, model.completed(X)
    if not isinstance(model, Estimator):
        raise SpecError(
            f"expected a fitted estimator such as cb.Regressor, but got {brief(model)}.", "model"
        )
    if y is None:
        raise DataError("y is None, but a score needs each row's target.")
    with located("horizon"):
        horizon = conform(horizon, Count | None)
    asked = _Asked(metrics, loss, horizon)
    by_row = {"sample_weight": sample_weight, "groups": groups, "time": time}
    with warning_once():
        if stand_in := model.stand_in():
            return _by_target(stand_in, X, y, by_row, asked)
        if trials := model.later_trials(X, y, sample_weight):
            for name, value in {"groups": groups, "time": time, "horizon": horizon}.items():
                if value is not None:
                    raise SpecError("this model knows its own. Leave it out.", name)
            return _of_trials(model, trials, asked)
        return _of_rows(model, X, *scored_rows(model, X, y, **by_row), asked)


@attrs.frozen(eq=False)
class _Asked:
    metrics: Any
    loss: Any
    horizon: int | None


def _by_target(
    stand_in: StandIn, X: Any, y: Any, by_row: dict[str, Any], asked: _Asked
) -> pd.DataFrame:
    """Each target on the rows that have it."""
    count, models, tables = Source(X).n_rows, stand_in.estimators(), {}
    for name, values in {"y": y, **by_row}.items():
        vectors.warn_if_reordered(name, values, X)
    for name, cells in stand_in.outcomes(y).items():
        given = {key: own for key, own in {"y": cells, **by_row}.items() if own is not None}
        given = {key: vectors.read_vector(key, own, count) for key, own in given.items()}
        if len(rows := np.flatnonzero(given["y"].notna())):
            table = X if len(rows) == count else rows_of(X, rows)
            taken = dict.fromkeys(by_row) | {k: v.iloc[rows].array for k, v in given.items()}
            with about_target(name):
                scored = scored_rows(models[name], table, **taken)
                tables[name] = _of_rows(models[name], table, *scored, asked)
    if not tables:
        raise DataError("y is missing in every row.")
    whole = stacked(tables)
    whole["status"] = whole.pop("status").fillna("") if "status" in whole else ""
    if seconds := stand_in.estimator.result_.fit_seconds:
        is_whole = whole.index.get_level_values("member") == "ensemble"
        whole.loc[is_whole, "fit_seconds"] = seconds
        whole.loc[is_whole, "status"] = "fit_seconds are of all the targets"
    return whole


def _of_rows(
    model: Estimator, X: Any, data: Data, exposure: Floats | None, asked: _Asked
) -> pd.DataFrame:
    result, rule = model.result_, model.decision_rule(data.target)
    if asked.horizon and data.time is None:
        raise SpecError(["it applies only with ", Worded("time=.", "a time.")], "horizon")
    data = data.replace(gap=max(data.gap, (asked.horizon or 1) - 1))
    fitted, named = result.fitted, checked_metrics(asked.metrics, data, model)
    chosen = as_loss(asked.loss) or own_loss(fitted.learner, data.task)
    measure, record = loss_for(chosen, data), record_of(fitted) or getattr(fitted, "watched", None)
    _warn_if_seen(record, data, exposure)
    with native_limits(threads_of(model)):
        members = _members(result, data.x, exposure)
        predictions = {"ensemble": amounts_of(fitted.predict(data.x), exposure), **members}
        coverage = _coverage(named, result, data.x, exposure)
        levels = levels_of(dict(named + coverage).values())
        quantiles = _quantiles(result, data.x, exposure, levels)
        with guarded("predicting"):
            questions = questions_of(named, exposure is not None, asks_decision=rule is None)
            answers = {name: ask(fitted, data.x) for name, ask in questions.items()}
        timed = {"ensemble": fitted} | (members_of(fitted) if members else {})
        # Each is timed after its first prediction, and on a table with nothing yet derived.
        seconds = {name: _seconds(own, model.read_rows(X)[0]) for name, own in timed.items()}
    facts = _facts(result, list(members), _held_out_losses(record, result, chosen), seconds)
    if len(members) > 1:
        predictions["(mean)"] = fill_gaps(np.stack(list(members.values()), axis=1)).mean(axis=1)
    if members and record and known_rows(record.predictions[:, 0]).any():
        best = record.names[winner_of(record, record.loss)]
        if best in members:
            predictions["(best)"] = members[best]
            facts.loc["(best)", "status"] = f'"{best}"'
    if "(mean)" in predictions and len(facts.index.difference(list(predictions))):
        facts.loc["(mean)", "status"] = f"of the {len(members)} fitted members"
    rows = np.arange(len(data))
    judged = FoldPredictions(
        data, rows, without_rounding(predictions), 0 * rows, (), (), [answers], levels, quantiles
    )
    subject, label = f"{len(data):,} new rows", loss_label(chosen or measure)
    table = rival_table(
        judged, judged, measure, label, asked.horizon, named + coverage, rule, [subject]
    )
    table.attrs["subject"] = subject
    return _joined(table, facts, coverage)


def _of_trials(model: Estimator, trials: Trials, asked: _Asked) -> pd.DataFrame:
    seconds = {"ensemble": 0.0}

    def timed() -> Iterator[Trial]:
        for trial in trials.runs:
            seconds["ensemble"] += _seconds(trial.model, trial.x)
            yield trial

    named = checked_metrics(asked.metrics, trials.data, model)
    has_intervals = trials.data.target.is_number and hasattr(model, "predict_interval")
    coverage = [("coverage", Coverage())] if has_intervals and "coverage" not in dict(named) else []
    table = trials_table(attrs.evolve(trials, runs=timed()), model, asked.loss, named + coverage)
    held_out: dict[Any, float] = model.summary()["loss"].to_dict() if asked.loss is None else {}
    members = [name for name in table.index if name != "ensemble"]
    return _joined(table, _facts(model.result_, members, held_out, seconds), coverage)


def _members(result: Result, x: Features, exposure: Floats | None) -> dict[str, Floats]:
    """The predictions of those that `evaluate` would show, which a bag's many draws are not."""
    ensemble = ability(result.fitted, HasMembers)
    if not (ensemble and ability(result.fitted.learner.for_task(result.kind.task), Comparable)):
        return {}
    return {name: amounts_of(own, exposure) for name, own in ensemble.predict_members(x).items()}


def _coverage(
    named: Sequence[tuple[str, Metric]], result: Result, x: Features, exposure: Floats | None
) -> list[tuple[str, Metric]]:
    """The metric, if the model has intervals and the user has not asked for it."""
    usual = Coverage()
    if "coverage" in dict(named):
        return []
    if stated := np.array(stated_levels(result.kind)).round(9).tolist():
        spans = [
            round(1 - 2 * low, 9) for low in stated if low < 0.5 and round(1 - low, 9) in stated
        ]
        nearest = sorted(spans, key=lambda span: abs(span - usual.level))
        return [("coverage", Coverage(level)) for level in nearest[:1]]
    first = np.arange(1)
    try:
        _quantiles(
            result,
            x.take(first),
            None if exposure is None else exposure[first],
            usual.quantile_levels,
        )
    except (SpecError, DataError):  # it has no intervals, or held out too few rows for them
        return []
    return [("coverage", usual)] if result.kind.is_number else []


def _quantiles(
    result: Result, x: Features, exposure: Floats | None, levels: Sequence[float]
) -> dict[str, Floats]:
    if not levels or stated_levels(result.kind):
        return {}
    if not result.kind.is_number or ability(result.fitted, HasIntervals) is None:
        raise SpecError(f'"{kind_of(result.fitted.learner)}" {NO_SPREAD}', "metrics")
    if "ensemble" not in (found := quantiles_by_rival(result, x, exposure, levels)):
        raise DataError("metrics: the fit held out too few rows for these quantiles. Fit on more.")
    return found


def _seconds(model: Any, x: Any) -> float:
    started = clock.perf_counter()
    model.predict(x)
    return clock.perf_counter() - started


def _warn_if_seen(record: Record | None, data: Data, exposure: Floats | None) -> None:
    y = data.y if exposure is None else data.y / exposure
    if record is None or not np.array_equal(record.y, y):
        return
    changes = np.count_nonzero(np.diff(y, axis=0))
    if changes >= TELLING_CHANGES and not any(np.array_equal(y[n:], y[:-n]) for n in range(2, 11)):
        warn(
            "These are the targets of the fit, row for row, so the scores flatter the model. Give "
            "rows that it has not seen, or read held_out_loss.",
            LeakWarning,
        )


def _held_out_losses(record: Record | None, result: Result, loss: Loss | None) -> dict[str, float]:
    """On the scale of the table: by its loss, and of amounts where there is an exposure."""
    if record is None or record.looks_ahead:
        return {}
    y, weight, by_name = record.y, record.weight, record.by_name
    if result.exposure is not None:
        exposure = result.exposure[record.origin]
        y, weight = y * exposure, weight / exposure
        by_name = {name: amounts_of(own, exposure) for name, own in by_name.items()}
    data = Data(Features.of(np.zeros((len(y), 1))), y, weight=weight).posed(y, result.kind)
    return attrs.evolve(record, y=y, weight=weight, loss=loss_for(loss, data)).losses(by_name).own


def _facts(
    result: Result, scored: Sequence[str], held_out: dict[str, float], seconds: dict[str, float]
) -> pd.DataFrame:
    """What the fit knows of the whole and of each member, those without a score included."""
    fitted, status = result.fitted, {}
    weights = (getattr(fitted, "weights", None) if scored else None) or {}
    fitting = dict(getattr(fitted, "fit_seconds", {}) if scored else {})
    if scored:
        absent = [name for name in (*weights, *held_out) if name not in ("ensemble", *scored)]
        status = dict.fromkeys(absent, "not refitted: weight 0") | getattr(fitted, "cut_short", {})
        status |= {name: f"dropped: {why}" for name, why in getattr(fitted, "dropped", {}).items()}
    columns = weights, held_out, fitting | {"ensemble": result.fit_seconds}, seconds
    names = list(dict.fromkeys(["ensemble", *scored, *status]))
    facts = pd.DataFrame(dict(zip(FACTS, columns, strict=True)), names, dtype=float)
    if weights:
        facts.loc[[name for name in status if name not in weights], "weight"] = 0.0
    return facts.assign(status=[status.get(name, "") for name in names])


def _joined(
    scores: pd.DataFrame, facts: pd.DataFrame, coverage: Sequence[tuple[str, Metric]]
) -> pd.DataFrame:
    """coverage : the metric if it was added unasked, and so needs no tests between the rivals."""
    if taken := [name for name in facts if name in scores]:
        raise SpecError(f'two columns would be named "{taken[0]}". Rename the metric.', "metrics")
    last = [name for name in ("(mean)", "(best)") if name in scores.index]
    names = [name for name in dict.fromkeys([*scores.index, *facts.index]) if name not in last]
    table = scores.reindex([*names, *last]).join(facts).fillna({"rows": 0, "status": ""})
    table = table.astype({"rows": int}).drop(columns=[] if any(table["status"]) else "status")
    table.attrs, heading = dict(scores.attrs), str(scores.columns.name)
    for name, metric in coverage:
        low, high = metric.quantile_levels
        of = f"{100 * (high - low):.4g}% intervals"
        table = table.drop(columns=[name + suffix for suffix in SUFFIXES[2:]])
        table.attrs["metrics"] = {**table.attrs.get("metrics", {}), name: of}
        heading += f"; {name}: {of}"
    return table.rename_axis(index="member", columns=heading)
