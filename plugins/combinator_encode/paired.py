"""Scores of the target for pairs of levels."""

from collections.abc import Callable
from typing import Any, cast

import attrs
import numpy as np
from scipy import sparse

from combinator.plugin import (
    Change,
    Column,
    Context,
    Data,
    Features,
    Floats,
    Ints,
    Learner,
    Split,
    Traced,
    has_rich_text,
)
from combinator_encode.long_design import LONG_ROWS, LongDesign
from combinator_encode.pairs import LevelPairs, level_pairs
from combinator_encode.scores import (
    FIRST_PENALTY,
    Scored,
    Scores,
    controls_of,
    long_controls_of,
    score_splits,
    score_targets,
)
from combinator_encode.sparse_ridge import cross_fit
from combinator_encode.terms import Sparse

# A tree finds the pairs of two short columns by itself, so only long ones get a mean of their own.
FEWEST_KEYS, MOST_MEANS = 100, 36
SECONDS_A_CELL = 4e-7  # on an ordinary core, to fit one score at one penalty


@attrs.frozen
class Paired(Scored):
    """Adds cross-fitted scores for pairs of levels, such as a role within a department.

    One score is a ridge regression on all levels and pairs of levels, so `Paired("linear")` is a
    linear model on them. Two columns with many pairs also gain each pair's shrunken mean target.
    Up to 24 columns are paired, those with the most levels first, and fewer on a long table. Text
    and many levels are scored as in `Encode`. No row's score has seen its own target, its group or
    its future.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        What is fitted on the wider table.

    Examples
    --------
    >>> import pandas as pd
    >>> import combinator as cb
    >>> X = pd.DataFrame({"home": list("aabb") * 25, "work": list("abab") * 25})
    >>> commutes = X["home"] != X["work"]
    >>> cb.Classifier(cb.learner("paired", learner="linear")).fit(X, commutes).score(X, commutes)
    1.0
    """

    takes_inner_name = False

    def for_data(self, data: Data) -> Learner:
        if level_pairs(data.x):
            return self
        is_scored = has_rich_text(data.x) and not self.learner.traits.text
        return (Scored(self.learner) if is_scored else self.learner).for_data(data)

    def costs(self, data: Data) -> list[tuple[float, float]]:
        pairs = level_pairs(data.x)
        cells = len(data) * len(pairs.pairs) * len(score_targets(data)[1]) if pairs else 0
        return [(read, fit + SECONDS_A_CELL * cells) for read, fit in super().costs(data)]

    def learn_by(
        self, data: Data, way: int, may_search: Callable[[], bool], context: Context
    ) -> Change:
        x, (targets, labels) = data.x, score_targets(data)
        single = Scores((), (), labels)
        if has_rich_text(x):  # learnt once, for the members without pairs too
            single = cast(Scores, Scored(self.learner).learn(data, context))
        if (pairs := level_pairs(x)) is None:
            return single
        places, splits, weight = pairs.places(x), score_splits(data), data.unit_weight
        design, shown = _indicators(places, len(pairs.keys)), _shown(pairs, len(labels))
        coefficients, joint = np.zeros((len(pairs.keys), len(labels))), np.zeros(targets.shape)
        if splits:
            others = tuple(p for p in range(len(x.columns)) if p not in pairs.positions)
            if others and len(x) > LONG_ROWS:
                controls = long_controls_of(x.select(others))
                wide = LongDesign([(design, np.arange(len(x)))], controls)
            else:
                controls = controls_of(x.select(others)) if others else design[:, :0]
                wide = sparse.hstack([design, controls], format="csr")
            # Each column's levels take part in one pair for every column.
            penalties = np.full(len(pairs.keys), FIRST_PENALTY * len(pairs.positions))
            coefficients, joint, _ = cross_fit(
                wide, targets, weight, splits, penalties, controls.shape[1], may_search
            )
        means = np.zeros((len(x), len(shown), len(labels)))
        for train, test in splits:
            means[test] = _means(design[train], targets[train], weight[train])[
                places[test][:, shown]
            ]
        return PairScores(
            single,
            pairs,
            np.pad(coefficients, [(0, 1), (0, 0)]),
            shown,
            _means(design, targets, weight),
            np.hstack([joint, means.reshape(len(x), -1)]),
        )

    def for_all_rows(self, learnt: Any, x: Features, split: Split) -> Change:
        if isinstance(learnt, Scores):
            return super().for_all_rows(learnt, x, split)
        scores = learnt.scores(learnt.pairs.places(x), _rows_of)
        scores[split.train] = learnt.cross_fitted
        single = super().for_all_rows(learnt.single, x, split)
        change: Change = attrs.evolve(learnt, single=single, cross_fitted=scores)
        return change


@attrs.frozen(eq=False)
class PairScores(Change):
    """
    single : the scores of text and of single columns.
    coefficients, means : (keys + 1, scores); the last row is for pairs that are not known.
    shown : the pairs of columns whose means are shown.
    cross_fitted : the training rows' scores, which are not saved.
    """

    stored_name = "combinator.PairScores"

    single: Scores
    pairs: LevelPairs
    coefficients: Floats
    shown: Ints
    means: Floats
    cross_fitted: Any = None

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in super().state().items() if name != "cross_fitted"}

    def scores(self, places: Ints, lookup: Any) -> Floats:
        means = [lookup(self.means, places[:, pair]) for pair in self.shown.tolist()]
        return np.hstack([lookup(self.coefficients, places).sum(axis=1), *means])

    def features(self, x: Features) -> Features:
        return self._beside(self.single.features(x), self.scores(self.pairs.places(x), _rows_of))

    def export_features(self, x: Traced) -> Floats:
        scores = self.scores(self.pairs.export_places(x), x.lookup)
        return np.hstack([self.single.export_features(x), scores])

    def training_features(self, x: Features) -> Features:
        return self._beside(self.single.training_features(x), self.cross_fitted)

    def column_sources(self, x: Features) -> list[int | None]:
        added = (1 + len(self.shown)) * len(self.single.labels)
        return [*self.single.column_sources(x), *[None] * added]

    def aligned(self, whole: "PairScores") -> "PairScores | None":
        single = self.single.aligned(whole.single)
        return attrs.evolve(self, single=single) if single else None

    def _beside(self, x: Features, scores: Floats) -> Features:
        paired = [x.names[position] for position in self.pairs.positions]
        names = [
            f"{paired[a]} and {paired[b]}: pair score" for a, b in self.pairs.pairs[self.shown]
        ]
        names = [
            name + label for name in ("score of pairs", *names) for label in self.single.labels
        ]
        return x.beside(
            Features.of(scores, [Column(n + " (added)" * (n in x.names)) for n in names])
        )


def _rows_of(table: Floats, places: Ints) -> Floats:
    return table[places]


def _indicators(places: Ints, width: int) -> Sparse:
    is_known = places < width
    starts = np.r_[0, np.cumsum(is_known.sum(axis=1))].astype(np.int32)
    cells = np.ones(starts[-1]), places[is_known].astype(np.int32), starts
    return sparse.csr_array(cells, (len(places), width))


def _shown(pairs: LevelPairs, n_scores: int) -> Ints:
    counts = pairs.counts() * (pairs.pairs[:, 0] != pairs.pairs[:, 1])
    longest = np.argsort(-counts, kind="stable")[: MOST_MEANS // n_scores]
    return np.sort(longest[counts[longest] >= FEWEST_KEYS])


def _means(design: Sparse, targets: Floats, weight: Floats) -> Floats:
    """(keys + 1, scores) each pair's mean target less that of all rows, shrunk towards 0."""
    offsets = weight[:, None] * (targets - np.average(targets, axis=0, weights=weight))
    means = design.T @ offsets / (design.T @ weight + FIRST_PENALTY)[:, None]
    return np.pad(means, [(0, 1), (0, 0)])
