"""The learner `metric_kernel`."""

from typing import Annotated, NamedTuple, cast

import attrs
import numpy as np
from scipy import optimize, special

import combinator.plugin as cb
from combinator_smooth.centres import (
    KernelSum,
    RowCount,
    Rows,
    centre_rows,
    factor,
    in_folds,
    sample_of,
    solve,
)
from combinator_smooth.inputs import Inputs
from combinator_smooth.metric import PENALTIES, Metric, best_trial, laplace

TEST_SHARE = 0.25
# A class's score is bent to stay above 0 over about this range.
BEND = 0.05
LEAST_SHARPNESS, MOST_SHARPNESS = 0.1, 12.0


@attrs.frozen(eq=False)
class MetricRegressor(KernelSum):
    shape = staticmethod(laplace)


@attrs.frozen(eq=False)
class MetricClassifier(MetricRegressor):
    """A class's probability goes as its score, bent to stay above 0, to the power `sharpness`."""

    sharpness: float

    def predict(self, x: cb.Features) -> cb.Floats:
        return _probabilities(self.sums(x), self.sharpness)

    def export(self, x: cb.Traced) -> cb.Floats:
        return _probabilities(self._traced_sums(x), self.sharpness)


class Search(NamedTuple):
    """A metric, and the scores that it gave to the rows at `tested`, which did not shape it."""

    metric: Metric
    tested: cb.Ints
    scores: cb.Floats


@attrs.frozen
class MetricKernel(cb.Learner):
    """Kernel ridge under a metric that it learns from its own gradients.

    The kernel is Laplace's. A quarter of the training rows choose the metric and the penalty.

    Parameters
    ----------
    centres : int, default 4000
        The most rows that the model is fitted on and keeps; a larger table is sampled. Time grows
        as their cube, and memory as their square.
    search_rows : int, default 1000
        The most rows that the metric is learnt from.
    rounds : int, default 4
        The most times that the metric is renewed. With 0, all columns count alike.
    keeps_trend : bool, default False
        Beyond the range of the training rows, follow the last slope and level off. Otherwise the
        prediction falls back to the mean.

    Examples
    --------
    >>> import combinator as cb
    >>> quick = cb.learner("metric_kernel", centres=1500, search_rows=500, rounds=2)
    >>> stack = cb.Stack([quick, "linear"])
    """

    centres: RowCount = 4000
    search_rows: RowCount = 1000
    rounds: Annotated[int, cb.Bounds(0, 100)] = 4
    keeps_trend: bool = attrs.field(default=False, kw_only=True)

    traits = cb.Traits(weights=True, missing=True, categories=True, row_by_row=False)

    def fit(self, data: cb.Data, context: cb.Context) -> MetricRegressor:
        metric, tested, scores = self._search(data, context.within(context.seconds_left / 2))
        context.report(0.4)
        return _finished(self._solve(data, metric, context), scores, data, tested)

    def hold_out(
        self, data: cb.Data, request: cb.Request, context: cb.Context
    ) -> cb.HeldOutFit | None:
        """Each fold learns its own metric, and the final model has their mean."""
        if not request.splits:
            return None

        def fit_fold(train: cb.Data, search: Search, own: cb.Context) -> MetricRegressor:
            return self._solve(train, search.metric, own)

        searches, scores = in_folds(self._search, fit_fold, data, request.splits, context)
        matrices, penalties = zip(*(search.metric for search in searches), strict=True)
        mean = Metric(np.mean(matrices, axis=0), float(np.exp(np.log(penalties).mean())))
        tested = np.flatnonzero(~np.isnan(scores[:, 0]))
        model = _finished(self._solve(data, mean, context), scores[tested], data, tested)
        if isinstance(model, MetricClassifier):
            return cb.HeldOutFit(_probabilities(scores, model.sharpness), model)
        return cb.HeldOutFit(scores[:, 0], model)

    def restore(self, state: cb.State) -> MetricRegressor:
        return (MetricClassifier if "sharpness" in state else MetricRegressor).restore(state)

    def _search(self, data: cb.Data, context: cb.Context) -> Search:
        inputs = Inputs.of(data.x)
        share = max(TEST_SHARE, 0 if data.time is not None else 1 - self.search_rows / len(data))
        split = cb.hold_out_split(data, min(share, 0.5), context.child("split"))
        if split is None:
            plain = Metric.of(np.eye(inputs.width), PENALTIES[1], inputs(data.x))
            return Search(plain, np.arange(0), np.zeros((0, data.n_classes)))
        fitted, tested = (
            rows[sample_of(data.take(rows), self.search_rows, context)] for rows in split
        )
        train, mean, spread = Rows.of(data.take(fitted), inputs).standardised()
        test = Rows.of(data.take(tested), inputs)
        test = test._replace(targets=(test.targets - mean) / (spread or np.inf))
        best = best_trial(train, test, self.rounds, context)
        return Search(best.metric, tested, mean + spread * best.sums.astype(float))

    def _solve(self, data: cb.Data, metric: Metric, context: cb.Context) -> MetricRegressor:
        inputs, transform = Inputs.of(data.x), metric.transform()
        sample = data.take(centre_rows(data, self.centres, context))
        rows, mean, spread = Rows.of(sample, inputs).standardised()
        centres = (rows.inputs @ transform).astype(np.float32)
        coefficients = solve(factor(centres, laplace, metric.penalty / rows.weight), rows.targets)
        return MetricRegressor(
            inputs,
            transform,
            centres,
            spread * coefficients.astype(float),
            mean,
            ends=rows.ends if self.keeps_trend else None,
        )


def _finished(
    model: MetricRegressor, scores: cb.Floats, data: cb.Data, tested: cb.Ints
) -> MetricRegressor:
    """For classes, the model with the sharpness that suits the held-out scores of these rows."""
    if not data.n_classes:
        return model
    sharpness = _sharpness(scores, data, tested) if len(tested) else 1.0
    return MetricClassifier(**attrs.asdict(model, recurse=False), sharpness=sharpness)


def _sharpness(scores: cb.Floats, data: cb.Data, rows: cb.Ints) -> float:
    tested = data.take(rows)
    logs, weight = np.log(_bent(scores)), tested.unit_weight
    # Half a row's worth of doubt keeps it finite when every row is classed rightly.
    doubt = 0.5 / (len(tested) + 1)
    aim = (1 - doubt) * logs[np.arange(len(logs)), tested.y] + doubt * logs.mean(axis=1)
    # A class that was never held out keeps its share of the rows, or it would be ruled out.
    unseen = np.bincount(data.y, data.unit_weight, data.n_classes) / data.unit_weight.sum()
    unseen[tested.y] = 0.0
    aim = (1 - unseen.sum()) * aim + logs @ unseen

    def slope(sharpness: float) -> float:
        return float(weight @ (np.vecdot(special.softmax(sharpness * logs, axis=1), logs) - aim))

    if slope(LEAST_SHARPNESS) >= 0:
        return LEAST_SHARPNESS
    if slope(MOST_SHARPNESS) <= 0:
        return MOST_SHARPNESS
    return float(optimize.brentq(slope, LEAST_SHARPNESS, MOST_SHARPNESS))


def _bent(scores: cb.Floats) -> cb.Floats:
    return scores + np.sqrt(scores * scores + BEND**2)


def _probabilities(scores: cb.Floats, sharpness: float) -> cb.Floats:
    powers = _bent(scores) ** sharpness
    return cast(cb.Floats, powers / powers.sum(axis=1, keepdims=True))
