"""A basis maps rows to a design matrix; its models are linear in that design."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, Self

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_linear.models import probabilities
from combinator_linear.principal_axes import row_blocks

BLOCK_ROWS = 1024


class Basis(Protocol):
    @property
    def width(self) -> int: ...

    def design(self, values: cb.Floats) -> cb.Floats:
        """(rows, width)"""

    def scores(self, values: cb.Floats, coefficients: cb.Floats) -> cb.Floats:
        """The design times the coefficients."""

    def export(self, x: cb.Traced, coefficients: cb.Floats) -> cb.Floats:
        """`scores` for an export."""

    def by_column(self, values: cb.Floats, coefficients: cb.Floats) -> cb.Floats | None:
        """(rows, columns) the scores as a sum over the columns, if they are one."""

    def state(self) -> cb.State:
        """Arrays and numbers by name."""


def value_blocks(x: cb.Features) -> Iterator[tuple[slice, cb.Floats]]:
    """Runs of rows with their cells, without a copy of them all."""
    if not x.whole().is_large:
        for rows in row_blocks(len(x), BLOCK_ROWS):
            yield rows, x.whole().values[rows if x.rows is None else x.rows[rows]]
        return
    for rows in row_blocks(len(x), BLOCK_ROWS):
        yield rows, x.take(np.arange(*rows.indices(len(x)))).values


def design_of(basis: Basis, x: cb.Features) -> cb.Floats:
    design = np.empty((len(x), basis.width))
    for rows, values in value_blocks(x):
        design[rows] = basis.design(values)
    return design


def scores_of(
    basis: Basis, x: cb.Features, coefficients: cb.Floats, intercept: float | cb.Floats
) -> cb.Floats:
    scores = np.empty((len(x), *coefficients.shape[1:]))
    for rows, values in value_blocks(x):
        scores[rows] = basis.scores(values, coefficients) + intercept
    return scores


@attrs.frozen(eq=False)
class BasisModel(cb.Model, cb.Exports):
    """penalty : the one given or chosen."""

    basis: Basis
    intercept: float | cb.Floats
    coefficients: cb.Floats
    penalty: float
    n_classes: int

    def state(self) -> cb.State:
        fields: dict[str, Any] = attrs.asdict(self, recurse=False)
        return {**fields.pop("basis").state(), **fields}


@attrs.frozen(eq=False)
class BasisRegressor(BasisModel, cb.Additive):
    def predict(self, x: cb.Features) -> cb.Floats:
        return scores_of(self.basis, x, self.coefficients, self.intercept)

    def export(self, x: cb.Traced) -> cb.Floats:
        return self.basis.export(x, self.coefficients) + self.intercept

    def by_column(self, x: cb.Features) -> cb.Floats | None:
        return self.basis.by_column(x.values, self.coefficients)

    def weighted_sum(self, models: Sequence[Self], weights: cb.Floats, constant: float) -> Self:
        """Fits of one recipe on one table share their basis."""
        intercept = constant + float(weights @ np.array([model.intercept for model in models]))
        coefficients = weights @ np.array([model.coefficients for model in models])
        return attrs.evolve(self, intercept=intercept, coefficients=coefficients)


@attrs.frozen(eq=False)
class BasisClassifier(BasisModel):
    def predict(self, x: cb.Features) -> cb.Floats:
        return probabilities(self.votes(x))

    def export(self, x: cb.Traced) -> cb.Floats:
        return probabilities(self.export_votes(x))

    def export_votes(self, x: cb.Traced) -> cb.Floats:
        return self.basis.export(x, self.coefficients) + self.intercept

    def votes(self, x: cb.Features) -> cb.Floats:
        return scores_of(self.basis, x, self.coefficients, self.intercept)
