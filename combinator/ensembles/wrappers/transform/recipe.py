"""`Transform`: a learner fitted on a logarithm or a root, which predicts in the target's units."""

from typing import Literal, NamedTuple, cast

import attrs
import numpy as np
from scipy.special import softmax

from combinator.arrays import Floats, known_rows
from combinator.bundled.losses.choosing import loss_for, own_loss
from combinator.contracts.abilities import Comparable, CountsFits, ability
from combinator.contracts.context import Context
from combinator.contracts.learner import Model
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data
from combinator.data.targets import Task
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import check
from combinator.engine.resampling.cv import ordered_by
from combinator.engine.resampling.splits import inner_splits
from combinator.ensembles.record import record_of
from combinator.ensembles.wrappers.transform.correction import Errors, learn_correction
from combinator.ensembles.wrappers.transform.scale import Scale
from combinator.ensembles.wrappers.wrapped import Wrapped
from combinator.ensembles.wrappers.wrapper import Wrapper
from combinator.errors import DataError, Place, warn_at

FOLDS = 5
# On a wider table, a correction reads only the prediction.
MOST_COLUMNS = 400
# Among fewer errors, it is no surprise if one outweighs the rest.
ROWS_TO_DOUBT = 50


class Trial(NamedTuple):
    """The learner on one scale, and its held-out errors there: NaN on rows never held out.

    means : held-out, in the target's units; None if they are not needed.
    """

    scale: Scale
    model: Fitted
    errors: Floats
    loss: float
    means: Floats | None = None


@attrs.frozen
class Transform(Wrapper, CountsFits):
    """Fits a learner on a logarithm or a root of the target, and predicts in the target's units.

    Merely undoing a logarithm gives too low a mean. So a prediction is averaged over the learner's
    held-out errors on its way back, which is the smearing of Duan (1983). Where those errors
    differ among kinds of row, each kind gets its own correction. Intervals and quantiles are mapped
    back without either, as are the predictions of a learner whose loss aims at a quantile.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        What is fitted on the changed target. Its summary stays on that scale.
    target : {"log", "log1p", "sqrt", "auto"}, default "log"
        "auto" tries no change, the root and a logarithm, and keeps the one with the least held-out
        loss in the target's own units. `model_.change.name` says which.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(10)], [2.0**x for x in range(10)]
    >>> model = cb.Regressor(cb.Transform(cb.learner("linear", penalty=0), "auto")).fit(X, y)
    >>> model.model_.change.name, model.predict([[10]]).round()
    ('log', array([1024.]))
    """

    # It stands in the place of the method, and so marks a wrapper that changes the target.
    target: Literal["log", "log1p", "sqrt", "auto"] = "log"  # type: ignore[assignment]

    def most_fits(self, task: Task, rows: int) -> dict[str, tuple[int, Task]]:
        return {"learner": ((3 if self.target == "auto" else 1) * (1 + FOLDS), task)}

    @property
    def keeps_columns(self) -> bool:
        return True

    def check(self, data: Data) -> None:
        check(self.learner, data.replace(y=self._scales(data)[0].target(data.y)))

    def learn(self, data: Data, context: Context) -> Scale:
        return self._best(data, context).scale

    def fit(self, data: Data, context: Context) -> Model:
        best = self._best(data, context if self.traits.spreads else context.local())
        if context.is_kept:
            _warn_if_one_row_decides(best, data)
        model = cast(Wrapped, self.wrap(best.model, best.scale, data))
        if model.record is None or best.means is None or best.scale.correction is None:
            return model
        means = np.full(int(data.origin.max()) + 1, np.nan)
        means[data.origin] = best.means
        ensemble = np.where(np.isnan(model.record.ensemble), np.nan, means[model.record.origin])
        return attrs.evolve(model, record=attrs.evolve(model.record, ensemble=ensemble))

    def _scales(self, data: Data) -> list[Scale]:
        if self.target == "auto":
            return Scale.candidates(data.y)
        return [Scale.for_target(self.target, data)]

    def _best(self, data: Data, context: Context) -> Trial:
        first, *others = self._scales(data)
        scales = [first, *(scale for scale in others if self._suits(scale, data))]
        loss = own_loss(self.learner, data.task)

        def attempt(scale: Scale) -> Trial:
            # All share one seed, and so the folds. A kept stack judges its combiner too.
            progress = context.child(scale.name, 1 / len(scales)).progress
            own = context.replace(progress=progress, is_kept=True)
            return self._trial(scale, data, own, loss, has_rivals=len(scales) > 1)

        return min(context.map(attempt, scales), key=lambda trial: trial.loss)

    def _suits(self, scale: Scale, data: Data) -> bool:
        """A learner's loss may refuse the negative numbers that a logarithm makes."""
        try:
            check(self.learner, data.replace(y=scale.target(data.y)))
        except DataError:
            return False
        return True

    def _trial(
        self, scale: Scale, data: Data, context: Context, loss: Loss | None, has_rivals: bool
    ) -> Trial:
        posed = data.replace(y=scale.target(data.y))
        smears = scale.name != "none" and (loss is None or loss.form != "pinball")
        if not (smears or has_rivals):
            return Trial(scale, context.fit(self.learner, posed), np.zeros(len(data)), 0.0)
        model, predictions = self._held_out(posed, context)
        rows, weight = known_rows(predictions), data.unit_weight
        # One prediction far below every target would otherwise inflate all the means.
        centre = np.average(posed.y, weights=weight)
        deviation = np.sqrt(np.average(np.square(posed.y - centre), weights=weight))
        errors = posed.y - np.maximum(predictions, posed.y.min() - deviation)
        if smears:
            scale = scale.smeared(errors[rows], weight[rows])
        with np.errstate(all="ignore"):
            means = scale.output(predictions)
        if smears and np.isfinite(means[rows]).all():
            held = np.flatnonzero(rows)
            is_judged = has_rivals or record_of(model) is not None
            judging = context.child("correction") if is_judged else None
            ordered = ordered_by(self.learner, data).take(held)
            scale, means[held] = _corrected(
                scale, ordered, predictions[held], errors[held], judging
            )
        if not has_rivals:
            return Trial(scale, model, errors, 0.0, means)
        with np.errstate(all="ignore"):
            found = loss_for(loss, data).measure(data.y[rows], means[rows], weight[rows])
        return Trial(scale, model, errors, found if np.isfinite(found) else np.inf, means)

    def _held_out(self, data: Data, context: Context) -> tuple[Fitted, Floats]:
        """The model, and held-out predictions: its own if it keeps any, or else from folds."""
        parts = 1 if ability(self.learner, Comparable) else FOLDS
        model = context.within(context.seconds_left / parts).fit(self.learner, data)
        record = record_of(model)
        if record and not record.looks_ahead and known_rows(record.ensemble).any():
            by_origin = record.on_all_rows(record.ensemble, int(data.origin.max()) + 1)
            return model, by_origin[data.origin]
        ordered, own = ordered_by(self.learner, data), context.child("smearing")
        if not context.seconds_left:
            context.cut_short("took its errors from the training rows")
        elif splits := inner_splits(ordered, FOLDS, own):
            held = own.hold_out(self.learner, ordered, splits=splits, row_by_row=True, refit=False)
            return model, held.predictions
        return model, model.predict(data.x)


def _corrected(
    scale: Scale, data: Data, predictions: Floats, errors: Floats, judging: Context | None
) -> tuple[Scale, Floats]:
    """The scale with the correction that these held-out rows call for, and their means.

    judging : deals the folds on which each mean is corrected without its own row; None skips that.
    """
    means, columns = scale.output(predictions), data.x.columns
    is_wide = len(columns) > MOST_COLUMNS
    inputs = np.column_stack([predictions] if is_wide else [predictions, data.x.values])
    is_category = [] if is_wide else [column.kind == "category" for column in columns]
    # These means follow from the errors, in which a wildly low prediction is already raised.
    above_floor = data.y - scale.floor, scale.output(scale.target(data.y) - errors) - scale.floor
    rows = Errors(inputs, errors, *above_floor, data.unit_weight, data.units)
    correction = learn_correction(rows, is_category)
    for train, test in inner_splits(data, FOLDS, judging) if correction and judging else ():
        own = attrs.evolve(scale, correction=learn_correction(rows.take(train), is_category))
        means[test] = own.for_rows(data.x.take(test)).output(predictions[test])
    return attrs.evolve(scale, correction=correction), means


def _warn_if_one_row_decides(trial: Trial, data: Data) -> None:
    rows = np.flatnonzero(known_rows(trial.errors))
    if trial.scale.name == "sqrt" or trial.scale.shift <= 0 or len(rows) < ROWS_TO_DOUBT:
        return
    weight = data.unit_weight[rows]
    shares = softmax(trial.errors[rows] + np.log(weight))
    top = shares.argmax()
    if 1 - shares[top] < (1 - weight[top] / weight.sum()) / 2:
        warn_at(
            Place("y", row=int(data.origin[rows[top]])),
            f"One target, {data.y[rows[top]]:g}, is so far above its held-out prediction that it "
            "more than doubles every mean that the transform predicts. Check that row, or set "
            'target = "sqrt".',
        )
