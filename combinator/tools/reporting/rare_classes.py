"""The charts by which to choose how many rows to flag for a rare class."""

import numpy as np

from combinator.arrays import Array, Floats
from combinator.bundled.metrics.probabilities import Ranking
from combinator.ensembles.record import Record
from combinator.tools.reporting import drawing, scores, wording
from combinator.tools.reporting.charts import Chart, titled
from combinator.tools.reporting.parts import Part

# A class is rare below this part of an even share: a fifth of the rows, if there are two.
RARE = 0.4
LEAST_FLAGGED = 10
POINTS = 200


def rare_codes(record: Record) -> list[int]:
    """The classes that are rare but present, the rarest first."""
    y, predicted, weight = scores.held_out(record)
    shares = np.bincount(y.astype(np.intp), weight) / weight.sum()
    return [int(code) for code in shares.argsort() if 0 < shares[code] < RARE / predicted.shape[1]]


def lift(part: Part, record: Record, rankings: list[tuple[str, Ranking]]) -> Chart | None:
    if not rankings:
        return None
    count = len(scores.held_out(record)[0])
    flagged = np.geomspace(np.clip(LEAST_FLAGGED / count, 0.001, 0.1), 1, POINTS)
    (name, first), lifts = rankings[0], [(n, _found(r, flagged) / flagged) for n, r in rankings]
    return Chart(
        titled("Lift", part),
        f"How many times commoner a class is among the flagged rows than among all {part.rows} "
        f'rows. "{name}" is {100 * first.precision[-1]:.2g}% of them, and the likeliest tenth of '
        f"the rows hold {_found(first, np.array([0.1]))[0]:.0%} of it.",
        lambda ax: drawing.lift(ax, flagged, lifts),
    )


def _found(ranking: Ranking, flagged: Floats) -> Floats:
    """The share of the class among these shares of the rows. Tied rows are flagged at random."""
    corners = np.r_[0, ranking.flagged / ranking.flagged[-1]]
    return np.asarray(np.interp(flagged, corners, np.r_[0, ranking.recall]))


def cost_by_threshold(
    part: Part, record: Record, classes: Array, code: int, costs: Floats | None
) -> Chart | None:
    """Of two classes, where a row is flagged if its probability of `code` is above a threshold."""
    y, predicted, weight = scores.held_out(record)
    is_true, weight = y == code, weight / weight.sum()
    if not 0 < (share := weight[is_true].sum()) < 1 - 1e-12:
        return None
    name = wording.short(classes[code], 20)
    if costs is None:
        odds = max(2.0, float(f"{(1 - share) / share:.1g}"))
        supposed = {miss: np.array([[0, 1], [miss, 0]]) for miss in (odds, 1.0)}
        matrices = {f"a miss costs {miss:,.0f}": own for miss, own in supposed.items()}
        reading = "The model has no costs, so a false alarm is taken to cost 1. A dashed line is "
        reading += "the threshold that such costs would set."
    else:
        matrices = {"at the model's costs": costs[np.ix_([1 - code, code], [1 - code, code])]}
        [own] = map(_break_even, matrices.values())
        reading = f"The model's costs set its own threshold at {100 * own:.3g}% (dashed)."
    marks = {label: _break_even(matrix) for label, matrix in matrices.items()}
    thresholds = np.geomspace(max(1e-6, min([share, *filter(None, marks.values())]) / 5), 1, POINTS)
    passed = np.searchsorted(thresholds, predicted[:, code])
    # By true class, the weight of the rows that each threshold leaves unflagged.
    left = np.array(
        [
            np.bincount(passed, weight * side, POINTS).cumsum()[:POINTS]
            for side in (~is_true, is_true)
        ]
    )
    flagged = np.array([[1 - share], [share]]) - left
    lines = [(n, own[:, 0] @ left + own[:, 1] @ flagged, marks[n]) for n, own in matrices.items()]
    return Chart(
        titled("Cost against threshold", part),
        f"What the {part.rows} rows cost if those above a threshold are flagged. {reading}",
        lambda ax: drawing.costs(
            ax, thresholds, lines, f'threshold on the probability of "{name}"'
        ),
    )


def _break_even(costs: Floats) -> float:
    """The probability above which flagging a row costs less than passing it."""
    alarm, miss = max(0.0, costs[0, 1] - costs[0, 0]), max(0.0, costs[1, 0] - costs[1, 1])
    return float(alarm / (alarm + miss)) if alarm + miss else 0.5
