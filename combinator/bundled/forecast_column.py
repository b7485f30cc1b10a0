"""The learner `column`: a forecast that was made elsewhere, as a member."""

from typing import ClassVar

import attrs
import numpy as np

from combinator.arrays import Floats, Mask, known_rows
from combinator.contracts.context import Context
from combinator.contracts.explaining import Additive
from combinator.contracts.exporting import Exports, Traced
from combinator.contracts.learner import Learner, Model, Traits
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.predictions import Prediction
from combinator.data.targets import EVERY_TASK
from combinator.engine.members.calibration import calibrate, calibrated
from combinator.errors import DataError, SpecError, located


@attrs.frozen(eq=False)
class ForecastColumnModel(Model, Additive, Exports):
    """Cells that are passed on as they are.

    has_entries : each column is one entry of a prediction, which is otherwise a single number.
    kind : what repairs the entries, such as by sorting quantiles that cross.
    """

    positions: tuple[int, ...]
    has_entries: bool = False
    kind: Prediction = attrs.field(factory=Prediction)

    def predict(self, x: Features) -> Floats:
        cells = _cells(x, self.positions)
        return self.kind.repair(cells) if self.has_entries else cells[:, 0]

    def export(self, x: Traced) -> Floats:
        if self.has_entries:
            return self.kind.repair(x.values[:, list(self.positions)])
        return x.values[:, self.positions[0]]

    def by_column(self, x: Features) -> Floats | None:
        if self.has_entries:
            return None
        return np.where(np.arange(len(x.columns)) == self.positions[0], x.values, 0.0)


@attrs.frozen(eq=False)
class ProbabilityColumns(Model, Exports):
    """calibration : for scores that are not probabilities."""

    positions: tuple[int, ...]
    calibration: Floats | None = None

    holds: ClassVar[str] = "probabilities"

    def predict(self, x: Features) -> Floats:
        votes = self.votes(x)
        if self.calibration is not None:
            return calibrated(votes, self.calibration)
        if (bad := _beyond_probability(votes).any(axis=1) | (votes.sum(axis=1) == 0)).any():
            raise DataError(
                f'Column "{x.names[self.positions[0]]}" held {self.holds} at fit, but row '
                f"{bad.argmax()} does not."
            )
        return _shares(votes)

    def export(self, x: Traced) -> Floats:
        if self.calibration is not None:
            return calibrated(self.export_votes(x), self.calibration)
        return _shares(self.export_votes(x))

    def votes(self, x: Features) -> Floats:
        return _by_class(_cells(x, self.positions), total=1.0 if self.calibration is None else 0.0)


@attrs.frozen(eq=False)
class LabelColumn(ProbabilityColumns):
    """spellings : the cell that stands for each class."""

    spellings: Floats = attrs.field(kw_only=True)

    holds: ClassVar[str] = "labels of the classes"

    def votes(self, x: Features) -> Floats:
        cells = _cells(x, self.positions)
        return np.where(np.isnan(cells), np.nan, cells == self.spellings)


@attrs.frozen
class ForecastColumn(Learner):
    """Passes a column of forecasts through. Where its cell is missing, it has no prediction.

    Parameters
    ----------
    source : str, int or sequence of them
        The column, by name or position. For classes, it holds labels, or the probability of the
        second of two classes; or give a list with a column for each class. Numbers outside 0 to 1
        are scores, and are calibrated. Any other prediction takes a column for each of its entries.

    Examples
    --------
    >>> import combinator as cb
    >>> stack = cb.Stack({"bank": cb.learner("column", source="bank"), "ours": "linear"})
    """

    source: str | int | tuple[str | int, ...]

    traits = Traits(
        tasks=EVERY_TASK, weights=True, missing=True, text=True, abstains=True, sparse=True
    )

    def check(self, data: Data) -> None:
        self._reading(data)

    def fit(self, data: Data, context: Context) -> Model:
        model = self._reading(data)
        if type(model) is not ProbabilityColumns:
            return model
        cells = _cells(data.x.whole(), model.positions)  # every fold must read them alike
        if not _beyond_probability(cells).any():
            return model
        votes = _by_class(_cells(data.x, model.positions), total=0.0)
        rows = np.flatnonzero(known_rows(votes))
        return attrs.evolve(model, calibration=calibrate(votes[rows], data.take(rows)))

    def _reading(self, data: Data) -> ForecastColumnModel | ProbabilityColumns:
        with located("source"):
            sources = self.source if isinstance(self.source, tuple) else (self.source,)
            positions = tuple(data.x.position(source) for source in sources)
            return (_of_classes if data.n_classes else _as_they_are)(positions, data)


def _as_they_are(positions: tuple[int, ...], data: Data) -> ForecastColumnModel:
    entries = list(data.target.names)
    # A forecaster of quantiles may have yet to enter.
    is_awaited = not data.target.prediction.is_mean and np.isnan(_cells(data.x, positions)).all()
    if not is_awaited:
        _check_numbers(data.x, positions)
    if len(positions) != (len(entries) or 1):
        wanted = f"a column for each of {entries}, as in held_out_" if entries else "one column"
        raise SpecError(f"give {wanted}.")
    return ForecastColumnModel(positions, bool(entries), data.target.prediction)


def _of_classes(positions: tuple[int, ...], data: Data) -> ProbabilityColumns:
    if len(positions) == 1 and (spellings := _label_cells(data, positions[0])) is not None:
        return LabelColumn(positions, spellings=spellings)
    _check_numbers(data.x, positions)
    if data.n_classes != (2 if len(positions) == 1 else len(positions)):
        raise SpecError(
            f"give a column for each of the {data.n_classes} classes, or one of labels."
        )
    return ProbabilityColumns(positions)


def _check_numbers(x: Features, positions: tuple[int, ...]) -> None:
    for column in (x.columns[position] for position in positions):
        if column.kind != "number":
            held = "nothing" if column.kind == "empty" else "cells that are not numbers"
            raise DataError(f'the column "{column.name}" holds {held}, so is no forecast.')


def _cells(x: Features, positions: tuple[int, ...]) -> Floats:
    return np.array(x.select(positions).values) if x.is_sparse else x.values[:, positions]


def _shares(votes: Floats) -> Floats:
    votes = np.clip(votes, 0, 1)
    shares: Floats = votes / votes.sum(axis=1, keepdims=True)
    return shares


def _beyond_probability(cells: Floats) -> Mask:
    """Outside 0 to 1 by more than rounding."""
    return np.abs(cells - 0.5) > 0.5 + 1e-6


def _by_class(cells: Floats, total: float) -> Floats:
    """A lone column is for the second of two classes. The first has the rest of the `total`."""
    return np.column_stack([total - cells, cells]) if cells.shape[1] == 1 else cells


def _label_cells(data: Data, position: int) -> Floats | None:
    """How the column spells each class, if it holds nothing but labels."""
    column, cells = data.x.columns[position], _cells(data.x.whole(), (position,))[:, 0]
    if not data.labels or column.kind == "empty" or data.labels == (0, 1):
        return None
    if column.kind == "category":
        spelt = [column.codes.get(label, np.nan) for label in data.labels]
    else:
        spelt = [label if isinstance(label, int | float) else np.nan for label in data.labels]
    is_label = np.isin(cells, spelt) | np.isnan(cells)
    return np.array(spelt, dtype=np.float64) if is_label.all() else None
