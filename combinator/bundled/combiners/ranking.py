"""Combiners that rank or pick members, and so estimate less than a full set of weights."""

from collections.abc import Callable, Sequence
from typing import Annotated

import attrs
import numpy as np

from combinator.arrays import Floats, first_least
from combinator.bundled.combiners.combining import check_means
from combinator.bundled.metrics.choosing import for_data, shown_to
from combinator.bundled.metrics.same_fit import (
    compares_rows,
    rankable_fits,
    within_fits,
    without_held_out_bias,
)
from combinator.contracts.combiner import Combiner, CombinerTraits, HeldOut, Weighted
from combinator.contracts.context import Context
from combinator.contracts.fields import Bounds
from combinator.contracts.metric import Metric
from combinator.data.dataset import Data
from combinator.data.targets import EVERY_TASK
from combinator.errors import located


@attrs.frozen
class Best(Combiner):
    """All the weight on the member with the least held-out loss, or the best metric.

    Parameters
    ----------
    metric : Metric or str, optional
        What to aim at in place of the loss, such as "auc". The loss then breaks ties.
    """

    metric: Metric | None = None

    traits = CombinerTraits(tasks=EVERY_TASK, non_negative=True)

    def check(self, names: Sequence[str], data: Data) -> None:
        _check(self.metric, data)

    def fit(self, held_out: HeldOut, context: Context) -> Weighted:
        losses = held_out.mean_errors()
        members = held_out.predictions.swapaxes(0, 1)
        shortfalls = _judge(self.metric, held_out)(members, _row_by_row(held_out))
        return Weighted(np.arange(len(losses)) == _pick(shortfalls, losses))


@attrs.frozen
class Greedy(Combiner):
    """Forward selection with replacement (Caruana et al. 2004), cut back to its best round.

    Parameters
    ----------
    rounds : int, default 50
        How many times the most useful member is added to the average.
    metric : Metric or str, optional
        What to aim at in place of the loss, such as "auc". The loss then breaks ties.
    """

    rounds: Annotated[int, Bounds(1, 10_000)] = 50
    metric: Metric | None = None

    traits = CombinerTraits(tasks=EVERY_TASK, non_negative=True)

    def check(self, names: Sequence[str], data: Data) -> None:
        _check(self.metric, data)

    def fit(self, held_out: HeldOut, context: Context) -> Weighted:
        members = np.ascontiguousarray(held_out.predictions.swapaxes(0, 1))
        y, weight = held_out.data.y, held_out.data.unit_weight
        total = np.zeros_like(members[0])
        picks: list[int] = []
        results = []
        has_gaps, row_by_row = not held_out.spoke.all(), _row_by_row(held_out)
        judge = _judge(self.metric, held_out)
        for size in range(1, self.rounds + 1):
            context.report()
            mixes = (total + members) / size
            errors = np.array([held_out.loss.errors(y, mix) for mix in mixes])
            losses = errors @ weight
            shortfalls = judge(mixes, (row_by_row[picks].sum() + row_by_row) / size)
            picks.append(_pick(shortfalls, held_out.fair_means(errors.T) if has_gaps else losses))
            results.append((shortfalls[picks[-1]], losses[picks[-1]]))
            total += members[picks[-1]]
        kept = picks[: _pick(*np.transpose(results)) + 1]
        return Weighted(np.bincount(kept, minlength=len(members)) / len(kept))


def _check(metric: Metric | None, data: Data) -> None:
    if metric is not None:
        with located("metric"):
            for_data(metric, data)


def _row_by_row(held_out: HeldOut) -> Floats:
    return np.array([name in held_out.row_by_row for name in held_out.names], np.float64)


def _judge(given: Metric | None, held_out: HeldOut) -> Callable[[Floats, Floats], Floats]:
    """From candidates, and the share of each that is row by row, to their metric.

    It is signed so that less is better, and infinite where there is none.
    """
    if given is None:
        return lambda candidates, shares: np.full(len(candidates), np.inf)
    data, metric = held_out.data, for_data(given, held_out.data)
    y, weight, clusters = data.y, data.unit_weight, data.clusters
    fits = rankable_fits(y, held_out.fits) if compares_rows(metric, data) else None

    def figure(stated: Floats, share: float) -> float:
        stated = shown_to(metric, stated, data.target)
        if fits is None:
            return metric.measure(y, stated, weight)
        if metric.needs == "raw" and (data.target.is_number or data.target.holds_labels):
            stated = without_held_out_bias(y, stated, weight, clusters, share)
        return within_fits(metric, y, stated, weight, fits)

    def shortfalls(candidates: Floats, shares: Floats) -> Floats:
        figures = np.array(list(map(figure, candidates, shares)))
        return np.where(np.isnan(figures), np.inf, -figures if metric.higher_is_better else figures)

    return shortfalls


def _pick(shortfalls: Floats, losses: Floats) -> int:
    """The least shortfall, and among equals the least loss. One that never spoke has no claim."""
    shortfalls = np.where(np.isfinite(losses), shortfalls, np.inf)
    is_level = np.isclose(shortfalls, shortfalls.min(), rtol=1e-10, atol=0)
    return first_least(np.where(is_level, losses, np.inf))


@attrs.frozen
class InverseMse(Combiner):
    """Weights in proportion to 1 / mean squared error (Bates and Granger 1969).

    Parameters
    ----------
    correlation : bool, default False
        Whether to divide each weight by the sum of its errors' positive correlations with all
        members, itself included. Two copies of a member then share about one member's weight.
    """

    correlation: bool = False

    traits = CombinerTraits(tasks=EVERY_TASK, non_negative=True)

    def check(self, names: Sequence[str], data: Data) -> None:
        check_means(self, data)

    def fit(self, held_out: HeldOut, context: Context) -> Weighted:
        data, spoke = held_out.data, held_out.spoke
        truth = data.target.ideal(data.y)
        errors = np.atleast_3d(held_out.predictions - truth[:, None]) * spoke[:, :, None]
        squares = np.square(errors).sum(axis=2)
        sizes = np.sqrt(held_out.fair_means(squares))
        if not sizes.all():
            return Weighted((sizes == 0) / (sizes == 0).sum())
        weights: Floats = np.square(sizes.min() / sizes)
        if self.correlation:
            weight = data.unit_weight
            products = np.tensordot(weight[:, None, None] * errors, errors, ([0, 2], [0, 2]))
            norms = np.sqrt((weight * squares.T) @ spoke)  # on the rows that each pair shares
            shared = np.where(products > 0, norms * norms.T, np.inf)
            weights /= np.maximum((products / shared).sum(axis=1), 1)
        return Weighted(weights / weights.sum())
