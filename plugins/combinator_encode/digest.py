"""A few dense columns that stand for a wide sparse table."""

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from combinator.plugin import (
    Change,
    Column,
    Context,
    CrossFitted,
    Data,
    Features,
    Floats,
    Ints,
    Split,
    Traced,
    Traits,
)
from combinator_encode.scores import FIRST_PENALTY, score_splits, score_targets
from combinator_encode.sparse_ridge import cross_fit
from combinator_encode.terms import Sparse

WIDE = 256  # a table with no more columns is simply made dense
KEPT_EACH_WAY = 32
FEWEST_CELLS = 20  # a column with fewer would be kept by luck
SECONDS_A_CELL = 1.5e-7  # on an ordinary core, to scale it or to fit one score


@attrs.frozen
class Digest(CrossFitted):
    """Shows a few dense columns in place of a wide sparse table. `Encode` chooses it for you.

    They are the fullest columns, those most correlated with the target, and a cross-fitted score
    from a ridge regression on all of them.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        What is fitted on the digest.
    """

    takes_inner_name = True

    @property
    def traits(self) -> Traits:
        return attrs.evolve(super().traits, sparse=True)

    def costs(self, data: Data) -> list[tuple[float, float]]:
        stored = data.x.prepared("stored", lambda x: (x.sparse if x.is_sparse else x.values).size)
        cells, n_scores = stored * len(data) / len(data.x.whole()), len(score_targets(data)[1])
        return [(0.0, SECONDS_A_CELL * cells * (1 + n_scores))]

    def learn_by(
        self, data: Data, way: int, may_search: Callable[[], bool], context: Context
    ) -> Change:
        return _digest_of(data, may_search)

    def for_all_rows(self, learnt: Any, x: Features, split: Split) -> Change:
        scores = learnt.scores(x)
        scores[split.train] = learnt.cross_fitted
        change: Change = attrs.evolve(learnt, cross_fitted=scores)
        return change


@attrs.frozen(eq=False)
class Digested(Change):
    """
    kept : the positions of the columns that are shown as they are.
    coefficients : (columns once filled, scores).
    cross_fitted : the training rows' scores, which are not saved.
    """

    stored_name = "combinator.Digested"

    kept: Ints
    coefficients: Floats
    intercept: Floats
    labels: Sequence[str]
    cross_fitted: Any = None

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in super().state().items() if name != "cross_fitted"}

    def scores(self, x: Features) -> Floats:
        return np.asarray(x.encoded().sparse @ self.coefficients + self.intercept)

    def features(self, x: Features) -> Features:
        return self._beside(x, self.scores(x))

    def export_features(self, x: Traced) -> Floats:
        scores = x.encoded().values @ self.coefficients + self.intercept
        return np.hstack([x.values[:, self.kept], scores])

    def training_features(self, x: Features) -> Features:
        return self._beside(x, self.cross_fitted)

    def column_sources(self, x: Features) -> list[int | None]:
        return [*self.kept.tolist(), *[None] * len(self.labels)]

    def _beside(self, x: Features, scores: Floats) -> Features:
        columns = [x.columns[position] for position in self.kept]
        columns += [Column(f"sparse score{label}") for label in self.labels]
        cells = x.sparse[:, self.kept].toarray() if x.is_sparse else x.values[:, self.kept]
        return Features.of(np.hstack([cells, scores]), columns)


def needs_digest(x: Features) -> bool:
    return x.is_sparse and len(x.columns) > WIDE


def _digest_of(data: Data, may_search: Callable[[], bool]) -> Digested:
    weight, (targets, labels) = data.unit_weight, score_targets(data)
    design, centre, unit = _scaled(data.x.encoded().sparse)
    splits = score_splits(data)
    slopes, scores = np.zeros((len(unit), len(labels))), np.zeros(targets.shape)
    if splits:
        fit = cross_fit(
            design, targets, weight, splits, np.full(len(unit), FIRST_PENALTY), 0, may_search
        )
        slopes, scores = fit.coefficients / unit[:, None], fit.scores
    return Digested(_kept(data.x, targets, weight), slopes, -centre @ slopes, labels, scores)


def _scaled(cells: Sparse) -> tuple[Sparse, Floats, Floats]:
    """In place: full columns are centred, and each column's stored cells get a mean size of 1.

    Unit variance would instead favour the rarest columns, of which least is known.
    """
    column, counts = cells.indices, np.maximum(_filled(cells), 1)
    means = np.bincount(column, cells.data, len(counts)) / counts
    centre = np.where(counts == cells.shape[0], means, 0.0)
    cells.data -= centre[column]
    unit = np.bincount(column, np.abs(cells.data), len(counts)) / counts
    unit[unit <= 1e-12 * np.abs(centre)] = np.inf
    cells.data /= unit[column]
    return cells, centre, unit


def _filled(cells: Sparse) -> Ints:
    return np.bincount(cells.indices, minlength=cells.shape[1])


def _kept(x: Features, targets: Floats, weight: Floats) -> Ints:
    cells = x.sparse
    cells.data[np.isnan(cells.data)] = 0.0
    counts, cells = _filled(cells), _scaled(cells)[0]
    residuals = targets - np.average(targets, axis=0, weights=weight)
    squares = cells.T.power(2) @ weight - (cells.T @ weight) ** 2 / weight.sum()
    strength = np.square(cells.T @ (weight[:, None] * residuals)).sum(axis=1)
    strength /= np.where(squares > 0, squares, np.inf)
    able = np.flatnonzero(counts >= FEWEST_CELLS)
    best = (able[np.argsort(-by[able], kind="stable")[:KEPT_EACH_WAY]] for by in (counts, strength))
    return np.union1d(*best)
