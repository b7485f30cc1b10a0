"""Learners and the models that they fit."""

from abc import ABC, abstractmethod

import attrs

from combinator.arrays import Floats
from combinator.contracts.context import Context
from combinator.contracts.recipe import Recipe
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.targets import TASKS, Task
from combinator.stateful import Stateful


@attrs.frozen(kw_only=True)
class Traits:
    """What a learner takes. The defaults are the safe case.

    tasks : the kinds of target that it serves; `EVERY_TASK` if it asks nothing of them.
    weights : it uses `data.weight`. Otherwise it is refused weights, or gets a weighted resample.
    counts : it uses `data.counts`. Otherwise a draw's copies are written out.
    missing : it takes NaN. Otherwise cells are filled, with an indicator column.
    categories : it takes category codes. Otherwise levels are one-hot.
    text : it reads `x.text(position)`, so that no level is lost to it. Implies `categories`.
    all_levels : no level is pooled: each has a code, in free text too. Implies `text`.
    probabilities : False for a classifier that only votes; it is then calibrated.
    abstains : its prediction may be NaN, meaning that it has none for that row.
    spreads : it only directs the fits of other learners. Those are cached or sent to a cluster one
        by one, where otherwise its whole fit is.
    row_by_row : False if its `hold_out` never heeds `request.row_by_row`. Its cached result then
        serves every combiner.
    many_splits : False if its `hold_out` serves only a request with one split.
    fold_cells : its `hold_out` takes each split's rows from `request.data_for`. It then keeps that
        shortcut where each fold has columns of its own, such as the scores of `Encode`.
    sparse : it reads `x.sparse` where `x.is_sparse`. Otherwise `Encode` shows it a dense digest of
        a wide sparse table.
    """

    tasks: tuple[Task, ...] = TASKS
    weights: bool = False
    counts: bool = False
    missing: bool = False
    categories: bool = False
    text: bool = False
    all_levels: bool = False
    probabilities: bool = True
    abstains: bool = False
    spreads: bool = False
    row_by_row: bool = True
    sparse: bool = False
    many_splits: bool = True
    fold_cells: bool = False

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "text", self.text or self.all_levels)
        object.__setattr__(self, "categories", self.categories or self.text)


class Model(Stateful, ABC):
    """What a learner fitted."""

    @abstractmethod
    def predict(self, x: Features) -> Floats:
        """(rows,) values, (rows, classes) probabilities, or as `data.target.prediction` says."""


class Learner(Recipe, ABC):
    """A recipe for a model. Set `traits` on the class, or as a property, to take more."""

    @property
    def traits(self) -> Traits:
        return Traits()

    def for_task(self, task: Task) -> "Learner":
        """The recipe that is really fitted for this task: itself, unless it holds a `ByTask`."""
        return self

    def for_data(self, data: Data) -> "Learner":
        """The recipe that is fitted in its place on such rows. It must not read the target."""
        return self

    def check(self, data: Data) -> None:
        """Raise a SpecError if this cannot suit the data. Runs before anything is fitted."""

    @abstractmethod
    def fit(self, data: Data, context: Context) -> Model:
        """Fit these rows. For classes, at least two of them are present."""
