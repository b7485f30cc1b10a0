"""Choosing a penalty by its held-out error, in a way that respects groups and time."""

from collections.abc import Callable

import numpy as np

import combinator.plugin as cb
from combinator_linear.glm import Glm
from combinator_linear.logistic import Logistic
from combinator_linear.ridge import Ridge

FOLDS = 5
# Multiples of the design's largest squared singular value, heaviest first.
RIDGE_PENALTIES = np.r_[np.logspace(4, -12, 65), 0.0]
LOGISTIC_PENALTIES = np.logspace(2, -11, 14)
# Errors this close count as equal, so that rounding never decides.
TIE = 1e-9
# The path ends after this many penalties in a row did worse than the best.
PATIENCE = 2
# Under heavy penalties the error is nearly flat, and a smaller rise settles nothing.
CLEAR_RISE = 1.001
# A design with a least penalty has a known scale. Its search starts at this multiple of that.
FIRST_TRY = 10_000
# A penalty is a prior's precision, which more rows than this hardly change.
MOST_LOGISTIC_ROWS = 50_000
# For classes whose rows cannot be held out at all.
UNTUNED_PENALTY = 1.0


def row_weight(data: cb.Data) -> cb.Floats:
    """The copies of a drawn row act as one heavier row, and so are left out together."""
    return data.unit_weight if data.counts is None else data.unit_weight * data.counts


def ridge_penalty(ridge: Ridge, data: cb.Data, context: cb.Context) -> float:
    """The heaviest of the penalties with the least squared error."""
    penalties = ridge.axes.largest_square * RIDGE_PENALTIES
    design, y, weight = ridge.axes.design, ridge.centred, ridge.weight
    splits = [] if data.is_independent else cb.inner_splits(data, FOLDS, context)
    errors = np.zeros(len(penalties))
    for train, test in splits:
        context.report()
        fold = Ridge(design[train], y[train], weight[train])
        errors += fold.test_errors(penalties, design[test], y[test], weight[test])
    if not splits and len(data) > 1:
        errors = ridge.left_out_errors(penalties)
    return float(penalties[_first_least(errors)])


def newton_penalty(
    problem: Logistic | Glm, data: cb.Data, context: cb.Context, least: float
) -> float:
    """The penalty with the least held-out loss. It may leave `problem` near that fit."""
    design, weight = problem.axes.design, problem.weight
    penalties = problem.axes.largest_square * LOGISTIC_PENALTIES
    penalties = penalties[: np.count_nonzero(penalties > least) + 1]
    kept = sample_rows(data, MOST_LOGISTIC_ROWS, context)
    sample = data.take(kept)

    def on(rows: cb.Ints) -> Logistic | Glm:
        return problem.on(rows, same_axes=least > 0)

    whole = problem if len(kept) == len(data) else on(kept)
    folds = []
    if not (data.is_independent and whole.has_left_out_error):
        splits = cb.inner_splits(sample, FOLDS, context)
        folds = [(on(kept[train]), kept[test]) for train, test in splits if np.ptp(sample.y[train])]

    def fold_error(penalty: float) -> float:
        return sum(
            fold.test_error(penalty, design[test], data.y[test], weight[test])
            for fold, test in folds
        )

    if not (folds or whole.has_left_out_error):
        return UNTUNED_PENALTY
    error = fold_error if folds else whole.left_out_error
    return (
        _search_near(error, penalties, FIRST_TRY * least)
        if least
        else search_path(error, penalties)
    )


def sample_rows(data: cb.Data, most: int, context: cb.Context) -> cb.Ints:
    """All rows, or about `most` of them, with every class in proportion and none lost."""
    if len(data) <= most:
        return np.arange(len(data))
    rng, share = context.child("sample").rng(), most / len(data)
    by_class = [np.flatnonzero(data.y == code) for code in range(data.n_classes)]
    strata = by_class or [np.arange(len(data))]
    drawn = [rng.permutation(rows)[: int(np.ceil(share * len(rows)))] for rows in strata]
    return np.sort(np.concatenate(drawn))


def search_path(error: Callable[[float], float], penalties: cb.Floats) -> float:
    """Walk down a geometric path from its heaviest penalty."""
    errors: list[float] = []
    for penalty in penalties:
        errors.append(error(penalty))
        best = _first_least(np.array(errors))
        if len(errors) - best > PATIENCE and errors[-1] > errors[best] * CLEAR_RISE:
            break
    return _low_point(errors, penalties)


def _search_near(error: Callable[[float], float], penalties: cb.Floats, guess: float) -> float:
    """Walk from a guess to lighter penalties, or else heavier ones, while the error falls."""
    first = last = min(int(np.count_nonzero(penalties > guess)), len(penalties) - 1)
    errors = [error(penalties[first])]
    while last + 1 < len(penalties) and errors[-1] <= min(errors) * CLEAR_RISE:
        last += 1
        errors.append(error(penalties[last]))
    while first > 0 and _first_least(np.array(errors)) == 0:
        first -= 1
        errors.insert(0, error(penalties[first]))
    return _low_point(errors, penalties[first:])


def _low_point(errors: list[float], penalties: cb.Floats) -> float:
    """Of a parabola around the best of these errors, which are those of the first penalties."""
    best = _first_least(np.array(errors))
    if not 0 < best < len(errors) - 1:
        return float(penalties[best])
    heavier, lighter = (max(errors[best + side] - errors[best], 0.0) for side in (-1, 1))
    shift = (heavier - lighter) / (2 * (heavier + lighter))
    return float(penalties[best] * (penalties[1] / penalties[0]) ** shift)


def _first_least(errors: cb.Floats) -> int:
    return int(np.argmax(errors <= errors.min() * (1 + TIE)))
