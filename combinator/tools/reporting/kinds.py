"""The part of the report that depends on the kind of target."""

import math
import pkgutil
from collections.abc import Iterable, Mapping
from functools import cached_property

import attrs
import numpy as np

from combinator.arrays import Array, Floats
from combinator.bundled.metrics.choosing import shown_to, stated_levels
from combinator.bundled.metrics.probabilities import Auc
from combinator.bundled.metrics.same_fit import within_fits
from combinator.contracts.metric import Metric
from combinator.data.targets import Target
from combinator.engine.registry.plugins import target_of
from combinator.engine.specs.building import resolve
from combinator.ensembles.record import Record
from combinator.estimators.base import Estimator
from combinator.estimators.costs import cost_matrix
from combinator.estimators.positive import positive_of
from combinator.tools.reporting import charts, scores, wording
from combinator.tools.reporting.charts import Chart
from combinator.tools.reporting.confusion import Confusion
from combinator.tools.reporting.headline import Figure
from combinator.tools.reporting.own_page import Page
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
    """

    estimator: Estimator
    kind: Target
    part: Part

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
                yield Figure(f"Held-out {name}", wording.number(found), meaning)

    def charts(self) -> Mapping[str, Chart | None]:
        """The plots of the errors. One that has the name of one of `cb.plots` is drawn there."""
        return {}

    def errors(self, predictions: Floats) -> Floats:
        """(rows,) a member's errors on the rows of `record`, to correlate with another's."""
        return self.record.loss.errors(self.record.y, predictions)


class ValuesReport(TargetReport):
    def figures(self) -> Iterable[Figure]:
        if not math.isnan(explained := scores.r_squared(self.record)):
            meaning = "the share of variance predicted" if explained >= 0 else "worse than the mean"
            yield Figure("Held-out R²", wording.weight(explained), meaning)

    def charts(self) -> Mapping[str, Chart | None]:
        amounts = None if self.part.path else self.estimator.result_.amount_spread
        return {
            "predicted_against_actual": charts.predicted_against_actual(self.part),
            "coverage": charts.coverage_of_intervals(self.part, amounts),
        }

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
            yield Figure("Held-out AUC", f"{area:.3f}", meaning)
        if (confusion := self.confusion).costs is not None:
            own, least = map(wording.number, confusion.mean_costs(confusion.costs))
            meaning = f"one class for every row costs {least} at best"
            yield Figure("Held-out cost per row", own, meaning)
        elif confusion.is_informative:
            meaning = f"the commonest class alone gets {confusion.commonest:.1%}"
            yield Figure("Held-out accuracy", f"{confusion.accuracy:.1%}", meaning)

    def charts(self) -> Mapping[str, Chart | None]:
        part, labels, positive = self.part, self._labels, positive_of(self.estimator)
        ranked = scores.rankings(self.record, positive).items()
        rankings = [(wording.short(labels[code], 20), ranking) for code, ranking in ranked]
        return {
            "calibration": charts.calibration(part, self.record, labels, positive),
            "coverage": charts.coverage_of_sets(part, self.record, labels, self._costs),
            "roc": charts.roc(part, rankings) if rankings else None,
            "precision_recall": charts.precision_recall(part, rankings) if rankings else None,
        }

    def errors(self, predictions: Floats) -> Floats:
        """The probability that was not given to the true class."""
        return 1 - predictions[np.arange(len(predictions)), self.record.y.astype(np.intp)]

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
