"""Each kind of row's own factor for its mean, where one correction for all rows is wrong."""

from typing import Any, NamedTuple, cast

import attrs
import numpy as np
from scipy import sparse, stats

from combinator.arrays import Floats, Ints
from combinator.contracts.exporting import Traced
from combinator.data.features import Features
from combinator.stateful import Stateful

FEWEST_ROWS = 100
MOST_INPUTS = 6
MOST_RETRIED = 20
MOST_LEVELS = 24
MOST_ROWS = 50_000
# The chance that any factor is learnt where all rows have the same errors.
FALSE_ALARMS = 0.01
KNOTS = np.array([0.02, 0.25, 0.5, 0.75, 0.98])
# The prediction's narrowest ramp, in mean errors. A held-out prediction leans slightly away from
# its own target, and a narrower ramp could read the error off that.
LEAST_WIDTH = 0.15
# Before the rows are seen, the variance of the logarithm's rise across one input.
PRIOR_VARIANCE = 4.0
STEPS = 30


@attrs.frozen(eq=False)
class Correction(Stateful):
    """A factor whose logarithm is a sum of ramps over numbers and steps for levels.

    inputs : (terms,) what each reads: 0 for the learner's prediction, or 1 + a column's position.
    starts, widths : (terms,) of each ramp. A level has its code, and a width of 0.
    slopes : (terms,)
    """

    stored_name = "combinator.Correction"

    inputs: Ints
    starts: Floats
    widths: Floats
    slopes: Floats
    intercept: float

    def factors(self, predictions: Floats, x: Features | Traced) -> Floats:
        read = [x.values[:, at - 1] if at else predictions for at in self.inputs.tolist()]
        cells = np.column_stack(read)
        found: Floats = np.exp(
            _terms(cells, self.starts, self.widths) @ self.slopes + self.intercept
        )
        return found


class Errors(NamedTuple):
    """Held-out rows. Each array has one entry a row.

    inputs : (rows, 1 + columns) the learner's prediction, then the table.
    errors : on the learner's scale.
    y, means : the target and its mean under the shared correction, from the least possible target.
    units : a number shared by rows that are not independent of one another.
    """

    inputs: Floats
    errors: Floats
    y: Floats
    means: Floats
    weight: Floats
    units: Ints

    def take(self, rows: Ints) -> "Errors":
        return Errors(*[array[rows] for array in cast(tuple[Any, ...], self)])


def learn_correction(rows: Errors, is_category: list[bool]) -> Correction | None:
    """None unless the errors clearly differ with the prediction or a column.

    Such inputs are added one at a time to a regression of the targets on their shared means.
    """
    if len(rows.y) > MOST_ROWS:
        rows = rows.take(np.random.default_rng(0).choice(len(rows.y), MOST_ROWS, replace=False))
    if len(rows.y) < FEWEST_ROWS or not rows.errors.std() > 0 or not rows.y.any():
        return None
    weight, size = rows.weight / rows.weight.mean(), np.abs(rows.errors).mean()
    candidates = {0: _ramps(rows.inputs[:, 0], LEAST_WIDTH * size)}
    for position, has_levels in enumerate(is_category, 1):
        cells = rows.inputs[:, position]
        candidates[position] = _levels(cells) if has_levels else _ramps(cells, 0.0)
    candidates = {position: own for position, own in candidates.items() if len(own[0])}
    codes = np.unique(rows.units, return_inverse=True)[1]
    by_unit = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    # The errors' sizes show a difference in spread much sooner than their long-tailed means do.
    sizes = stats.rankdata(np.abs(rows.errors - np.median(rows.errors)))
    chosen: list[tuple[int, float, float]] = []
    design, penalties = np.ones((len(weight), 1)), np.zeros(1)
    coefficients, residuals = _regress(design, penalties, rows, weight)
    for _ in range(min(MOST_INPUTS, len(candidates))):
        root = np.sqrt(weight)[:, None]
        known = np.linalg.qr(root * design)[0]
        signs = _beyond(known, root * np.column_stack([residuals, sizes]))
        chances = {
            p: _chance(_beyond(known, root * _terms(rows.inputs[:, [p]], *own)), signs, by_unit)
            for p, own in candidates.items()
        }
        best = min(chances, key=chances.__getitem__)
        if chances[best] > FALSE_ALARMS / (2 * rows.inputs.shape[1]):
            break
        starts, widths = candidates.pop(best)
        likeliest = sorted(candidates, key=chances.__getitem__)[:MOST_RETRIED]
        candidates = {position: candidates[position] for position in likeliest}
        chosen += [(best, start, width) for start, width in zip(starts, widths, strict=True)]
        design = np.hstack([design, _terms(rows.inputs[:, [best]], starts, widths)])
        penalties = np.r_[penalties, np.where(widths > 0, len(widths), 1) / PRIOR_VARIANCE]
        coefficients, residuals = _regress(design, penalties, rows, weight)
    if not chosen:
        return None
    inputs, starts, widths = np.array(chosen).T.copy()
    return Correction(
        inputs.astype(np.intp), starts, widths, coefficients[1:], float(coefficients[0])
    )


def _ramps(cells: Floats, least_width: float) -> tuple[Floats, Floats]:
    known = cells[~np.isnan(cells)]
    knots: list[float] = []
    for knot in np.quantile(known, KNOTS, method="nearest") if len(known) else ():
        if not knots or knot - knots[-1] > least_width:
            knots.append(knot)
    return np.array(knots[:-1]), np.diff(knots)


def _levels(cells: Floats) -> tuple[Floats, Floats]:
    codes, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    common = codes[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]
    return common, np.zeros(len(common))


def _terms(cells: Floats, starts: Floats, widths: Floats) -> Floats:
    """(rows, terms). A ramp is flat beyond its ends, and halfway up for a missing cell."""
    ramps = (np.clip(cells, starts, starts + widths) - starts) / np.where(widths > 0, widths, 1)
    return np.where(widths > 0, np.where(np.isnan(cells), 0.5, ramps), cells == starts)


def _regress(
    design: Floats, penalties: Floats, rows: Errors, weight: Floats
) -> tuple[Floats, Floats]:
    """The coefficients of a penalised regression under a log link, and its Pearson residuals.

    Errors grow with the mean, as a gamma's do. Among zeros they grow as a count's do, which also
    keeps the total right.
    """
    unit = np.average(rows.y, weights=weight)
    y, shared = rows.y / unit, rows.means / unit
    is_count, coefficients = not y.all(), np.zeros(design.shape[1])
    shared = np.maximum(shared, 1e-3 if is_count else 1e-100)
    for _ in range(STEPS):
        means = shared * np.exp(design @ coefficients)
        information = means if is_count else np.ones(len(y))
        excess = y / means - 1
        residuals = excess * np.sqrt(information)
        ridge = penalties * max(np.average(residuals**2, weights=weight), 1e-6)
        curvature = (design.T * (weight * information)) @ design + np.diag(ridge)
        slope = design.T @ (weight * information * excess) - ridge * coefficients
        step = np.linalg.solve(curvature, slope)
        coefficients = coefficients + step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return coefficients, residuals


def _beyond(known: Floats, columns: Floats) -> Floats:
    """What the orthonormal columns of `known` leave unexplained."""
    left = columns - known @ (known.T @ columns)
    is_left = np.linalg.norm(left, axis=0) > 1e-8 * np.linalg.norm(columns, axis=0)
    return np.asarray(left[:, is_left])


def _chance(terms: Floats, signs: Floats, by_unit: sparse.csr_array) -> float:
    """The least p-value of score tests that the terms say nothing of a column of `signs`.

    The plain test is fooled by groups and weights, and the clustered one by skew, so both must
    agree.
    """
    least = 1.0
    for sign in signs.T if terms.size else ():
        fitted, _, rank, _ = np.linalg.lstsq(terms, sign, rcond=1e-8)
        plain = sign @ terms @ fitted / np.mean(sign**2)
        scores = by_unit @ (terms * sign[:, None])
        clustered = (
            scores.sum(axis=0) @ np.linalg.lstsq(scores, np.ones(len(scores)), rcond=1e-8)[0]
        )
        least = min(least, float(stats.chi2.sf(min(plain, clustered), rank)))
    return least
