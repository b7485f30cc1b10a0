"""Warnings that an ensemble of classifiers loses the base rate, or a member's threshold."""

from collections.abc import Mapping

import numpy as np

from combinator.arrays import Floats
from combinator.bundled.combiners.base_rate import overrated_class
from combinator.contracts.abilities import Decides, ability
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import guarded
from combinator.ensembles.merged import Merged
from combinator.ensembles.record import Record
from combinator.errors import located, warn

ROWS_TRIED = 500
MOST_DIFFERING = 0.02  # ties and rounding part a few rows under any rule
MOST_MOVED_BY_CALIBRATION = 0.15  # our own calibration of its scores parts some more


def check_classes(
    model: Merged, members: Mapping[str, Fitted], record: Record | None, data: Data
) -> None:
    if not data.target.prediction.has_votes:
        return
    some = data.take(np.linspace(0, len(data) - 1, min(len(data), ROWS_TRIED)).astype(np.intp))
    if record:
        _check_base_rate(record.ensemble, data)
    else:
        _check_base_rate(model.predict(some.x), some)
    _check_own_rules(members, some.x)


def _check_own_rules(members: Mapping[str, Fitted], x: Features) -> None:
    for name, fitted in members.items():
        with located("members", name), guarded("predicting"):
            rule = ability(fitted, Decides)
            if not rule or (codes := rule.decide(x)) is None:
                continue
            probabilities = fitted.predict(x)
        passed_over = probabilities[np.arange(len(x)), codes] < probabilities.max(axis=1)
        most = MOST_DIFFERING if fitted.calibration is None else MOST_MOVED_BY_CALIBRATION
        if passed_over.mean() > most:
            warn(
                f'The member "{name}" names classes by a rule of its own, such as a threshold, '
                "but the ensemble uses only its probabilities. Put the threshold around the "
                "ensemble."
            )


def _check_base_rate(chances: Floats, data: Data) -> None:
    """chances : (rows, classes), the ensemble's own probabilities; NaN where it has none."""
    if overrated := overrated_class(chances, data):
        code, said, seen = overrated
        label = data.target.names.tolist()[code]
        warn(
            f'The ensemble gives class "{label}" a mean probability of {said:.2g}, but its '
            f"base rate is {seen:.2g}. Members with class weights do that, and this combiner "
            "does not restore the base rate. Remove any class weights, or use a stack with "
            'combiner="simplex".'
        )
