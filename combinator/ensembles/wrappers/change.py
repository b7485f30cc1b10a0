"""What a wrapper changes on the way to its learner, and on the way back."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Array, Floats, Ints
from combinator.contracts.exporting import Traced
from combinator.data.column import Column
from combinator.data.dataset import Data
from combinator.data.features import Features, Table
from combinator.data.schema import measured_columns
from combinator.errors import DataError, FitError, Place, SpecError
from combinator.stateful import Stateful

# The methods by which a learner's units come to differ from the target's.
UNITS = ("target", "output", "output_quantiles")


class Changing:
    """The methods that a `Wrapper` and a learnt `Change` share."""

    def features(self, x: Features) -> Features | Floats:
        """The columns that the learner is shown: features, or a (rows, columns) matrix.

        Each row must be changed by itself. `x` has NaN where a cell is missing, and codes for
        categories. The result may have them too.
        """
        return x

    def export_features(self, x: Traced) -> Traced | Floats:
        """`features` for `to_onnx`. Define it if that does more than apply NumPy to `x.values`."""
        return cast(Traced | Floats, self.features(cast(Features, x)))

    def column_sources(self, x: Features) -> Sequence[int | None] | None:
        """For each column of `features(x)`, the position of the one column that it is made from.

        An entry is None if there are several. Where the sources are known, `explain` can be exact.
        """
        return None

    def target(self, y: Array) -> Array:
        """(rows,) the target that the learner is fitted on."""
        return y

    def output(self, values: Floats) -> Floats:
        """The learner's predictions in the target's own units. It must be increasing."""
        return values

    def output_quantiles(self, values: Floats) -> Floats:
        """The same for quantiles, such as the bounds of an interval.

        Define it if `output` does more than undo `target`, as a correction of the mean does.
        """
        return self.output(values)

    def for_rows(self, x: Features | Traced) -> "Changing":
        """The change whose `output` serves these rows, if the way back depends on their cells."""
        return self


class Change(Changing, Stateful):
    """What `Wrapper.learn` found in the training rows. It is saved as any fitted object is.

    A subclass defines `features`, `target` and `output` as a `Wrapper` does.
    """

    def training_features(self, x: Features) -> Features | Floats:
        """`features` for the very rows that it was learnt from.

        A change that read the target returns cross-fitted columns here.
        """
        return self.features(x)


def overrides(change: Changing, *methods: str) -> bool:
    return any(getattr(type(change), name) is not getattr(Changing, name) for name in methods)


@attrs.frozen(eq=False)
class NewColumns:
    """The `features` of a change, known by the fills and levels that they had at fit."""

    change: Changing
    columns: tuple[Column, ...]

    @classmethod
    def at_fit(cls, change: Changing, x: Features, made: Any) -> Features:
        """`made` is what the change gave for `x`. The result's lineage ends with the new step."""
        new = as_features(made, x)
        return cls(change, measured_columns(new))._labelled(new, x)

    def features(self, x: Features) -> Features:
        new = as_features(self.change.features(x), x)
        if len(new.columns) != len(self.columns):
            raise FitError(
                f"features gave {len(new.columns)} columns, but {len(self.columns)} at fit."
            )
        return self._labelled(new, x)

    def column_sources(self, x: Features) -> Ints:
        own = self.change.column_sources(x)
        found = [None] * len(self.columns) if own is None else own
        if len(found) != len(self.columns):
            raise FitError(
                f"column_sources gave {len(found)} entries for {len(self.columns)} columns."
            )
        return np.array([-1 if source is None else source for source in found], np.intp)

    def _labelled(self, new: Features, x: Features) -> Features:
        frame: Callable[[], Any] | None = new.frame if new.has_frame else None
        if frame is None and x.has_frame and _only_adds_columns(x, new):
            frame = partial(_widened_frame, x, new)
        lineage = x.table.lineage.then(self)
        cells = new.values if new.is_sparse else new.cells
        origin = x.table.origin if x.rows is None else x.origin
        return Features(Table(self.columns, cells, frame, lineage, new.given(), origin))


def _only_adds_columns(x: Features, new: Features) -> bool:
    width = len(x.columns)
    if new.columns[:width] != x.columns or len(set(new.names)) < len(new.names):
        return False
    if new.is_large:
        pairs = zip(x.each_column(), new.each_column(), strict=False)
        return all(np.array_equal(*pair, equal_nan=True) for pair in pairs)
    return np.array_equal(new.values[:, :width], x.values, equal_nan=True)


def _widened_frame(x: Features, new: Features) -> Any:
    """The user's frame with the added columns. Codes would lose unseen text."""
    frame, added = x.frame(), new.select(tuple(range(len(x.columns), len(new.columns)))).frame()
    if isinstance(frame, pd.DataFrame):
        return pd.concat([frame, added.set_axis(frame.index)], axis="columns")
    cells = added.astype(object).where(added.notna(), None).to_dict("list")
    return frame.hstack(type(frame)(cells))


def as_features(made: Any, x: Features) -> Features:
    if isinstance(made, np.ndarray) and made.ndim == 2:
        made = Features.of(made)
    if not isinstance(made, Features) or len(made) != len(x):
        raise FitError("features must return Features, or a dense matrix, with the rows of x.")
    for _, block in made.blocks():
        if (is_infinite := np.isinf(block.values)).any():
            name = made.names[int(is_infinite.any(axis=0).argmax())]
            raise FitError(f'features gave infinity in its column "{name}". Give a number, or NaN.')
    return made


def with_target(change: Changing, data: Data) -> Data:
    if not overrides(change, "target"):
        return data
    if not data.target.is_number:
        raise SpecError("a wrapper that changes the target serves only regression.")
    with np.errstate(all="ignore"):
        y = np.asarray(change.target(data.y.copy()), dtype=data.y.dtype)
    if y.shape != data.y.shape:
        raise FitError(f"target gave the shape {y.shape}, but must give {data.y.shape}.")
    if not (is_finite := np.isfinite(y)).all():
        row = int(is_finite.argmin())
        problem = (
            f": the wrapper turns {data.y[row]:g} into {y[row]}, which cannot be fitted. Correct "
            "the row, or use a change that suits such values."
        )
        raise DataError([Place("y", row=int(data.origin[row])), problem])
    return data.replace(y=y)
