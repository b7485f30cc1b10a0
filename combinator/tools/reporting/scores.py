"""What the held-out rows say. Every figure respects the rows' weights."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from combinator.arrays import Floats, Ints, known_rows
from combinator.bundled.metrics.probabilities import Ranking
from combinator.bundled.metrics.same_fit import rankable_fits, without_held_out_bias
from combinator.ensembles.record import Losses, Record
from combinator.evaluation.inference import clustered_mean

BINS = 10
LEAST_IN_BIN = 15
MOST_CURVES = 6
MOST_CORNERS = 5000


def losses(record: Record) -> Losses:
    """Of those that have held-out predictions, which `ensemble` may lack."""
    return record.losses({name: p for name, p in record.by_name.items() if known_rows(p).any()})


def share_rows(record: Record) -> bool:
    """Whether some row was predicted by all who predicted any, so that their losses compare."""
    known = [rows for rows in map(known_rows, record.by_name.values()) if rows.any()]
    return bool(np.all(known, axis=0).any())


def held_out(record: Record) -> tuple[Floats, Floats, Floats]:
    """The targets, predictions and weights of the rows that the whole ensemble did not see."""
    rows = known_rows(record.ensemble)
    return record.y[rows], record.ensemble[rows], record.weight[rows]


def r_squared(record: Record) -> float:
    y, predicted, weight = held_out(record)
    if not (span := np.ptp(y)):
        return np.nan
    spread = weight @ np.square((y - np.average(y, weights=weight)) / span)
    return float(1 - weight @ np.square((y - predicted) / span) / spread)


def to_rank(record: Record) -> tuple[Floats, Floats, Floats, list[Ints]]:
    """As `held_out`, with the rows of each fit, since only those may be ranked together."""
    y, predicted, weight = held_out(record)
    rows = known_rows(record.ensemble)
    predicted = without_held_out_bias(y, predicted, weight, clusters(record), record.row_by_row)
    return (
        y,
        predicted,
        weight,
        rankable_fits(y, None if record.fits is None else record.fits[rows]),
    )


def clusters(record: Record) -> Ints:
    """For the rows of `held_out`, codes shared by those that may err together."""
    rows = np.flatnonzero(known_rows(record.ensemble))
    return rows if record.clusters is None else record.clusters[rows]


def rankings(record: Record, codes: Sequence[int] | None) -> dict[int, Ranking]:
    """Of each of the first few classes against the rest. By default, the commonest come first."""
    y, predicted, weight, fits = to_rank(record)
    sizes = np.bincount(y.astype(np.intp), weight)
    wanted = np.argsort(-sizes, kind="stable") if codes is None else codes
    found = {}
    for code in map(int, wanted[:MOST_CURVES]):
        if own := [rows for rows in fits if (y[rows] == code).any()]:
            each = [Ranking.of(y[r] == code, predicted[r, code], weight[r]) for r in own]
            found[code] = _averaged(each, sizes[code], sizes.sum() - sizes[code])
    return found


def _averaged(each: Sequence[Ranking], true: float, false: float) -> Ranking:
    """The fits' mean recall at each share of false alarms, for classes of these total weights."""
    if len(each) == 1:
        return each[0]
    corners = np.unique(np.concatenate([[0.0], *(own.false_alarms.round(12) for own in each)]))
    corners = np.unique(np.r_[corners[:: 1 + len(corners) // MOST_CORNERS], 1.0])
    # A curve may rise straight up at a corner, so it is read on both sides of each.
    sides = (corners[:, None] + [-1e-11, 1e-11]).ravel()
    recalls = [np.interp(sides, np.r_[0, own.false_alarms], np.r_[0, own.recall]) for own in each]
    sizes = [own.flagged[-1] for own in each]
    found = np.diff(np.average(recalls, axis=0, weights=sizes).round(8), prepend=0)
    alarms = np.diff(corners.repeat(2), prepend=0)
    steps = (found > 0) | (alarms > 0)
    return Ranking(np.empty(0, np.intp), true * found[steps], false * alarms[steps])


def correlations(errors: Floats, row_weight: Floats) -> Floats:
    """Of (rows, members) errors, each pair on the rows that both have; NaN if one does not vary."""
    errors = errors.copy()
    known = ~np.isnan(errors)
    weight = known * row_weight[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        errors -= errors[known.argmax(axis=0), range(errors.shape[1])]  # a bias would cost digits
        errors[~known] = 0
        errors /= np.abs(errors).max(axis=0).clip(np.finfo(float).tiny)
        total = weight.T @ known
        mean = errors.T @ weight / total
        variance = np.square(errors).T @ weight / total - mean**2
        covariance = errors.T @ (errors * weight) / total - mean * mean.T
        varies = (variance > 1e-14) & (variance.T > 1e-14)
        return np.where(varies, covariance / np.sqrt(variance * variance.T), np.nan).clip(-1, 1)


def reliability(record: Record, positive: int | None) -> tuple[Floats, Floats, Floats]:
    """By bin: the mean stated probability, how often it came true, and the effective row count.

    The probability is that of the positive class, or else of each row's likeliest class.
    """
    y, predicted, weight = held_out(record)
    named: Ints = predicted.argmax(axis=1) if positive is None else np.full(len(y), positive)
    stated = predicted[np.arange(len(y)), named]
    count = min(BINS, max(2, len(y) // LEAST_IN_BIN))
    # Equal probabilities share their middle rank, and so a bin.
    places = (stats.rankdata(stated) - 0.5) / len(y)
    bins = np.unique((places * count).astype(np.intp), return_inverse=True)[1]
    total = np.bincount(bins, weight)
    observed = np.bincount(bins, weight * (y == named)) / total
    counts, together = total**2 / np.bincount(bins, weight**2), clusters(record)
    for at, share in enumerate(observed) if record.clusters is not None else ():
        rows = bins == at
        error = clustered_mean(1.0 * (y == named)[rows], weight[rows], together[rows]).difference_se
        worth = share * (1 - share) / error**2 if error > 1e-9 else len(np.unique(together[rows]))
        counts[at] = min(counts[at], worth)
    return np.bincount(bins, weight * stated) / total, observed, counts
