"""The columns that a metric adds to an evaluation."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from combinator.arrays import Floats, Ints, Mask, known_rows
from combinator.bundled.metrics.same_fit import rankable_fits
from combinator.contracts.metric import Metric
from combinator.data.dataset import Data
from combinator.engine.members.guards import guarded
from combinator.errors import SpecError, located, warn
from combinator.evaluation.inference import UNKNOWN, Estimate, mean_of
from combinator.evaluation.instability import Instability

SUFFIXES = ("", "_se", "_difference", "_difference_se", "_p_value")
MOST_BLOCKS = 100


class _Figure(NamedTuple):
    """A figure, and each row's influence on it for each way in which the rows are blocked."""

    figure: float
    influences: list[Floats]
    blockings: list[Data]

    def minus(self, other: "_Figure") -> "_Figure":
        if np.isnan(self.figure + other.figure):
            return self if np.isnan(self.figure) else other
        apart = [own - its for own, its in zip(self.influences, other.influences, strict=True)]
        return _Figure(self.figure - other.figure, apart, self.blockings)

    @property
    def has_error(self) -> bool:
        return bool(np.isfinite(self.influences).all())

    def estimate(self, horizon: int | None) -> Estimate:
        if not self.has_error:
            return UNKNOWN
        # A block may span several periods, and then its gap is counted in blocks.
        found = (
            mean_of(influence, blocking, horizon and blocking.gap + 1)
            for influence, blocking in zip(self.influences, self.blockings, strict=True)
        )
        return max(found, key=lambda each: each.se)._replace(mean=self.figure)


def metric_table(
    name: str,
    metrics: Sequence[Metric],
    data: Data,
    predictions: Mapping[str, Floats],
    fits: Ints,
    ranks_rows: bool,
    horizon: int | None,
    instability: Instability,
) -> pd.DataFrame:
    """A row for each of `predictions`, paired with the `ensemble` on the rows that both have.

    metrics : the one metric, or if it learns from training rows, that of each fit.
    fits : codes shared by the rows that one fit predicted.
    """

    def score(member: str, rows: Mask) -> _Figure:
        own = data.take(np.flatnonzero(rows))
        parts: list[Ints] = [np.arange(len(own))]
        own_fits = fits[rows]
        if ranks_rows:
            parts = rankable_fits(own.y, own_fits)
        elif len(metrics) > 1:
            parts = [np.flatnonzero(own_fits == fit) for fit in np.unique(own_fits)]
        by_part = [metrics[own_fits[part[0]] if len(metrics) > 1 else 0] for part in parts]
        return _score(by_part, own, predictions[member][rows], parts)

    table = pd.DataFrame(np.nan, list(predictions), [name + suffix for suffix in SUFFIXES])
    judged = known_rows(predictions["ensemble"])
    if not judged.any():
        return table
    with located("metrics", name), guarded("measuring"):
        whole = score("ensemble", judged)
        for member in predictions:
            if (rows := judged & known_rows(predictions[member])).any():
                base = whole if (rows == judged).all() else score("ensemble", rows)
                own = base if member == "ensemble" else score(member, rows)
                se = own.estimate(horizon).widened(instability.of_loss(member)).figure_se
                paired = own.minus(base)
                test = paired.estimate(horizon).widened(instability.of_difference(member))
                p_value = np.nan if member == "ensemble" else test.p_value
                table.loc[member] = [own.figure, se, paired.figure, test.difference_se, p_value]
    if not whole.has_error:
        lacks = "is not defined" if np.isnan(whole.figure) else "has no standard error"
        warn(f'The metric "{name}" {lacks} on the held-out rows. They are too few or too alike.')
    return table


def _score(metrics: list[Metric], data: Data, predictions: Floats, parts: list[Ints]) -> _Figure:
    """The mean of the parts' figures, by the weight of their rows."""
    y, weight = data.y, data.unit_weight
    known, figures, exact = [], [], []
    for metric, rows in zip(metrics, parts, strict=True):
        if not np.isnan(own := float(metric.measure(y[rows], predictions[rows], weight[rows]))):
            known.append((metric, rows))
            figures.append(own)
            exact.append(metric.influence(y[rows], predictions[rows], weight[rows]))
    if not known:
        return _Figure(np.nan, [np.full(len(data), np.nan)], [data])
    sizes = [weight[rows].sum() for _, rows in known]
    figure = float(np.average(figures, weights=sizes))
    blockings = _blocked(data, parts) if exact[0] is None else [data]
    influences = np.zeros((len(blockings), len(data)))
    for blocking, influence in zip(blockings, influences, strict=True):
        for (metric, rows), own, within in zip(known, figures, exact, strict=True):
            if within is None:
                within = _jackknife(metric, blocking.take(rows), predictions[rows], own)
            if len(known) > 1 and not np.isfinite(within).all():
                # The figure hangs on one row or block, so all its departure is put down to that.
                rarest = _rarest(y[rows])
                influence[rows[rarest]] = (own - figure) * weight[rows].sum() / weight[rows[rarest]]
            else:
                influence[rows] = within + own - figure
    return _Figure(figure, list(influences * weight.sum() / sum(sizes)), blockings)


def _rarest(y: Floats) -> int:
    _, firsts, counts = np.unique(y, return_index=True, return_counts=True, axis=0)
    return int(firsts[counts.argmin()])


def _blocked(data: Data, parts: list[Ints]) -> list[Data]:
    """For a jackknife, the rows in runs of periods, and in random sets of whole groups."""
    blockings = []
    if data.time is not None:
        periods = np.unique(data.time, return_inverse=True)[1]
        length = -(-(int(periods.max()) + 1) // MOST_BLOCKS)
        apart = {"groups": np.arange(len(data)), "gap": -(-data.gap // length)}
        blockings.append(data.replace(time=periods // length, **apart))
    if data.time is None or ((clusters := data.clusters) is not None and clusters.any()):
        units = np.unique(data.units, return_inverse=True)[1]
        count = int(units.max()) + 1
        # Blocks that lie within one part take one call of the metric each.
        part = np.zeros(count, np.intp)
        for number, rows in enumerate(parts):
            part[units[rows]] = number
        places = np.lexsort((np.random.default_rng(0).permutation(count), part)).argsort()
        blockings.append(data.replace(time=None, groups=places[units] * MOST_BLOCKS // count))
    return blockings


def _jackknife(metric: Metric, data: Data, predictions: Floats, figure: float) -> Floats:
    """Each row's influence, from how far the figure moves when its block is left out."""
    weight, influence = data.unit_weight, np.full(len(data), np.nan)
    blocks = data.units if data.time is None else data.time
    for block in np.unique(blocks) if np.ptp(blocks) else ():
        rest = blocks != block
        with contextlib.suppress(SpecError):  # a function may refuse rows that lack a class
            moved = figure - metric.measure(data.y[rest], predictions[rest], weight[rest])
            influence[~rest] = moved * weight[rest].sum() / weight[~rest].sum()
    return influence
