"""A member as its ensemble holds it: the model, with guards on what goes in and comes out."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, on_all_classes
from combinator.contracts.abilities import Term, Votes, ability, votes_of
from combinator.contracts.exporting import Exports, Traced
from combinator.contracts.forests.encoded_columns import decoded, encoding_as_array
from combinator.contracts.forests.forest import Forest, HasForest
from combinator.contracts.learner import Learner, Traits
from combinator.data.all_levels import AllLevels
from combinator.data.column import encoding
from combinator.data.features import Features
from combinator.data.lineage import Lineage
from combinator.data.new_rows import place_of_row
from combinator.data.predictions import Prediction
from combinator.data.schema import lineage_of
from combinator.data.targets import Target, Task
from combinator.engine.members.calibration import calibrated
from combinator.engine.members.guards import guarded
from combinator.engine.members.proxy import Proxy
from combinator.engine.members.user_model import UserModel
from combinator.errors import FitError


def shown_to(traits: Traits, x: Features) -> Features:
    """Training rows in the form that a learner with these traits takes."""
    if traits.all_levels and (step := AllLevels.of(x)):
        x = step.features(x)
    return x.encoded(missing=traits.missing, categories=traits.categories)


@attrs.frozen(eq=False)
class Fitted(Proxy, Exports):
    """What `context.fit` returns: a model with all the abilities of the one that was fitted.

    It shows that model new rows as it was shown the training rows, and checks its predictions.

    Attributes
    ----------
    model : Model
        What the learner's own `fit` returned.
    learner : Learner
        The recipe. `missing`, `categories` and `abstains` are its traits.
    task, prediction : str, Prediction
        The kind of target that it was fitted on, by name, and the kind of its predictions.
    taught : tuple of int or None
        The entries of a prediction that its rows could teach, if some classes were absent.
    calibration : (classes + 1, classes) array or None
        Maps votes and a constant to log probabilities.
    encoding : array or None
        How the model's columns derive from the table's, if its trees need to know.
    lineage : Lineage
        How that table is made from a user's.
    all_levels : AllLevels or None
        The codes of pooled levels, if the learner takes them.
    """

    learner: Learner
    missing: bool
    categories: bool
    abstains: bool = False
    prediction: Prediction = attrs.field(factory=Prediction)
    taught: tuple[int, ...] | None = None
    calibration: Floats | None = None
    encoding: Floats | None = None
    task: Task = attrs.field(kw_only=True)
    lineage: Lineage = attrs.field(kw_only=True)
    all_levels: AllLevels | None = attrs.field(default=None, kw_only=True)

    @classmethod
    def of(
        cls, model: Any, learner: Learner, x: Features, target: Target, y: Any = None
    ) -> "Fitted":
        """Around what a learner fitted. `x` is the table before it was encoded for the learner."""
        if not callable(getattr(model, "predict", None)):
            raise FitError(
                f"fit must return a model with a predict method, but returned {model!r}."
            )
        traits, derived = learner.traits, None
        missing, categories = traits.missing, traits.categories
        if not (missing and categories) and ability(model, HasForest) is not None:
            derived = x.table.once(
                ("encoding", missing, categories),
                lambda: encoding_as_array(
                    encoding(x.columns, missing=missing, categories=categories)
                ),
            )
        taught = None if y is None else target.taught(y)
        shown = missing, categories, traits.abstains, target.prediction, taught
        levels = AllLevels.of(x) if traits.all_levels else None
        return cls(
            model,
            learner,
            *shown,
            encoding=derived,
            task=target.task,
            lineage=lineage_of(x),
            all_levels=levels,
        )

    @cached_property
    def for_users(self) -> Any:
        """The model itself, but taking a user's table too."""
        return UserModel(self.model, self.view, self.predict)

    def view(self, x: Any) -> Features:
        x = self._read(x)
        shown: Features = self.all_levels.features(x) if self.all_levels else x
        return shown.encoded(missing=self.missing, categories=self.categories)

    def shown_sources(self, x: Features) -> Ints | None:
        if self.calibration is not None or self.taught:
            return None
        columns = (self.all_levels.features(x) if self.all_levels else x).columns
        derived = encoding(columns, missing=self.missing, categories=self.categories)
        return np.array([column.source for column in derived], np.intp)

    def predict(self, x: Features) -> Floats:
        if (x := self._read(x)).is_large:
            return x.by_blocks(self.predict)
        if self.calibration is not None:
            return calibrated(self.votes(x), self.calibration)
        return self._own_predictions(self.view(x))

    def votes(self, x: Features) -> Floats:
        if (x := self._read(x)).is_large:
            return x.by_blocks(self.votes)
        x = self.view(x)
        if ability(self.model, Votes) is None:
            return self._own_predictions(x)
        with guarded("voting"):
            return self.checked(votes_of(self.model, x), len(x), absent=None, x=x)

    def export(self, x: Traced) -> Floats:
        if self.calibration is not None:
            return calibrated(self.export_votes(x), self.calibration)
        return self._on_all_classes(self._traced_view(x).predict(self.model))

    def export_votes(self, x: Traced) -> Floats:
        absent = 0.0 if ability(self.model, Votes) is None else None
        return self._on_all_classes(self._traced_view(x).votes(self.model), absent)

    def forest(self) -> Forest | None:
        is_direct = self.missing and self.categories
        if self.all_levels:  # its trees split on codes that the table does not have
            return None
        if self.calibration is not None or (self.encoding is None and not is_direct):
            return None
        forest: Forest | None = self.model.forest()
        if forest is None or (self.taught and forest.bias.shape != self.prediction.shape):
            return None
        return forest if self.encoding is None else decoded(forest, self.encoding)

    def terms(self) -> tuple[list[Term], float] | None:
        is_plain = self.missing and self.categories and self.calibration is None
        return self.model.terms() if is_plain and not self.all_levels else None

    def checked(
        self, result: Any, n_rows: int, absent: float | None = 0.0, x: Features | None = None
    ) -> Floats:
        """A model's result as floats of the right shape, with columns for absent classes.

        x : the rows that it is for, so that an error can name one.
        """
        with guarded("predicting"):
            values: Floats = np.asarray(result, np.float64)
        shape = (n_rows, *self.prediction.shape)
        if self.taught and values.shape == (n_rows, len(self.taught)):
            values = self._on_all_classes(values, absent)
        if values.shape != shape:
            raise FitError(f"its predictions have shape {values.shape}, but must have {shape}.")
        usable = ~np.isinf(values) if self.abstains else np.isfinite(values)
        if np.count_nonzero(usable) < usable.size:  # on one row, much quicker than `all`
            if x is None:
                raise FitError("it predicted NaN or infinity.")
            place = place_of_row(x, int(np.argwhere(~usable)[0, 0]))
            advice = " Check that cell, which is outside the range at fit." if place.column else ""
            raise FitError([place, f": it predicted NaN or infinity for this row.{advice}"])
        return values

    def _traced_view(self, x: Traced) -> Traced:
        if self.all_levels:
            columns, cells = list(x.columns), [x.values[:, p] for p in range(len(x.columns))]
            for at, column in zip(self.all_levels.positions, self.all_levels.columns, strict=True):
                codes = np.r_[np.arange(len(column.levels)), np.nan, np.nan]
                columns[at], cells[at] = column, x.by_level(at, [*map(str, column.levels)], codes)
            x = x.holding(np.column_stack(cells), columns)
        return x.encoded(missing=self.missing, categories=self.categories)

    def _on_all_classes(self, values: Floats, absent: float | None = 0.0) -> Floats:
        if self.taught and values.shape[1] == len(self.taught):
            return on_all_classes(values, self.taught, self.prediction.shape[0], absent)
        return values

    def _read(self, x: Any) -> Features:
        return x if isinstance(x, Features) else self.lineage.read(x)

    def _own_predictions(self, x: Features) -> Floats:
        with guarded("predicting"):
            predictions = self.model.predict(x)
        checked = self.checked(predictions, len(x), x=x)
        self.prediction.check(checked)
        return checked
