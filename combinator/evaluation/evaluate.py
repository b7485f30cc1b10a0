"""`cb.evaluate`: outer cross-validation of a whole recipe."""

from typing import Any

import attrs
import pandas as pd

from combinator.bundled.losses.choosing import as_loss, loss_for, loss_label, own_loss
from combinator.bundled.metrics.choosing import stated_levels
from combinator.bundled.metrics.same_fit import rankable_fits
from combinator.contracts.fields import Count, conform
from combinator.engine.resampling.cv import folds_of
from combinator.errors import SpecError, located, warning_once
from combinator.estimators.base import Estimator
from combinator.evaluation.by_target import stacked
from combinator.evaluation.combine import Combined
from combinator.evaluation.distributions import levels_of
from combinator.evaluation.judged_forecasts import judged_forecasts, with_quantiles
from combinator.evaluation.outer_folds import FoldPredictions, OuterFolds
from combinator.evaluation.rival_table import (
    checked_metrics,
    questions_of,
    ranking_metrics,
    rival_table,
    trials_table,
)

RANKING_FOLDS = 5


def evaluate(
    estimator: Any,
    X: Any = None,
    y: Any = None,
    cv: Any = 5,
    loss: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    *,
    horizon: int | None = None,
    metrics: Any = None,
) -> pd.DataFrame:
    """Score an ensemble and its rivals on rows that no part of their fit saw.

    The whole recipe is fitted again in each outer fold. A stack's rivals are each member, their
    `(mean)`, and the `(best)` member by the held-out loss within each training fold.

    The result of `combine` is scored as it stands, on the rows of its `held_out`, against each
    forecaster and their `(mean)`. It takes only `loss`, `horizon` and `metrics`.

    An estimator may bring its own folds and rivals, as a `Forecaster` brings rolling origins. If
    it divides them into parts, such as steps ahead, the index has the part and then the rival,
    and `table.loc["all"]` is the usual table. With several targets, the index has the target first.

    Parameters
    ----------
    estimator : Estimator or result of combine
        What to score. It is left as it is. A fitted one is fitted again, and the table's heading
        says so.
    X : table of shape (rows, columns)
        The table, as for `fit`.
    y : array-like
        The target, as for `fit`.
    cv : int, float, str, folds, splitter or index pairs, default 5
        The outer folds, in any form that `Stack` takes.
    loss : Loss or str, optional
        What to score by. By default, the recipe's own loss; if it has none, that of the kind of
        target, such as RMSE for values and log loss for classes.
    sample_weight : array-like of shape (rows,), optional
        Relative weights. A zero removes the row.
    groups : array-like of shape (rows,), optional
        Each row's group. Unless there is `time`, no group is on both sides of a split.
    time : array-like of shape (rows,), optional
        Each row's period. Every split then goes forward in time.
    horizon : int, optional
        With time, how many periods ahead the target reaches. Every split, inner ones too, leaves
        a gap of at least `horizon` − 1 periods. The test is then that of Diebold and Mariano,
        unless the losses are correlated for longer.
    metrics : list or mapping of Metric, str or function, optional
        More figures to give, such as "auc" or "crps". Those of quantiles are NaN for a rival that
        has none. Those of labels follow the estimator's `costs`. A function `f(y, predicted)` goes
        by its own name, unless a mapping gives it one. For classes it gets probabilities, or labels
        if it refuses or ignores those, or calls its second parameter `labels`. For a plugin's kind
        it gets `data.y` and the raw predictions. A metric that ranks rows, or learns from training
        rows, is measured within each fold, and averaged.

    Returns
    -------
    DataFrame
        A row for the `ensemble` and for each rival. The columns are the `loss` and its standard
        error `se`; the `difference`, which is that loss minus the ensemble's, with its
        `difference_se` and two-sided `p_value`; and the number of `rows` that were scored.
        `attrs["loss"]` names the loss, and so does the heading unless it is RMSE or log loss.
        Each metric adds `<name>` and `<name>_se`, and its own `<name>_difference`,
        `<name>_difference_se` and `<name>_p_value`. The heading and `attrs["metrics"]` name
        each metric's class, and what a function was given.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(20)], [2.0 * x + 1 for x in range(20)]
    >>> table = cb.evaluate(cb.Regressor(cb.Stack(["linear", "constant"]), random_state=0), X, y)
    >>> table.index.tolist()
    ['ensemble', 'linear', 'constant', '(mean)', '(best)']
    >>> print(table.loc["constant", "difference"] > 0)
    True
    """
    with located("horizon"):
        horizon = conform(horizon, Count | None)
    if isinstance(estimator, Combined):
        given = {"X": X, "y": y, "sample_weight": sample_weight, "groups": groups, "time": time}
        for name, value in {**given, "cv": None if isinstance(cv, int) and cv == 5 else cv}.items():
            if value is not None:
                raise SpecError("a combination is scored on its own rows. Leave this out.", name)
        return _of_forecasts(estimator, loss, horizon, metrics)
    if isinstance(estimator, Estimator) and (
        trials := estimator.trials(X, y, cv, sample_weight, groups, time, horizon)
    ):
        return trials_table(
            trials, estimator, loss, checked_metrics(metrics, trials.data, estimator)
        )
    arguments = estimator, X, y, cv, sample_weight, groups, time, loss, horizon
    with warning_once():
        if targets := OuterFolds.by_target(*arguments):
            return stacked({n: _of_folds(own, horizon, metrics) for n, own in targets.items()})
    return _of_folds(OuterFolds.of(*arguments), horizon, metrics)


def _of_folds(outer: OuterFolds, horizon: int | None, metrics: Any) -> pd.DataFrame:
    estimator = outer.estimator
    named = checked_metrics(metrics, outer.data, estimator)
    rule = estimator.decision_rule(outer.data.target)
    questions = questions_of(named, outer.exposed is not None, asks_decision=rule is None)
    asks_model = any(metric.needs == "model" for _, metric in named)
    levels = () if stated_levels(outer.data.target) else levels_of(dict(named).values())
    judged, notes = outer.run(questions, asks_model, levels), []
    if estimator.__sklearn_is_fitted__():
        notes.append("refitted in each fold")
    ranked = judged
    if ranking_metrics(named, judged) and _are_too_small_to_rank(judged):
        ranked = attrs.evolve(outer, folds=folds_of(RANKING_FOLDS)).run(
            questions, asks_model, levels
        )
        notes.append(f"ranked in {RANKING_FOLDS} folds")
    return rival_table(judged, ranked, outer.loss, outer.loss_name, horizon, named, rule, notes)


def _are_too_small_to_rank(judged: FoldPredictions) -> bool:
    """As under leave-one-out, or where each fold is a group of one class."""
    telling = rankable_fits(judged.data.y[judged.rows], judged.fits)
    return not telling and judged.fits.max() >= RANKING_FOLDS


def _of_forecasts(combined: Combined, loss: Any, horizon: int | None, metrics: Any) -> pd.DataFrame:
    judged, estimator = judged_forecasts(combined), combined.estimator
    if horizon and (judged.data.time is None or horizon > judged.data.gap + 1):
        raise SpecError(
            f"the weights were learnt from outcomes not known {horizon} period(s) ahead. Give "
            f"combine time= and gap={horizon - 1}.",
            "horizon",
        )
    chosen = as_loss(loss) or own_loss(estimator.recipe(), estimator.task)
    measure, named = loss_for(chosen, judged.data), checked_metrics(metrics, judged.data, estimator)
    if asking := [name for name, metric in named if metric.needs == "model"]:
        raise SpecError(
            f'"{asking[0]}" needs a model for each fold, but these are forecasts.', "metrics"
        )
    if judged.data.target.is_number and (levels := levels_of(dict(named).values())):
        judged = with_quantiles(judged, combined, levels)
    rule = estimator.decision_rule(judged.data.target)
    label = loss_label(chosen or measure)
    return rival_table(judged, judged, measure, label, horizon, named, rule, starts_late=True)
