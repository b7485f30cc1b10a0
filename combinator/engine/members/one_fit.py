"""The one way in which a learner is fitted, whatever it declares."""

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner, Traits
from combinator.data.dataset import Data
from combinator.engine.execution.unit import dispatched
from combinator.engine.members.calibration import calibrate
from combinator.engine.members.constant import Constant
from combinator.engine.members.fitted import Fitted, shown_to
from combinator.engine.members.guards import guarded
from combinator.engine.resampling.splits import inner_splits

CALIBRATION_FOLDS = 3


def fit(learner: Learner, data: Data, context: Context, calibrated: bool = True) -> Fitted:
    fitted = dispatched(_fit, context)(learner, data, context, calibrated)
    context.report(1.0)
    return fitted


def _fit(learner: Learner, data: Data, context: Context, calibrated: bool) -> Fitted:
    context.report()
    if teaches_nothing(data):
        learner = Constant()
    traits = learner.traits
    with guarded("fitting"):
        model = learner.fit(suited(traits, data), context)
    fitted = Fitted.of(model, learner, data.x, data.target, data.y)
    if calibrated and needs_calibration(traits, data):
        fitted = attrs.evolve(fitted, calibration=_calibration(fitted, data, context))
    context.report()
    return fitted


def teaches_nothing(data: Data) -> bool:
    """As when only one class is present."""
    return len(data.target.taught(data.y) or ()) == 1


def needs_calibration(traits: Traits, data: Data) -> bool:
    return not traits.probabilities and data.target.prediction.has_votes


def suited(traits: Traits, data: Data) -> Data:
    """The data in the form that a learner with these traits takes."""
    if data.counts is not None and not traits.counts:
        data = data.replace(counts=None).take(np.repeat(np.arange(len(data)), data.counts))
    weight = data.weight if traits.weights else None
    x = shown_to(traits, data.x)
    return data if x is data.x and weight is data.weight else data.replace(x=x, weight=weight)


def _calibration(fitted: Fitted, data: Data, context: Context) -> Floats:
    """Learnt from votes on folds of the member's own training rows."""
    data = suited(Traits(weights=True, missing=True, categories=True), data)
    context = context.child("calibration").local()
    rows, votes = [], []
    for number, (train, test) in enumerate(inner_splits(data, CALIBRATION_FOLDS, context)):
        if np.ptp(data.y[train]) > 0:
            voter = fit(fitted.learner, data.take(train), context.child(number), calibrated=False)
            rows.append(test)
            votes.append(voter.votes(data.x.take(test)))
    if not rows:
        return calibrate(fitted.votes(data.x), data)
    return calibrate(np.concatenate(votes), data.take(np.concatenate(rows)))
