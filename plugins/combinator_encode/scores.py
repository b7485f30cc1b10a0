"""Scores of the target for free text and columns of many levels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, cast

import attrs
import numpy as np
from scipy import sparse

from combinator.plugin import (
    Array,
    Change,
    Column,
    Context,
    CrossFitted,
    Data,
    Features,
    Floats,
    HeldOutFit,
    HoldsOut,
    Request,
    SpecError,
    Split,
    Stateful,
    Traced,
    Traits,
    ability,
    inner_splits,
    text_columns,
    text_of,
)
from combinator_encode.counting import Unit
from combinator_encode.long_design import LONG_ROWS, LongDesign, in_fixed_point
from combinator_encode.sparse_ridge import cross_fit
from combinator_encode.terms import (
    READINGS,
    Sparse,
    Vocabulary,
    is_blank,
    seconds_for,
    vocabularies,
)

FOLDS, FORWARD_FOLDS = 5, 10  # the rows before the first forward fold have no score
FIRST_PENALTY = 3.0
KEPT_LEVELS = 20
# Above so many classes, each column's own scores cost more time than the joint ones, and add noise.
MANY_CLASSES, PENALTY_CLASSES = 20, 5
MOST_CONTROLS = 200


@attrs.frozen
class Scored(CrossFitted):
    """Adds cross-fitted scores for free text and many levels. `Encode` chooses it for you.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        What is fitted on the wider table.
    """

    takes_inner_name = True

    @property
    def traits(self) -> Traits:
        return attrs.evolve(super().traits, text=True, many_splits=self.learner.traits.fold_cells)

    def offers(self, protocol: type) -> bool:
        if protocol is HoldsOut:
            return ability(self.learner, HoldsOut) is not None
        return super().offers(protocol)

    def hold_out(self, data: Data, request: Request, context: Context) -> HeldOutFit | None:
        """Scores that never saw a fold's held-out rows let the learner take its own shortcut."""
        if len(request.splits) != 1 or data.time is not None:  # the latest periods must be learnt
            return self.hold_out_in_folds(
                data, request, context, lambda own, whole: own.aligned(whole)
            )
        return self.apart(request.splits[0]).hold_out(data, request, context)

    def costs(self, data: Data) -> list[tuple[float, float]]:
        # Each column is fitted alone, and then once more beside the others.
        fits = len(score_targets(data)[1]) * (1 + (len(data.x.columns) > 1))
        seconds = (seconds_for(data.x, units) for units in READINGS)
        return [(reading, fits * fitting) for reading, fitting in seconds]

    def learn_by(
        self, data: Data, way: int, may_search: Callable[[], bool], context: Context
    ) -> Change:
        learnt = _scores_of(data, READINGS[way], may_search, context)
        if way:
            context.cut_short(f"read only the {READINGS[way][0]} of text")
        return learnt

    def for_all_rows(self, learnt: Any, x: Features, split: Split) -> Change:
        every_row = [scorer.scores(x) for scorer in learnt.scorers]
        for scores, cross_fitted in zip(every_row, learnt.cross_fitted, strict=True):
            scores[split.train] = cross_fitted
        change: Change = attrs.evolve(learnt, cross_fitted=every_row)
        return change


@attrs.frozen(eq=False)
class Scorer(Stateful):
    """coefficients : (terms, scores), for the vocabularies side by side."""

    stored_name = "combinator.Scorer"

    name: str
    vocabularies: tuple[Vocabulary, ...]
    coefficients: Floats

    def scores(self, x: Features) -> Floats:
        return np.asarray(sum(vocabulary.scores(x, own) for vocabulary, own in self._pairs()))

    def export(self, x: Traced, texts: Mapping[int, list[str]]) -> Floats:
        """texts : by position, the levels that each column had at fit."""
        return cast(Floats, sum(v.export(x, texts[v.position], own) for v, own in self._pairs()))

    def _pairs(self) -> Iterator[tuple[Vocabulary, Floats]]:
        ends = np.cumsum([len(vocabulary.hashes) for vocabulary in self.vocabularies])
        return zip(self.vocabularies, np.split(self.coefficients, ends[:-1]), strict=True)


@attrs.frozen(eq=False)
class Scores(Change):
    """
    kept : for each scored column, its position and the codes of the levels that stay in it.
    labels : what each of a scorer's scores is of.
    blank : the scored columns with missing cells, which would pass for rare levels.
    cross_fitted : the training rows' scores, which are not saved.
    """

    stored_name = "combinator.Scores"

    scorers: tuple[Scorer, ...]
    kept: tuple[tuple[int, tuple[int, ...]], ...]
    labels: tuple[str, ...]
    blank: tuple[int, ...] = ()
    cross_fitted: Sequence[Floats] = ()

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("scorers", "kept", "labels", "blank")}

    def features(self, x: Features) -> Features:
        return self._beside(x, [scorer.scores(x) for scorer in self.scorers])

    def export_features(self, x: Traced) -> Floats:
        cells = [x.values[:, position] for position in range(len(x.columns))]
        for position, codes in self.kept:
            recoded = _recoded(x.columns[position], codes)
            old = np.where(np.isnan(cells[position]), len(recoded) - 1, cells[position])
            cells[position] = x.lookup(recoded, old.astype(int))
        vocabularies = [own for scorer in self.scorers for own in scorer.vocabularies]
        texts = {p: [*map(text_of, x.columns[p].levels)] for p in self.blank}
        texts |= {p: _all_texts(x, p, vocabularies) for p in {own.position for own in vocabularies}}
        cells += [scorer.export(x, texts) for scorer in self.scorers]
        cells += [x.by_level(p, texts[p], np.r_[np.zeros(len(texts[p])), 1, 0]) for p in self.blank]
        return np.column_stack(cells)

    def training_features(self, x: Features) -> Features:
        return self._beside(x, self.cross_fitted)

    def column_sources(self, x: Features) -> list[int | None]:
        read = [{own.position for own in scorer.vocabularies} for scorer in self.scorers]
        scored = [min(own) if len(own) == 1 else None for own in read for _ in self.labels]
        return [*range(len(x.columns)), *scored, *self.blank]

    def aligned(self, whole: "Scores") -> "Scores | None":
        """With the columns of `whole`. Which levels stay does not depend on the target."""
        names = [[scorer.name for scorer in own.scorers] for own in (self, whole)]
        is_alike = names[0] == names[1] and self.labels == whole.labels
        return attrs.evolve(self, kept=whole.kept, blank=whole.blank) if is_alike else None

    def _beside(self, x: Features, scores: Sequence[Floats]) -> Features:
        blanks = [is_blank(x, position)[:, None] for position in self.blank]
        added = Features.of(np.hstack([np.empty((len(x), 0)), *scores, *blanks]))
        columns, recoding = list(x.columns), {}
        for position, codes in self.kept:
            column = columns[position]
            recoding[position] = partial(_looked_up, _recoded(column, codes))
            levels = tuple(column.levels[code] for code in codes)
            columns[position] = Column(column.name, "category", levels, pooled=True)
        names = [scorer.name + label for scorer in self.scorers for label in self.labels]
        names += [f"{x.names[position]}: blank" for position in self.blank]
        names = [name + " (added)" * (name in x.names) for name in names]
        cells = x.beside(added).replacing(recoding).cells
        return x.holding(cells, [*columns, *map(Column, names)])


def _looked_up(table: Floats, codes: Floats) -> Floats:
    return table.take(np.nan_to_num(codes, nan=-1).astype(int))


def _recoded(column: Column, kept: tuple[int, ...]) -> Floats:
    """The new code of each level, and of a missing cell."""
    recoded = np.full(len(column.levels) + 1, np.nan)
    recoded[list(kept)] = np.arange(len(kept))
    return recoded


def _all_texts(x: Traced, position: int, vocabularies: Sequence[Vocabulary]) -> list[str]:
    """The levels that a scored column had at fit; of rare ones, only those with a score."""
    column, own = x.columns[position], [v for v in vocabularies if v.position == position]
    if any(vocabulary.is_free for vocabulary in own):
        raise SpecError(
            f'column "{column.name}" cannot be exported, for it is read as free text. Fit without '
            "that column."
        )
    return next((v for v in own if v.unit == "level"), own[0]).listed(column)


def _scores_of(
    data: Data, units: tuple[Unit, ...], may_search: Callable[[], bool], context: Context
) -> Scores:
    x, weight, (targets, labels) = data.x, data.unit_weight, score_targets(data)
    splits, cut, is_long = score_splits(data), list(text_columns(x)), len(x) > LONG_ROWS
    controls = long_controls_of(x) if is_long else controls_of(x)
    sources, designs = [], []
    for own in vocabularies(x, units) if splits else ():
        if is_long:
            design: Any = LongDesign.of(x, own)
        else:
            design = sparse.hstack([vocabulary.terms(x) for vocabulary in own], format="csr")
        if own[0].unit == "level" and not _recurs(design, splits):
            # As in the groups' own column: no fold could show the learner what the score is worth.
            cut.remove(own[0].position)
        else:
            sources.append(tuple(own))
            designs.append(design)
    has_joint = len(designs) > 1 or bool(designs and controls.shape[1])
    only_joint = has_joint and len(labels) > MANY_CLASSES
    # Fits that serve only to choose their penalties need few of the classes.
    commonest = np.argsort(-(weight @ targets), kind="stable")[:PENALTY_CLASSES]
    own_targets = targets[:, commonest] if only_joint else targets
    scorers, scores, penalties = [], [], []
    for source, design in zip(sources, designs, strict=True):
        first = np.full(design.shape[1], FIRST_PENALTY)
        fit = cross_fit(design, own_targets, weight, splits, first, 0, may_search)
        if not only_joint:
            kind = "level" if source[0].unit == "level" else "text"
            name = f"{x.names[source[0].position]}: {kind} score"
            scorers.append(Scorer(name, source, fit.coefficients))
            scores.append(fit.scores)
        # Barely penalised, levels that occur once would take up all that the others could explain.
        penalties.append(np.maximum(first * fit.penalty, 1.0))
        context.report()
    if has_joint:
        if is_long:
            design = LongDesign.of(x, sum(sources, ()), controls)
        else:
            design = sparse.hstack([*designs, controls], format="csr")
        joint = np.concatenate(penalties), controls.shape[1]
        fit = cross_fit(design, targets, weight, splits, *joint, may_search)
        scorers.append(Scorer("joint score", sum(sources, ()), fit.coefficients))
        scores.append(fit.scores)
    kept = tuple((position, _commonest(x, position)) for position in cut)
    blank = tuple(position for position in text_columns(x) if is_blank(x, position).any())
    return Scores(tuple(scorers), kept, labels, blank, scores)


def _recurs(design: Sparse, splits: Sequence[Split]) -> bool:
    """Whether some held-out row shares a term with the rows that its fold is fitted on."""
    sums = ([design[rows].T @ np.ones((len(rows), 1)) for rows in split] for split in splits)
    return any(np.vdot(train, test) for train, test in sums)


def score_splits(data: Data) -> Sequence[Split]:
    """They follow the rows alone, so that all members get the same scores."""
    return inner_splits(data, FOLDS if data.time is None else FORWARD_FOLDS, Context())


def score_targets(data: Data) -> tuple[Floats, tuple[str, ...]]:
    if data.y.ndim > 1:  # the columns share a penalty, so their units must not count
        columns = np.ma.masked_invalid(data.y.astype(np.float64))
        standard = ((columns - columns.mean(axis=0)) / columns.std(axis=0)).filled(0.0)
        return standard, tuple(f" of target {at + 1}" for at in range(standard.shape[1]))
    if data.n_classes <= 2:
        return data.y[:, None].astype(np.float64), ("",)
    labels = data.labels or range(data.n_classes)
    return np.eye(data.n_classes)[data.y], tuple(f" of {label}" for label in labels)


def controls_of(x: Features) -> Sparse:
    """The other columns, so that a level is not credited with their effects."""

    def of(x: Features) -> Sparse:
        if (others := _others(x)) is None:
            return sparse.csr_array((len(x), 0))
        return sparse.csr_array(_standardised(others.values))

    whole = x.prepared("controls", of)
    return whole if x.rows is None else whole[x.rows]


def long_controls_of(x: Features) -> Array:
    """`controls_of` in two bytes a cell, made a column at a time."""
    others, rows = _others(x.whole()), slice(None) if x.rows is None else x.rows
    controls = np.empty((0 if others is None else len(others.columns), len(x)), np.int16)
    for own, cells in zip(controls, () if others is None else others.each_column(), strict=True):
        own[:] = in_fixed_point(_standardised(cells)[rows])
    return controls.T


def _others(x: Features) -> Features | None:
    others = [p for p in range(len(x.columns)) if p not in text_columns(x)]
    widths = np.cumsum([len(x.columns[position].levels) or 1 for position in others])
    others = others[: np.searchsorted(widths, MOST_CONTROLS, "right")]
    return x.select(tuple(others)).encoded() if others else None


def _standardised(cells: Floats) -> Floats:
    is_indicator = np.all((cells == 0) | (cells == 1), axis=0)
    cells = cells / np.maximum(np.abs(cells).max(axis=0), 1e-300)  # squares must not overflow
    standard = (cells - cells.mean(axis=0)) / np.maximum(cells.std(axis=0), 1e-12)
    return cast(Floats, np.where(is_indicator, cells, standard.clip(-5, 5)))


def _commonest(x: Features, position: int) -> tuple[int, ...]:
    codes = x.column(position)
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
    first = np.argsort(-counts, kind="stable")[:KEPT_LEVELS]
    return tuple(sorted(first[counts[first] > len(x) / 100].tolist()))
