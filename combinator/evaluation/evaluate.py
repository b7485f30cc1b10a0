"""`cb.evaluate`: outer cross-validation of a whole recipe."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Array, Floats, Mask, known_rows
from combinator.bundled.losses.choosing import as_loss, loss_for, loss_label, own_loss
from combinator.bundled.metrics.choosing import named_metrics, stated_levels, subject_of
from combinator.bundled.metrics.same_fit import compares_rows, rankable_fits
from combinator.contracts.abilities import Decides, ability
from combinator.contracts.fields import Count, conform
from combinator.contracts.loss import Loss
from combinator.contracts.metric import Metric
from combinator.contracts.trials import Trials
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import guarded
from combinator.engine.resampling.cv import folds_of
from combinator.errors import DataError, SpecError, located, warn, warning_once
from combinator.estimators.base import Estimator
from combinator.evaluation.by_target import stacked
from combinator.evaluation.combine import Combined
from combinator.evaluation.distributions import levels_of
from combinator.evaluation.inference import Estimate, mean_of
from combinator.evaluation.instability import Instability
from combinator.evaluation.judged_forecasts import judged_forecasts, with_quantiles
from combinator.evaluation.metric_table import SUFFIXES, metric_table
from combinator.evaluation.outer_folds import FoldPredictions, OuterFolds, Question
from combinator.evaluation.own_trials import on_entries, parts_of, run_trials

COLUMNS = ["loss", "se", "difference", "difference_se", "p_value", "rows"]
RANKING_FOLDS = 5
OWN_DECISION = "(decision)"
Rule: TypeAlias = Callable[[Floats], Array]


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
        return _of_trials(trials, estimator, loss, metrics)
    arguments = estimator, X, y, cv, sample_weight, groups, time, loss, horizon
    with warning_once():
        if targets := OuterFolds.by_target(*arguments):
            return stacked({n: _of_folds(own, horizon, metrics) for n, own in targets.items()})
    return _of_folds(OuterFolds.of(*arguments), horizon, metrics)


def _of_folds(outer: OuterFolds, horizon: int | None, metrics: Any) -> pd.DataFrame:
    estimator = outer.estimator
    named = _named(metrics, outer.data, estimator)
    rule = estimator.decision_rule(outer.data.target)
    questions = _questions(named, outer, asks_decision=rule is None)
    asks_model = any(metric.needs == "model" for _, metric in named)
    levels = () if stated_levels(outer.data.target) else levels_of(dict(named).values())
    judged, notes = outer.run(questions, asks_model, levels), []
    if estimator.__sklearn_is_fitted__():
        notes.append("refitted in each fold")
    ranked = judged
    if _ranks(named, judged) and _are_too_small_to_rank(judged):
        ranked = attrs.evolve(outer, folds=folds_of(RANKING_FOLDS)).run(
            questions, asks_model, levels
        )
        notes.append(f"ranked in {RANKING_FOLDS} folds")
    return _table(judged, ranked, outer.loss, outer.loss_name, horizon, named, rule, notes)


def _named(metrics: Any, data: Data, estimator: Any) -> list[tuple[str, Metric]]:
    named = named_metrics(metrics, data, getattr(estimator, "positive", None) is not None)
    _check_names([name for name, _ in named])
    return named


def _questions(
    named: Sequence[tuple[str, Metric]], outer: OuterFolds, asks_decision: bool
) -> dict[str, Question]:
    """What the metrics need of each fold's model, beyond its raw predictions."""
    questions: dict[str, Question] = {}
    for name, metric in named:
        if metric.needs == "model":
            if outer.exposed:
                raise SpecError(f'"{name}" needs the model, which knows no exposure.', "metrics")
            questions[name] = metric.ask
        elif metric.needs == "decision" and asks_decision:
            questions[OWN_DECISION] = _own_decision
    return questions


def _own_decision(fitted: Fitted, x: Features) -> Floats | None:
    """That of a model with a rule of its own, such as a majority vote."""
    decided = rule.decide(x) if (rule := ability(fitted, Decides)) else None
    return None if decided is None else fitted.prediction.as_measured(decided)


def _needed(
    name: str, metric: Metric, judged: FoldPredictions, rule: Rule | None
) -> dict[str, Floats]:
    """By rival, what the metric measures. Only the ensemble is at hand as a model."""
    if metric.needs == "raw":
        return judged.predictions
    if metric.needs == "quantiles":
        stated = stated_levels(judged.data.target)
        quantiles = judged.predictions if stated else judged.quantiles
        with located("metrics", name):
            return {
                rival: metric.among(own, stated or judged.levels)
                for rival, own in quantiles.items()
            }
    if metric.needs == "model":
        return {"ensemble": np.concatenate([np.asarray(each[name]) for each in judged.answers])}
    kind, decided = judged.data.target.prediction, {}
    for rival, predictions in judged.predictions.items():
        decided[rival] = np.array(kind.as_measured((rule or kind.decide)(predictions)), float)
        decided[rival][~known_rows(predictions)] = np.nan
    for fit, answers in enumerate(judged.answers):
        if (own := answers.get(OWN_DECISION)) is not None:
            decided["ensemble"][judged.fits == fit] = own
    return decided


def _learnt(name: str, metric: Metric, judged: FoldPredictions) -> list[Metric]:
    """The metric as each fit's training rows teach it; only one if it learns nothing."""
    with located("metrics", name), guarded("measuring"):
        first = metric.for_data(judged.training(0))
        others = () if first is metric else range(1, len(judged.splits))
        return [first, *(metric.for_data(judged.training(fit)) for fit in others)]


def _ranks(named: Sequence[tuple[str, Metric]], judged: FoldPredictions) -> list[str]:
    data = judged.data
    with located("metrics"), guarded("measuring"):
        return [name for name, metric in named if compares_rows(metric.for_data(data), data)]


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
    measure, named = loss_for(chosen, judged.data), _named(metrics, judged.data, estimator)
    if asking := [name for name, metric in named if metric.needs == "model"]:
        raise SpecError(
            f'"{asking[0]}" needs a model for each fold, but these are forecasts.', "metrics"
        )
    if judged.data.target.is_number and (levels := levels_of(dict(named).values())):
        judged = with_quantiles(judged, combined, levels)
    rule = estimator.decision_rule(judged.data.target)
    label = loss_label(chosen or measure)
    return _table(judged, judged, measure, label, horizon, named, rule, starts_late=True)


def _of_trials(trials: Trials, estimator: Estimator, loss: Any, metrics: Any) -> pd.DataFrame:
    chosen = as_loss(trials.loss if loss is None else loss)
    measure, named = loss_for(chosen, trials.data), _named(metrics, trials.data, estimator)
    label, unit = (loss is None and trials.scaled) or (loss_label(chosen or measure), None)
    asking = {name: metric.ask for name, metric in named if metric.needs == "model"}
    judged, tables = run_trials(trials, asking, levels_of(dict(named).values())), {}
    rule = estimator.decision_rule(trials.data.target)
    for part, entries in parts_of(trials):
        own, scaled = on_entries(judged, entries), on_entries(judged, entries, unit)
        tables[part] = _table(own, own, measure, label, None, named, rule)
        if unit is not None:
            tables[part][COLUMNS] = _table(scaled, scaled, measure, label, None, (), rule)
    table = whole = tables["all"]
    if trials.parts:
        table = pd.concat(tables, names=[trials.parts[0]])
        table.attrs = whole.attrs
    table.attrs["subject"] = trials.subject
    subjects = _in_words(table.attrs.get("metrics", {}))
    return table.rename_axis(columns="; ".join([label, trials.subject, *subjects]))


def _table(
    judged: FoldPredictions,
    ranked: FoldPredictions,
    loss: Loss,
    loss_name: str,
    horizon: int | None,
    named: Sequence[tuple[str, Metric]],
    rule: Rule | None,
    notes: Sequence[str] = (),
    starts_late: bool = False,
) -> pd.DataFrame:
    """
    ranked : the predictions for the metrics that compare rows.
    starts_late : the first rows are bound to lack quantiles, as no errors come before them.
    """
    errors = {name: judged.errors(name, loss) for name in judged.predictions}
    instability = Instability(judged, loss, errors)
    loss_rows = _LossRows(judged.data, loss, horizon, errors["ensemble"], instability)
    rows = {name: loss_rows.row(name, errors[name]) for name in errors}
    table = pd.DataFrame.from_dict(rows, orient="index", columns=COLUMNS).rename_axis("member")
    table.loc["ensemble", "p_value"] = np.nan
    ranks = _ranks(named, judged)
    scored = _rows_with_quantiles(judged, starts_late) if judged.quantiles else ""
    for name, metric in named:
        own = ranked if name in ranks else judged
        learnt, needed = _learnt(name, metric, own), _needed(name, metric, own, rule)
        table = table.join(
            metric_table(
                name, learnt, own.entries, needed, own.fits, name in ranks, horizon, instability
            )
        )
    table.attrs["loss"] = loss_name
    subjects = {name: of for name, metric in named if (of := subject_of(metric, judged.data))}
    subjects |= {name: scored for name, metric in named if scored and metric.quantile_levels}
    if subjects:
        table.attrs["metrics"] = subjects
    own_loss_name = [loss_name] if loss != loss_for(None, judged.data) else []
    table.columns.name = "; ".join([*own_loss_name, *notes, *_in_words(subjects)]) or None
    if table["se"].isna().all():
        warn(
            "There are no standard errors: they need two or more held-out rows or groups, or more "
            "held-out periods than the horizon."
        )
    return table


def _rows_with_quantiles(judged: FoldPredictions, starts_late: bool) -> str:
    """Words for the heading, unless all the rows have some."""
    known = known_rows(judged.quantiles["ensemble"])
    reach = max(abs(2 * level - 1) for level in judged.levels)
    reason = f"bounds of {reach:.1%} need {reach / (1 - reach):.0f} held-out errors from other rows"
    if not known.any():
        raise DataError(
            f"metrics: there are no quantiles to score, since {reason}. Give more rows."
        )
    if not (lacking := known_rows(judged.predictions["ensemble"]) & ~known).any():
        return ""
    if not starts_late:
        warn(
            f"The metrics of quantiles leave out {lacking.sum():,} of the {len(known):,} held-out "
            f"rows, since {reason}. To score them all, give each fold more rows to fit."
        )
    return f"{known.sum():,} rows"


def _in_words(subjects: dict[str, str]) -> list[str]:
    return [
        f"{', '.join(name for name in subjects if subjects[name] == of)}: {of}"
        for of in dict.fromkeys(subjects.values())
    ]


def _check_names(names: Sequence[str]) -> None:
    columns = [*COLUMNS, *(name + suffix for name in names for suffix in SUFFIXES)]
    if twice := [column for column in columns if columns.count(column) > 1]:
        raise SpecError(
            f'two columns would be named "{twice[0]}". Name the metrics apart with a mapping, '
            'such as {"first": f, "second": g}.',
            "metrics",
        )


@attrs.frozen(eq=False)
class _LossRows:
    data: Data
    loss: Loss
    horizon: int | None
    ensemble: Floats
    instability: Instability

    def row(self, name: str, errors: Floats) -> list[float]:
        rows = ~np.isnan(errors + self.ensemble)
        if not rows.any():
            return [*[np.nan] * 5, 0]
        weight, reported = self.data.unit_weight[rows], self.loss.reported
        own, base = (float(np.average(e[rows], weights=weight)) for e in (errors, self.ensemble))
        alone = self._estimate(errors, rows).widened(self.instability.of_loss(name))
        paired = self._estimate(errors - self.ensemble, rows)
        paired = paired.widened(self.instability.of_difference(name))
        return [
            reported(own),
            alone.figure_se * self._slope(own, own),
            reported(own) - reported(base),
            paired.difference_se * self._slope(own, base),
            paired.p_value,
            int(rows.sum()),
        ]

    def _estimate(self, errors: Floats, rows: Mask) -> Estimate:
        return mean_of(errors[rows], self.data.take(np.flatnonzero(rows)), self.horizon)

    def _slope(self, first: float, second: float) -> float:
        """Carries a standard error from mean errors to the reported scale, such as RMSE."""
        low, high = sorted((first, second))
        low, high = low - 1e-6 * abs(low), high + 1e-6 * abs(high)
        if low == high:
            return 1.0
        return (self.loss.reported(high) - self.loss.reported(low)) / (high - low)
