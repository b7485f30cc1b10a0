"""The table that sets an ensemble beside its rivals, from what they all predicted."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Array, Floats, Mask, known_rows
from combinator.bundled.losses.choosing import as_loss, loss_for, loss_label
from combinator.bundled.metrics.choosing import named_metrics, stated_levels, subject_of
from combinator.bundled.metrics.same_fit import compares_rows
from combinator.contracts.abilities import Decides, ability
from combinator.contracts.loss import Loss
from combinator.contracts.metric import Metric
from combinator.contracts.trials import Trials
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import guarded
from combinator.errors import DataError, SpecError, located, warn
from combinator.estimators.base import Estimator
from combinator.evaluation.distributions import levels_of
from combinator.evaluation.inference import Estimate, mean_of
from combinator.evaluation.instability import Instability
from combinator.evaluation.metric_table import SUFFIXES, metric_table
from combinator.evaluation.outer_folds import FoldPredictions, Question
from combinator.evaluation.own_trials import on_entries, parts_of, run_trials

COLUMNS = ["loss", "se", "difference", "difference_se", "p_value", "rows"]
OWN_DECISION = "(decision)"
Rule: TypeAlias = Callable[[Floats], Array]


def checked_metrics(metrics: Any, data: Data, estimator: Any) -> list[tuple[str, Metric]]:
    named = named_metrics(metrics, data, getattr(estimator, "positive", None) is not None)
    _check_names([name for name, _ in named])
    return named


def questions_of(
    named: Sequence[tuple[str, Metric]], is_exposed: bool, asks_decision: bool
) -> dict[str, Question]:
    """What the metrics need of each fold's model, beyond its raw predictions."""
    questions: dict[str, Question] = {}
    for name, metric in named:
        if metric.needs == "model":
            if is_exposed:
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


def ranking_metrics(named: Sequence[tuple[str, Metric]], judged: FoldPredictions) -> list[str]:
    data = judged.data
    with located("metrics"), guarded("measuring"):
        return [name for name, metric in named if compares_rows(metric.for_data(data), data)]


def trials_table(
    trials: Trials, estimator: Estimator, loss: Any, named: Sequence[tuple[str, Metric]]
) -> pd.DataFrame:
    chosen = as_loss(trials.loss if loss is None else loss)
    measure = loss_for(chosen, trials.data)
    label, unit = (loss is None and trials.scaled) or (loss_label(chosen or measure), None)
    asking = {name: metric.ask for name, metric in named if metric.needs == "model"}
    judged, tables = run_trials(trials, asking, levels_of(dict(named).values())), {}
    rule = estimator.decision_rule(trials.data.target)
    for part, entries in parts_of(trials):
        own, scaled = on_entries(judged, entries), on_entries(judged, entries, unit)
        tables[part] = rival_table(own, own, measure, label, None, named, rule)
        if unit is not None:
            tables[part][COLUMNS] = rival_table(scaled, scaled, measure, label, None, (), rule)
    table = whole = tables["all"]
    if trials.parts:
        table = pd.concat(tables, names=[trials.parts[0]])
        table.attrs = whole.attrs
    table.attrs["subject"] = trials.subject
    subjects = _in_words(table.attrs.get("metrics", {}))
    return table.rename_axis(columns="; ".join([label, trials.subject, *subjects]))


def rival_table(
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
    ranks = ranking_metrics(named, judged)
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
