"""The part of the report that depends on the kind of target."""

import math
import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Array, Floats
from combinator.bundled.metrics.choosing import shown_to, stated_levels
from combinator.bundled.metrics.probabilities import Auc, Ranking
from combinator.bundled.metrics.same_fit import within_fits
from combinator.contracts.metric import Metric
from combinator.data.targets import Target
from combinator.engine.registry.plugins import target_of
from combinator.engine.specs.building import resolve
from combinator.ensembles.record import Record, record_of
from combinator.errors import CombinatorError
from combinator.estimators.base import Estimator
from combinator.estimators.costs import cost_matrix
from combinator.estimators.positive import positive_of
from combinator.tools.reporting import (
    charts,
    coverage,
    given_rows,
    headline,
    rare_classes,
    scores,
    wording,
)
from combinator.tools.reporting.charts import Chart
from combinator.tools.reporting.confusion import Confusion
from combinator.tools.reporting.headline import Figure
from combinator.tools.reporting.own_page import Page, Section
from combinator.tools.reporting.parts import Part, whole


@attrs.frozen(eq=False, slots=False)
class TargetReport:
    """A kind of target's own part of the report. `Target.report` names a subclass.

    As it stands, it shows the kind's metrics and no plots. `figures` and `charts` are asked for
    only if the model predicted some rows without having seen them.

    Attributes
    ----------
    estimator : Estimator
        The fitted estimator.
    kind : Target
        The kind of target, as it was read.
    held_out : tuple of arrays
        The targets, predictions and weights of those rows.
    rows : str
        What to call them: "held-out", or "given" where they are the `X` and `y` of `cb.report`.
    """

    estimator: Estimator
    kind: Target
    part: Part
    # The user's table, if the record is of its rows.
    X: Any = attrs.field(default=None, kw_only=True)

    @property
    def rows(self) -> str:
        return self.part.rows

    def label(self, name: str) -> str:
        """A figure's name with the rows that it is of, such as "Held-out accuracy"."""
        return wording.of_rows(name, self.rows)

    @property
    def record(self) -> Record:
        assert self.part.record is not None
        return self.part.record

    @property
    def held_out(self) -> tuple[Floats, Floats, Floats]:
        return scores.held_out(self.record)

    @property
    def confusion(self) -> Confusion | None:
        """The table of true and predicted classes, if there are classes."""
        return None

    def page(self) -> Page | None:
        """The whole report, for a model that held-out rows do not describe; None for the usual."""
        return None

    @staticmethod
    def on(estimator: Estimator) -> "TargetReport":
        """That of another fitted estimator, whose figures and charts a `page` may show."""
        return report_on(whole(estimator.result_), estimator)

    def section(self, heading: str) -> Section:
        """Its main figures and plots on the held-out rows, for a `page` that shows it."""
        drawn = filter(None, [charts.errors_over_time(self.part), *self.charts().values()])
        figures = list(headline.figures(self.part, self.record, self.figures()))
        note = headline.how_held_out(self.part, self.estimator.result_)
        return Section(heading, note, list(drawn)[:2], figures=figures)

    def on_rows(self, X: Any, y: Any) -> Sequence[Section]:
        """What leads the page that is given these rows: by default, `figures` and `charts`."""
        return given_rows.sections(self, X, y)

    def subject(self, of: str) -> str:
        """What was done, before "on 300 rows". `of` is such as " of price", or empty."""
        return f"{self.kind.task.capitalize()}{of}"

    def figures(self) -> Iterable[Figure]:
        """What stands beside the loss at the top of the page."""
        y, predictions, weight = self.held_out
        for name in self.kind.metrics:
            metric: Metric = resolve(name, Metric)
            is_unstated = metric.needs == "quantiles" and not stated_levels(self.kind)
            if (
                metric.needs == "model"
                or is_unstated
                or type(metric).for_data is not Metric.for_data
            ):
                continue  # the folds' models and training rows were not kept
            found = metric.measure(y, shown_to(metric, predictions, self.kind), weight)
            if not math.isnan(found):
                meaning = f"{'higher' if metric.higher_is_better else 'lower'} is better"
                yield Figure(self.label(name), wording.number(found), meaning)

    def charts(self) -> Mapping[str, Chart | None]:
        """The plots of the errors. One that has the name of one of `cb.plots` is drawn there."""
        return {}

    def errors(self, predictions: Floats) -> Floats:
        """(rows,) a member's errors on the rows of `record`, to correlate with another's."""
        return self.record.loss.errors(self.record.y, predictions)

    def _stated(self, method: str) -> Array | None:
        """The intervals or sets of the given rows; None if they are few, or the model has none."""
        if len(self.record.y) < coverage.LEAST_ROWS or not hasattr(self.estimator, method):
            return None
        try:
            stated = getattr(self.estimator, method)(self.X, level=coverage.LEVEL)
        except CombinatorError:
            return None
        return np.asarray(stated)[self.record.origin]


class ValuesReport(TargetReport):
    def figures(self) -> Iterable[Figure]:
        if not math.isnan(explained := scores.r_squared(self.record)):
            meaning = "the share of variance predicted" if explained >= 0 else "worse than the mean"
            yield Figure(self.label("R²"), wording.weight(explained), meaning)

    def charts(self) -> Mapping[str, Chart | None]:
        result = self.estimator.result_
        is_of_rates = result.exposure is not None and self.X is None
        target = "rate" if is_of_rates else "" if self.part.path else result.target or ""
        return {
            "predicted_against_actual": charts.predicted_against_actual(self.part, target),
            "coverage": charts.coverage_of_intervals(self.part, self._coverage()),
        }

    def _coverage(self) -> dict[str, float]:
        if self.X is not None:
            y, predicted, weight = self.held_out
            if (bounds := self._stated("predict_interval")) is None:
                return {}
            return coverage.shares_by_fifth(
                (bounds[:, 0] <= y) & (y <= bounds[:, 1]), predicted, weight
            )
        # An interval is made inside any change of the target, and covers the same rows outside it.
        record = record_of(self.part.model)
        amounts = None if self.part.path else self.estimator.result_.amount_spread
        return {} if record is None else coverage.by_fifth(record, amounts)

    def errors(self, predictions: Floats) -> Floats:
        return self.record.y - predictions


class ClassesReport(TargetReport):
    @cached_property
    def confusion(self) -> Confusion:
        return Confusion.of(self.record, self._labels, self._costs)

    def subject(self, of: str) -> str:
        return f"Classification{of} into {len(self.kind.names):,} classes,"

    def figures(self) -> Iterable[Figure]:
        if not math.isnan(area := within_fits(Auc(), *scores.to_rank(self.record))):
            of = "the mean over the classes"
            if (positive := positive_of(self.estimator)) is not None:
                of = f'of "{wording.short(self._labels[positive], 20)}"'
            meaning = f"{of}; chance gets 0.5, and a perfect ranking 1"
            yield Figure(self.label("AUC"), f"{area:.3f}", meaning)
        if (confusion := self.confusion).costs is not None:
            own, least = map(wording.number, confusion.mean_costs(confusion.costs))
            meaning = f"one class for every row costs {least} at best"
            yield Figure(self.label("cost per row"), own, meaning)
        elif confusion.is_informative:
            meaning = f"the commonest class alone gets {confusion.commonest:.1%}"
            yield Figure(self.label("accuracy"), f"{confusion.accuracy:.1%}", meaning)

    def charts(self) -> Mapping[str, Chart | None]:
        part, labels, positive = self.part, self._labels, positive_of(self.estimator)
        rankings = self._rankings(None if positive is None else [positive])
        rare, costs, cost = rare_classes.rare_codes(self.record), self._costs, None
        if positive is not None and (rare or costs is not None):
            [flagged] = rare = rare or [positive]
            cost = rare_classes.cost_by_threshold(part, self.record, labels, flagged, costs)
        return {
            "cost_by_threshold": cost,
            "lift": rare_classes.lift(part, self.record, self._rankings(rare)) if rare else None,
            "calibration": charts.calibration(part, self.record, labels, positive),
            "coverage": charts.coverage_of_sets(part, labels, self._coverage()),
            "roc": charts.roc(part, rankings) if rankings else None,
            "precision_recall": charts.precision_recall(part, rankings) if rankings else None,
        }

    def errors(self, predictions: Floats) -> Floats:
        """The probability that was not given to the true class."""
        return 1 - predictions[np.arange(len(predictions)), self.record.y.astype(np.intp)]

    def _rankings(self, codes: list[int] | None) -> list[tuple[str, Ranking]]:
        ranked = scores.rankings(self.record, codes).items()
        return [(wording.short(self._labels[code], 20), ranking) for code, ranking in ranked]

    def _coverage(self) -> tuple[dict[int, float], float] | None:
        if self.X is None:
            return coverage.by_class(self.record, self._costs)
        sets, (y, _, weight) = self._stated("predict_set"), self.held_out
        return None if sets is None else coverage.shares_by_class(sets, y, weight)

    @property
    def _labels(self) -> Array:
        """The classes that a reduction poses have only codes."""
        return self.kind.names if len(self.kind.names) else np.arange(self.record.ensemble.shape[1])

    @property
    def _costs(self) -> Floats | None:
        return cost_matrix(getattr(self.estimator, "costs", None), self._labels)


def report_on(part: Part, estimator: Estimator) -> TargetReport:
    """By the kind that this part was fitted on, which inside a reduction is not the model's."""
    kind = estimator.result_.kind
    has_its_shape = not part.record or part.record.ensemble.shape[1:] == kind.prediction.shape
    kind = kind if kind.task == part.task and has_its_shape else target_of(part.task)
    report: TargetReport = pkgutil.resolve_name(kind.report)(estimator, kind, part)
    return report
