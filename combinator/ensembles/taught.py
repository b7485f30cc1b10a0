"""`taught`: a small learner that imitates a large one."""

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.bundled.losses.choosing import loss_for, own_loss
from combinator.contracts.context import Context
from combinator.contracts.exporting import Exports, Traced
from combinator.contracts.fields import Count
from combinator.contracts.learner import Learner, Model, Traits
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.predictions import Prediction
from combinator.data.targets import EVERY_TASK, Values
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import as_learner, check
from combinator.engine.specs.building import resolve
from combinator.errors import located

MOST_MADE_UP = 50_000
# A made-up row mixes a real one with the nearest of this many others.
PARTNERS = 16
# Of a row on which the teacher is sure, beside 1/4 for one on which it is torn.
LEAST_WEIGHT = 0.01


def _as_teacher(value: object) -> Learner:
    with located("teacher"):
        teacher: Learner = resolve(value, Learner)
    return teacher


@attrs.frozen(eq=False)
class TaughtModel(Model, Exports):
    """students : one for each score of `loss`."""

    students: tuple[Fitted, ...]
    loss: Loss
    prediction: Prediction

    def predict(self, x: Features) -> Floats:
        return self._from_scores([student.predict(x) for student in self.students])

    def export(self, x: Traced) -> Floats:
        return self._from_scores([x.predict(student) for student in self.students])

    def _from_scores(self, scores: list[Floats]) -> Floats:
        joined = scores[0] if len(scores) == 1 else np.column_stack(scores)
        return self.prediction.repair(self.loss.inverse_link(joined))


@attrs.frozen
class Taught(Learner):
    """Fits a learner to a teacher's predictions, on the training rows and on made-up ones.

    The teacher is fitted on the same rows, and is not kept. A made-up row takes about half of its
    numbers from one real row, and the rest from another that is near it.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        A learner of values. It is fitted to each of the teacher's scores, such as the log odds.
    teacher : Learner, str or a foreign estimator
        What it imitates.
    copies : int, default 8
        How many rows are made up for each real one, up to 50,000 in all.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[row] for row in range(20)], [3 * row for row in range(20)]
    >>> student = cb.learner("taught", learner="linear", teacher="constant")
    >>> cb.Regressor(student).fit(X, y).predict([[0]]).round(1)
    array([28.5])
    """

    learner: Learner = attrs.field(converter=as_learner)
    teacher: Learner = attrs.field(converter=_as_teacher)
    copies: Count = 8

    @property
    def traits(self) -> Traits:
        weights = self.learner.traits.weights and self.teacher.traits.weights
        return Traits(tasks=EVERY_TASK, weights=weights, missing=True, categories=True)

    def check(self, data: Data) -> None:
        with located("teacher"):
            check(self.teacher, data)
        with located("learner"):
            check(self.learner, data.posed(np.zeros(len(data)), Values()))

    def fit(self, data: Data, context: Context) -> TaughtModel:
        lesson = context.child("teacher", 0.7).local().replace(is_kept=False)
        with located("teacher"):
            teacher = lesson.fit(self.teacher, data)
        rows = _with_made_up(data, self.copies, context.child("rows").rng())
        loss = loss_for(own_loss(self.teacher, data.task), data)
        scores = loss.link(teacher.predict(rows.x))
        # An error in the log odds costs most where the classes are about as likely.
        stakes = None
        if loss.form == "log" and self.learner.traits.weights:
            stakes = loss.curvature(rows.y, scores).reshape(len(rows), -1) + LEAST_WEIGHT
        students = []
        for at, own in enumerate(columns := scores.reshape(len(rows), -1).T):
            posed = rows.posed(np.ascontiguousarray(own), Values())
            if stakes is not None:
                weight = rows.unit_weight * stakes[:, at]
                posed = posed.replace(weight=weight, weight_unit=float(weight.mean()))
            part = context.child(at, 0.3 / len(columns)).local()
            with located("learner"):
                students.append(part.fit(self.learner, posed))
        return TaughtModel(tuple(students), loss, data.target.prediction)


def _with_made_up(data: Data, copies: int, rng: np.random.Generator) -> Data:
    """The real rows come first. Each made-up one keeps the levels, text and group of its source."""
    count, cells = len(data), data.x.values
    numbers = [at for at, column in enumerate(data.x.columns) if column.kind == "number"]
    if not numbers:
        return data
    sources = rng.integers(count, size=min(copies * count, MOST_MADE_UP))
    ranks = cells[:, numbers].argsort(axis=0, kind="stable")
    for at, own in enumerate(cells[:, numbers].T):
        ranks[:, at] = np.searchsorted(own[ranks[:, at]], own)
    others = rng.integers(count, size=(PARTNERS, len(sources)))
    distances = [np.abs(ranks[own] - ranks[sources]).sum(axis=1) for own in others]
    partners = others[np.argmin(distances, axis=0), np.arange(len(sources))]
    made = cells[sources]
    is_swapped = rng.random((len(sources), len(numbers))) < 0.5
    made[:, numbers] = np.where(is_swapped, cells[partners][:, numbers], made[:, numbers])
    rows = data.take(np.r_[np.arange(count), sources])
    return rows.replace(x=rows.x.recomputed(np.vstack([cells, made])))
