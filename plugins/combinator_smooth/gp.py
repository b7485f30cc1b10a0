"""The learner `gp`."""

import math
from functools import cached_property
from typing import Annotated

import attrs
import numpy as np
from scipy import linalg, special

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
from combinator_smooth.likelihood import best_settings, matern, profiled

# With this much noise in every row, 32-bit floats are enough to solve for the coefficients.
AMPLE_NOISE = 1e-3
INTERVAL_CELLS = 2**21
FOLDS = 5
AMPLE_ROWS_PER_LENGTH = 20
# The normal scores of the levels at which held-out errors are tabulated.
SCORES = np.linspace(-5, 5, 101)


@attrs.frozen(eq=False)
class ProcessModel(KernelSum, cb.HasQuantiles):
    """
    deviation : the signal's, in the target's units.
    noise : the variance in a row of mean weight, as a share of the signal's.
    weight : (centres,).
    follows_skew : whether skewed errors shape its intervals, as they do from format 3 on.
    fold_errors : the quantiles at `SCORES` of standardised held-out errors, if any were needed.
    """

    deviation: float
    noise: float
    weight: cb.Floats
    log_marginal: float
    follows_skew: bool = False
    fold_errors: cb.Floats | None = None

    shape = staticmethod(matern)

    def evidence(self) -> cb.Evidence:
        """Its parameters are the lengths, the mean, and the variances of signal and noise."""
        return cb.Evidence(self.log_marginal, len(self.transform) + 3, self.log_marginal)

    def quantiles(self, x: cb.Features, levels: cb.Floats) -> cb.Floats:
        return np.asarray(self.predict(x)[:, None] + np.outer(self.spread(x), self._reach(levels)))

    def spread(self, x: cb.Features) -> cb.Floats:
        """(rows,) the posterior standard deviation of a new target."""

        def unexplained(likeness: cb.Floats) -> cb.Floats:
            roots = linalg.solve_triangular(self._lower, likeness.T, lower=True, check_finite=False)
            return np.asarray(np.maximum(1 - np.vecdot(roots.T, roots.T), 0))

        points = self.inputs(x) @ self.transform
        variances = self.by_blocks(points, unexplained, INTERVAL_CELLS) + self.noise
        return np.asarray(self.deviation * np.sqrt(variances))

    def _reach(self, levels: cb.Floats) -> cb.Floats:
        """The quantiles of an error, in units of its `spread`."""
        if self.fold_errors is not None:
            return np.asarray(np.interp(special.ndtri(levels), SCORES, self.fold_errors))
        if self.follows_skew and self.deviation:
            skewed = cb.error_quantiles(self._left_out_errors, self.weight, levels)
            if skewed is not None:
                return skewed
        return np.asarray(special.stdtrit(max(1, len(self.centres) - 1), levels))

    @cached_property
    def _lower(self) -> cb.Floats:
        """Made again at first need, since it would be nearly all of a saved file."""
        return factor(self.centres.astype(np.float64), matern, self.noise / self.weight)

    @cached_property
    def _left_out_errors(self) -> cb.Floats:
        """Each centre's error when it is left out, in units of the spread that it would get."""
        root = linalg.solve_triangular(self._lower, np.eye(len(self.centres)), lower=True)
        variances = 1 / np.vecdot(root.T, root.T)
        unexplained = np.maximum(variances - self.noise / self.weight, 0)
        spread = self.deviation * np.sqrt(unexplained + self.noise)
        return np.asarray(variances * self.coefficients[:, 0] / spread)


@attrs.frozen
class GaussianProcess(cb.Learner):
    """A Gaussian process for values, with a length for each column.

    The kernel is Matérn 5/2. The lengths and the noise are chosen by marginal likelihood.

    Parameters
    ----------
    centres : int, default 3000
        The most rows that the model is fitted on and keeps; a larger table is sampled. Time grows
        as their cube, and memory as their square.
    search_rows : int, default 400
        The most rows that the lengths and the noise are learnt from.
    steps : int, default 20
        The most steps of that search.
    keeps_trend : bool, default False
        Beyond the range of the training rows, follow the last slope and level off. Otherwise the
        prediction falls back to the mean.

    Examples
    --------
    >>> import combinator as cb
    >>> quick = cb.learner("gp", centres=1000, search_rows=250, steps=12)
    >>> stack = cb.Stack([quick, "linear"])
    """

    centres: RowCount = 3000
    search_rows: RowCount = 400
    steps: Annotated[int, cb.Bounds(0, 10_000)] = 20
    keeps_trend: bool = attrs.field(default=False, kw_only=True)

    traits = cb.Traits(
        tasks=("regression",), weights=True, missing=True, categories=True, row_by_row=False
    )

    def fit(self, data: cb.Data, context: cb.Context) -> ProcessModel:
        settings = self._search(data, context.within(context.seconds_left / 2))
        context.report(0.4)
        model = self._solve(data, settings, context)
        few_rows = min(AMPLE_ROWS_PER_LENGTH * (len(settings) - 1), 2 * self.search_rows)
        if (data.is_independent and len(data) > few_rows) or not context.is_kept:
            return model
        return attrs.evolve(model, fold_errors=self._fold_errors(data, context.child("errors")))

    def hold_out(
        self, data: cb.Data, request: cb.Request, context: cb.Context
    ) -> cb.HeldOutFit | None:
        """Each fold learns its own lengths, and the final model has their geometric mean."""
        if not request.splits:
            return None
        settings, sums = in_folds(self._search, self._solve, data, request.splits, context)
        return cb.HeldOutFit(sums[:, 0], self._solve(data, np.mean(settings, axis=0), context))

    def restore(self, state: cb.State) -> ProcessModel:
        return ProcessModel.restore(state)

    def _fold_errors(self, data: cb.Data, context: cb.Context) -> cb.Floats | None:
        """The posterior is too sure if lengths fit noise, or what groups or periods share."""
        rows, errors = data.take(sample_of(data, self.centres, context)), []
        splits = cb.inner_splits(rows, FOLDS, context)
        for number, split in enumerate(splits):
            if not context.seconds_left:
                context.cut_short("took its intervals from the posterior")
                return None
            own = context.child(number).replace(is_kept=False)
            model, test = self.fit(rows.take(split.train), own), rows.take(split.test)
            if not model.deviation:
                return None
            errors.append((test.y - model.predict(test.x)) / model.spread(test.x))
        if not splits:
            return None
        held = rows.take(np.concatenate([split.test for split in splits]))
        clusters = held.units if held.time is None else held.time
        levels = special.ndtr(SCORES)
        return cb.error_quantiles(np.concatenate(errors), held.unit_weight, levels, clusters)

    def _search(self, data: cb.Data, context: cb.Context) -> cb.Floats:
        sample = data.take(sample_of(data, self.search_rows, context))
        rows = Rows.of(sample, Inputs.of(data.x)).standardised()[0]
        # Rounded, so that a change of units cannot send the search another way.
        rounded = (part.astype(np.float32).astype(np.float64) for part in rows)
        return best_settings(Rows(*rounded), self.steps, context)

    def _solve(self, data: cb.Data, settings: cb.Floats, context: cb.Context) -> ProcessModel:
        inputs, kept = Inputs.of(data.x), centre_rows(data, self.centres, context)
        rows, mean, spread = Rows.of(data.take(kept), inputs).standardised()
        transform, noise = np.diag(np.exp(settings[:-1])), math.exp(settings[-1])
        centres = (rows.inputs @ transform).astype(np.float32)
        noises = noise / rows.weight
        is_rough = noises.min() >= AMPLE_NOISE * max(1, np.vecdot(centres, centres).max() / 100)
        lower = factor(centres if is_rough else centres.astype(np.float64), matern, noises)
        coefficients = solve(lower, rows.targets).astype(np.float64)
        log_marginal, variance = profiled(lower, rows.targets, coefficients)
        model = ProcessModel(
            *(inputs, transform, centres, spread * coefficients, mean),
            ends=rows.ends if self.keeps_trend else None,
            deviation=spread * math.sqrt(variance),
            noise=noise,
            weight=rows.weight,
            follows_skew=True,
            log_marginal=log_marginal - len(kept) * math.log(spread or 1.0),
        )
        if len(kept) == len(data) or not context.is_kept:
            return model
        rest = data.take(np.setdiff1d(np.arange(len(data)), kept))
        return attrs.evolve(model, log_marginal=model.log_marginal + _log_density(model, rest))


def _log_density(model: ProcessModel, rest: cb.Data) -> float:
    """Of rows that it was not fitted on, as normal errors, so that the evidence covers them too."""
    unit, weight = model.deviation or 1.0, rest.unit_weight
    errors = (rest.y - model.predict(rest.x)) / unit
    variances = max(float(np.mean(weight * errors**2)), model.noise) / weight
    densities = np.log(2 * math.pi * variances) + errors**2 / variances
    return float(-densities.sum() / 2 - len(rest) * math.log(unit))
