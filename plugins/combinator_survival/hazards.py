"""Any classifier as a learner of hazards."""

from collections.abc import Mapping
from typing import Annotated

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_survival.kaplan_meier import surviving
from combinator_survival.target import timeline_of

# New subjects are asked about in blocks, since each becomes a row for every interval.
BLOCK = 20_000
_SUREST = 1 - 1e-12


@attrs.frozen(eq=False)
class HazardsModel(cb.Model, cb.HasParts, cb.Exports):
    """
    classifier : gives the chance of the event in an interval, for a subject that reaches it.
    shares : (intervals, times), how much of each interval's hazard has passed by each time.
    """

    classifier: cb.Fitted
    shares: cb.Floats

    def predict(self, x: cb.Features) -> cb.Floats:
        count, chances = len(self.shares), []
        for rows in np.array_split(np.arange(len(x)), len(x) // BLOCK + 1):
            asked = _with_interval(x, rows.repeat(count), np.tile(range(count), len(rows)), count)
            chances.append(self.classifier.predict(asked)[:, 1].reshape(-1, count))
        return self._curves(np.concatenate(chances))

    def export(self, x: cb.Traced) -> cb.Floats:
        columns, chances = [*x.columns, *_interval_columns(count := len(self.shares))], []
        for interval in range(count):
            cells = np.column_stack([x.values, x.repeated(np.full(2, float(interval)))])
            chances.append(x.holding(cells, columns).predict(self.classifier)[:, 1])
        return self._curves(np.column_stack(chances))

    def summary(self) -> pd.DataFrame:
        """That of the classifier, whose rows are a subject in an interval."""
        if (own := cb.ability(self.classifier, cb.HasSummary)) is None:
            raise cb.SpecError('the classifier of "hazards" has no summary.')
        return own.summary()

    def parts(self) -> Mapping[tuple[str, ...], cb.Fitted]:
        return {("hazard",): self.classifier}

    def _curves(self, chances: cb.Floats) -> cb.Floats:
        logs = np.log(1 - np.clip(chances, 0.0, _SUREST))
        return np.minimum.accumulate(np.exp(logs @ self.shares), axis=1)


@attrs.frozen
class Hazards(cb.Learner):
    """Learns survival curves with any classifier.

    Time is cut into intervals with equal shares of the events. The classifier gets a row for each
    subject and interval that it reached, with the interval as a number and as a level, and learns
    whether the event fell there. A subject's rows stay together in every split and draw. Within
    an interval, the hazard has the shape of that of all subjects.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        The classifier, which may be any ensemble.
    intervals : int, default 6
        How many intervals there are at most. More can follow effects that change quickly, but
        take longer.

    Examples
    --------
    >>> import combinator as cb
    >>> X = [[age] for age in range(40)]
    >>> y = [[50 - age, age % 4 > 0] for age in range(40)]
    >>> model = cb.Survival(cb.Hazards("linear")).fit(X, y)
    >>> young, old = model.predict([[5], [35]])
    >>> bool(young < old)
    True
    """

    learner: cb.Learner = attrs.field(converter=cb.as_learner)
    intervals: Annotated[int, cb.Bounds(1, 50)] = 6

    @property
    def traits(self) -> cb.Traits:
        own = self.learner.traits
        return cb.Traits(
            tasks=("survival",),
            weights=own.weights,
            missing=True,
            categories=True,
            text=own.text,
            spreads=own.spreads,
        )

    def check(self, data: cb.Data) -> None:
        with cb.located("learner"):
            cb.check(self.learner, self._posed(data)[0])

    def fit(self, data: cb.Data, context: cb.Context) -> HazardsModel:
        posed, shares = self._posed(data)
        context = context if self.traits.spreads else context.local()
        return HazardsModel(context.fit(self.learner, posed, "hazard"), shares)

    def _posed(self, data: cb.Data) -> tuple[cb.Data, cb.Floats]:
        times, curve = timeline_of(data).times, surviving(data.y, data.weight)
        time, ended = data.y[:, 0], data.y[:, 1] == 1

        def hazard_at(times: cb.Floats) -> cb.Floats:
            least = curve.values[curve.values > 0].min(initial=1.0) / 2
            return np.asarray(-np.log(np.maximum(curve.at(times), least)))

        ends = self._ends(times, time[ended], data.unit_weight[ended])
        edges = np.r_[0.0, hazard_at(ends)]
        widths = np.diff(edges).clip(min=np.finfo(float).tiny)
        shares = ((hazard_at(times) - edges[:-1, None]) / widths[:, None]).clip(0, 1)
        # A censored subject counts as having outlived an interval if it saw half of its hazard.
        outlived = np.searchsorted(edges[:-1] + widths / 2, hazard_at(time), side="right")
        reached = np.where(ended, np.searchsorted(ends, time) + 1, outlived)
        reached = reached if reached.any() else reached + 1
        rows = np.arange(len(data)).repeat(reached)
        interval = np.arange(len(rows)) - (np.cumsum(reached) - reached)[rows]
        is_event = ended[rows] & (interval == reached[rows] - 1)
        long = data.take(rows).replace(
            x=_with_interval(data.x, rows, interval, len(ends)),
            groups=np.unique(data.units[rows], return_inverse=True)[1],
        )
        return long.posed(is_event.astype(np.intp), cb.Classes(2)), shares

    def _ends(self, times: cb.Floats, events: cb.Floats, weight: cb.Floats) -> cb.Floats:
        """The times that end the intervals. Each holds an event, if there is any."""
        if not len(events):
            return times[-1:]
        passed = np.cumsum(np.bincount(np.searchsorted(times, events), weight)) / weight.sum()
        wanted = np.arange(1, self.intervals + 1) / self.intervals - 1e-9
        return times[np.unique(np.searchsorted(passed, wanted))]


def _interval_columns(count: int) -> list[cb.Column]:
    return [
        cb.Column("(interval)", span=(0.0, count - 1.0)),
        cb.Column("(interval as a level)", "category", tuple(range(count))),
    ]


def _with_interval(x: cb.Features, rows: cb.Ints, interval: cb.Ints, count: int) -> cb.Features:
    return x.take(rows).beside(cb.Features.of(np.c_[interval, interval], _interval_columns(count)))
