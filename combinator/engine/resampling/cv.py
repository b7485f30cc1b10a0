"""The `cv` argument: every way to ask for held-out rows."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar

import attrs
import numpy as np

from combinator.arrays import Ints
from combinator.contracts.abilities import Split
from combinator.contracts.context import Context
from combinator.contracts.fields import Bounds, Count, conform
from combinator.contracts.recipe import Recipe
from combinator.data.dataset import Data
from combinator.engine.resampling.periods import as_period, check_past, first_from
from combinator.engine.resampling.splits import (
    forward_splits,
    hold_out_split,
    inner_splits,
    splits_by_blocks,
)
from combinator.engine.resampling.user_splits import (
    check_range,
    check_user_splits,
    index_pairs,
    pairs_within,
)
from combinator.engine.specs.building import build, split_table
from combinator.engine.specs.paths import nested_parameters
from combinator.errors import DataError, SpecError, brief, located, suggest

FoldCount = Annotated[int, Bounds(2, 1_000_000_000)]
Fraction = Annotated[float, Bounds(0, 1, "both")]


class Folds(Recipe, ABC):
    def ordered(self, data: Data) -> Data:
        """The data with any time order and gap that these folds impose on nested levels."""
        return data

    @abstractmethod
    def make(self, data: Data, context: Context) -> Sequence[Split]: ...

    def splits(self, data: Data, context: Context) -> Sequence[Split]:
        if splits := self.make(data, context):
            return splits
        if data.time is not None:
            few = f"{len(np.unique(data.time))} period(s) and a gap of {data.gap}"
        else:
            few = "1 sample" if data.groups is None else "one group"
        raise DataError(f"no rows can be held out from {few}. Give more, or fit one learner.", "cv")


@attrs.frozen
class KFolds(Folds):
    """Shuffled folds: stratified for classes, by group with groups, forward with time."""

    kind: ClassVar[str] = "kfold"
    count: FoldCount = 5
    repeats: Annotated[int, Bounds(1, 1000)] = 1

    def make(self, data: Data, context: Context) -> Sequence[Split]:
        if data.time is not None and self.repeats > 1:
            raise SpecError("folds that go forward in time cannot be repeated.", "cv", "repeats")
        if self.repeats == 1 and (shared := splits_by_blocks(data, self.count)):
            return shared
        repeats = (context.child(repeat) for repeat in range(self.repeats))
        return [split for each in repeats for split in inner_splits(data, self.count, each)]


def _as_start(value: Any) -> str | float | None:
    with located("start"):
        return None if value is None else as_period(value)


@attrs.frozen
class TimeFolds(Folds):
    """Forward folds. `gap` periods are skipped, and at most `window` periods are fitted."""

    kind: ClassVar[str] = "time"
    count: Count = 5
    gap: Annotated[int, Bounds(0, 1_000_000_000)] = 0
    window: Count | None = None
    start: Any = attrs.field(default=None, converter=_as_start, kw_only=True)

    def ordered(self, data: Data) -> Data:
        time = data.origin if data.time is None else data.time
        return data.replace(time=time, gap=max(self.gap, data.gap))

    def make(self, data: Data, context: Context) -> Sequence[Split]:
        assert data.time is not None
        first = None
        if self.start is not None:
            with located("cv", "start"):
                first = first_from(self.start, data.periods)
                check_past(first, data.gap, data.periods)
            if first > data.time.max():
                raise DataError(f"these rows all come before {self.start}.", "cv", "start")
        return forward_splits(data.time, self.count, data.gap, self.window, first)


@attrs.frozen
class OneSplit(Folds):
    fraction: Fraction

    def make(self, data: Data, context: Context) -> Sequence[Split]:
        split = hold_out_split(data, self.fraction, context)
        return [split] if split else []


@attrs.frozen
class LeaveOneOut(Folds):
    """Each row in turn, or each group."""

    def make(self, data: Data, context: Context) -> Sequence[Split]:
        if data.time is not None:
            raise SpecError('"loo" would predict the past from the future. Use "time".', "cv")
        return _LeftOut(data)


class _LeftOut(Sequence[Split]):
    """Made one at a time, since all of them together would take rows² of memory."""

    def __init__(self, data: Data) -> None:
        clusters = data.clusters
        self.clusters = np.arange(len(data)) if clusters is None else clusters
        self.size = int(self.clusters.max()) + 1

    def __len__(self) -> int:
        return self.size if self.size > 1 else 0

    def __getitem__(self, index: Any) -> Any:
        if index >= len(self):
            raise IndexError(index)
        held = self.clusters == index
        return Split(np.flatnonzero(~held), np.flatnonzero(held))


def _same_pairs(left: Sequence[Split], right: Sequence[Split]) -> bool:
    sides: Iterable[tuple[Ints, Ints]] = (
        both for a, b in zip(left, right, strict=False) for both in zip(a, b, strict=True)
    )
    return len(left) == len(right) and all(np.array_equal(a, b) for a, b in sides)


@attrs.frozen(repr=False)
class Pairs(Folds):
    """(train, test) positions in the table given to `fit`."""

    kind: ClassVar[str] = "pairs"
    pairs: Any = attrs.field(converter=index_pairs, eq=attrs.cmp_using(_same_pairs), hash=False)

    def __repr__(self) -> str:
        return f"<{len(self.pairs)} index pairs>"

    def make(self, data: Data, context: Context) -> Sequence[Split]:
        check_range(self.pairs, data.n_given)
        return check_user_splits(pairs_within(self.pairs, data), data)


@attrs.frozen
class Splitter(Folds):
    """A scikit-learn splitter."""

    kind: ClassVar[str] = "splitter"
    splitter: Any = attrs.field(eq=repr)

    def make(self, data: Data, context: Context) -> Sequence[Split]:
        # Split the distinct rows, so that the copies of a row stay together.
        is_plain = data.groups is None and data.time is None
        shared = data.units if is_plain else data.origin
        origins, first = np.unique(shared, return_index=True)
        distinct = data.take(first)
        splitter = self.splitter
        if getattr(splitter, "random_state", 0) is None:
            splitter = copy.copy(splitter)
            splitter.random_state = context.seed
        try:
            cells = distinct.x.sparse if distinct.x.is_sparse else distinct.x.values
            made = list(splitter.split(cells, distinct.y, distinct.groups))
            pairs = [Split(origins[train], origins[test]) for train, test in made]
        except (ValueError, TypeError, AttributeError, IndexError) as error:
            raise SpecError(f"{self.splitter!r} cannot split these rows: {error}", "cv") from error
        return check_user_splits(pairs_within(pairs, data.replace(origin=shared)), data)


_KINDS: dict[str, type[Folds]] = {str(c.kind): c for c in (KFolds, TimeFolds, Pairs, Splitter)}
_WORDS = {"auto": KFolds(), "loo": LeaveOneOut(), "time": TimeFolds()}


def folds(kind: str, /, **parameters: Any) -> Folds:
    """Describe folds for the `cv` argument of `Stack` or `evaluate`.

    Parameters
    ----------
    kind : {"kfold", "time"}
        "kfold" shuffles the rows, stratifies classes and keeps groups whole. "time" holds out runs
        of the latest periods, and predicts each run from the periods before it.
    **parameters
        Both kinds take `count`, the number of folds (5). "kfold" takes `repeats`, the number of
        shuffles (1). "time" takes `gap`, the periods skipped before each run (0); `window`,
        the most periods to fit on (None, for all); and `start`, the first period to hold out, as
        a value of `time` or else a row's position (None, to hold out equal runs).

    Returns
    -------
    Folds
        A recipe. The rows are dealt when it meets a table.

    Examples
    --------
    >>> import combinator as cb
    >>> repeated = cb.Stack(["linear", "tree"], cv=cb.folds("kfold", count=5, repeats=2))
    >>> cb.folds("time", count=4, gap=1)
    TimeFolds(count=4, gap=1, window=None, start=None)
    """
    if kind not in _KINDS:
        raise SpecError(f'unknown folds "{kind}". {suggest(kind, _KINDS)}', "kind")
    return build(_KINDS[kind], parameters)


def as_cv(value: Any) -> str | int | float | Folds:
    """Check a `cv` argument. Words and numbers stay as they were written."""
    with located("cv"):
        if isinstance(value, Folds):
            return value
        if isinstance(value, str):
            if value not in _WORDS:
                raise SpecError(f'unknown way to hold out "{value}". {suggest(value, _WORDS)}')
            return value
        if isinstance(value, int | float | np.number):
            return conform(value, FoldCount | Fraction)  # type: ignore[no-any-return]
        if isinstance(value, Mapping):
            kind, parameters = split_table(value)
            return folds(kind, **parameters)
        if hasattr(value, "test_fold"):  # a PredefinedSplit, which names rows of the whole table
            return Pairs(value.split())
        if callable(getattr(value, "split", None)):
            return Splitter(value)
        if isinstance(value, Iterable):
            return Pairs(value)
        raise SpecError(
            'expected "auto", "loo", "time", a number, folds, a splitter or index pairs, '
            f"but got {brief(value)}."
        )


def folds_of(cv: str | int | float | Folds) -> Folds:
    if isinstance(cv, Folds):
        return cv
    if isinstance(cv, str):
        return _WORDS[cv]
    return KFolds(cv) if isinstance(cv, int) else OneSplit(cv)


def ordered_by(recipe: Recipe, data: Data) -> Data:
    """The data with any time order and gap that folds within the recipe ask for."""
    for path, value in nested_parameters(recipe):
        if isinstance(value, Folds) or (path.rpartition("__")[2] == "cv" and value == "time"):
            data = folds_of(value).ordered(data)
    return data


def splits_with_gap(folds: Folds, data: Data, gap: int, context: Context) -> Sequence[Split]:
    """Splits under a wider gap. Those that the user made lose the training rows within it."""
    time = data.time
    if time is not None and gap > data.gap and isinstance(folds, Pairs | Splitter):
        made = folds.splits(data, context)
        cut = (Split(train[time[train] + gap < time[test].min()], test) for train, test in made)
        return check_user_splits([split for split in cut if len(split.train)], data)
    return folds.splits(data.replace(gap=gap), context)


def most_splits(cv: Any, rows: int) -> int:
    match folds_of(cv):
        case KFolds(count=count, repeats=repeats):
            return count * repeats
        case TimeFolds(count=count):
            return count
        case Pairs(pairs=pairs):
            return len(pairs)
        case LeaveOneOut():
            return rows
    return 1
