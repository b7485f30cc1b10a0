"""Compiled regressions on a correlation matrix, by rank-one updates.

Sweeping a regressor turns its inner products into the other columns' slopes on it, and the
remaining inner products into those of the residuals. A regressor that earlier ones already span
is skipped: its slope is 0, and it does not count towards the model's rank.
"""

import numpy as np

import combinator.plugin as cb
from combinator_linear.bma.posterior import Space
from combinator_linear.bma.shrinkage import log_bayes_factor, slope_factors

# Shares of a regressor's variance that the others leave unexplained. Below the first it is
# collinear; below the second, undoing an update would lose too many digits.
COLLINEAR = 1e-11
DELICATE = 1e-5


@cb.kernel
def enumerate_models(
    space: Space,
    first: int,
    last: int,
    tables: cb.Floats,
    inverses: cb.Floats,
    path: cb.Ints,
    scores: cb.Floats,
    moments: cb.Floats,
    peak: float,
) -> float:
    """Score the models numbered from `first` up to `last`, and return the highest score so far.

    Candidate 0 is a number's highest bit. Clearing the lowest set bit gives the parent, the
    latest model with one candidate fewer, so the work arrays need one entry for each size:

    tables : [size, column] has that column's slopes on the regressors decided so far, then its
        residual's inner products with the rest. Only undecided columns are kept up to date.
    inverses : [size] is the diagonal of the inverse correlation matrix.
    path : [size] has the number of regressors decided, the number included, and their rank.
    moments : sums as in `Posterior`, with weights exp(score − peak).
    """
    correlation, starts, log_prior, log_odds, n_rows, g, most_regressors = space
    count, target = len(starts) - 1, starts[-1]
    for number in range(first, last):
        size, bits, candidate = 0, number, count - 1
        while bits:
            size, bits = size + 1, bits & (bits - 1)
        if number:
            while not number >> (count - 1 - candidate) & 1:
                candidate -= 1
            start, stop, parent = starts[candidate], starts[candidate + 1], size - 1
            decided, width, rank = path[parent, 0], path[parent, 1], path[parent, 2]
        else:
            start, stop, parent, decided, width, rank = 0, starts[0], 0, 0, 0, 0
            for c in range(target + 1):
                for i in range(target + 1):
                    tables[0, c, i] = correlation[c, i]
        path[size, 1] = width + stop - start
        if path[size, 1] > most_regressors:
            scores[number] = -np.inf
            continue

        for c in range(start, target + 1):
            for i in range(target + 1):
                tables[size, c, i] = 0.0 if decided <= i < start else tables[parent, c, i]
        for i in range(stop):
            inverses[size, i] = inverses[parent, i] if i < decided else 0.0
        for j in range(start, stop):
            is_new = tables[size, j, j] > COLLINEAR
            reciprocal = 1 / tables[size, j, j] if is_new else 0.0
            rank += is_new
            for c in range(j + 1, target + 1):
                slope = tables[size, c, j] * reciprocal
                for i in range(target + 1):
                    tables[size, c, i] -= slope * tables[size, j, i]
                tables[size, c, j] = slope
            for i in range(j):
                inverses[size, i] += tables[size, j, i] ** 2 * reciprocal
            inverses[size, j] = reciprocal
        path[size, 0], path[size, 2] = stop, rank

        unexplained = tables[size, target, target]
        scores[number] = log_prior[size] + log_bayes_factor(unexplained, rank, n_rows, g)
        for c in range(len(log_odds)):
            scores[number] += log_odds[c] * (number >> (count - 1 - c) & 1)
        if scores[number] > peak:
            fading, peak = np.exp(peak - scores[number]), scores[number]
            for i in range(target):
                moments[0, i] *= fading
                moments[1, i] *= fading
        weight = np.exp(scores[number] - peak)
        shrinkage, excess, variance = slope_factors(unexplained, rank, n_rows, g)
        for i in range(stop):
            slope = shrinkage * tables[size, target, i]
            moments[0, i] += weight * slope
            moments[1, i] += weight * (excess * slope**2 + variance * inverses[size, i])
    return peak


# The kernels below hold one model as `table`, over the first `used` entries of `slots`: the target,
# then the model's regressors. Row 0 is 1 − R² and the slopes; the rest is minus the inverse
# correlation matrix.


@cb.kernel
def _sweep(table: cb.Floats, used: int, pivot: int) -> None:
    reciprocal = 1 / table[pivot, pivot]
    for a in range(used):
        if a != pivot:
            ratio = table[a, pivot] * reciprocal
            for b in range(used):
                table[a, b] -= ratio * table[pivot, b]
            table[a, pivot] = ratio
    for b in range(used):
        table[pivot, b] *= reciprocal
    table[pivot, pivot] = -reciprocal


@cb.kernel
def _refit(
    correlation: cb.Floats, starts: cb.Ints, model: cb.Array, table: cb.Floats, slots: cb.Ints
) -> tuple[int, int, bool]:
    """Fill the table afresh. Returns the slots used, the rank, and whether it is delicate."""
    slots[0], used = starts[-1], 1
    for candidate in range(-1, len(model)):
        if candidate < 0 or model[candidate]:
            for regressor in range(
                starts[candidate] if candidate >= 0 else 0, starts[candidate + 1]
            ):
                slots[used], used = regressor, used + 1
    for a in range(used):
        for b in range(used):
            table[a, b] = correlation[slots[a], slots[b]]
    rank, is_delicate = 0, False
    for pivot in range(1, used):
        is_delicate |= table[pivot, pivot] < DELICATE
        if table[pivot, pivot] > COLLINEAR:
            _sweep(table, used, pivot)
            rank += 1
        else:
            for a in range(used):
                table[a, pivot] = table[pivot, a] = 0.0
    return used, rank, is_delicate


@cb.kernel
def _add(correlation: cb.Floats, table: cb.Floats, slots: cb.Ints, used: int, new: int) -> bool:
    """Put a regressor in the next slot. False, with the table spoilt, if it would be delicate."""
    slots[used], left = new, 1.0
    for a in range(used):
        product = 0.0 if a else correlation[new, slots[0]]
        for b in range(1, used):
            product -= table[a, b] * correlation[new, slots[b]]
        table[a, used] = table[used, a] = product
        if a:
            left -= product * correlation[new, slots[a]]
    table[used, used] = left
    _sweep(table, used + 1, used)
    return left >= DELICATE


@cb.kernel
def _drop(table: cb.Floats, slots: cb.Ints, used: int, old: int) -> None:
    """Take a regressor out, and move the last one into its slot."""
    slot, last = 1, used - 1
    while slots[slot] != old:
        slot += 1
    _sweep(table, used, slot)
    slots[slot] = slots[last]
    for a in range(used):
        table[slot, a] = table[last, a]
    for a in range(used):
        table[a, slot] = table[a, last]


@cb.kernel
def score_models(space: Space, models: cb.Array, scores: cb.Floats, spanning: cb.Array) -> None:
    """Each model's score, and a mark on each of its regressors that is not collinear."""
    correlation, starts, log_prior, log_odds, n_rows, g, most_regressors = space
    table = np.empty((most_regressors + 1, most_regressors + 1))
    slots = np.empty(most_regressors + 1, np.int64)
    for m in range(len(models)):
        size, width = 0, starts[0]
        for candidate in range(models.shape[1]):
            if models[m, candidate]:
                size, width = size + 1, width + starts[candidate + 1] - starts[candidate]
        scores[m] = -np.inf
        if width <= most_regressors:
            used, rank, _ = _refit(correlation, starts, models[m], table, slots)
            scores[m] = log_prior[size] + log_bayes_factor(table[0, 0], rank, n_rows, g)
            for c in range(len(log_odds)):
                scores[m] += log_odds[c] * models[m, c]
            for a in range(1, used):
                spanning[m, slots[a]] = table[a, a] != 0


@cb.kernel
def walk(
    space: Space,
    model: cb.Array,
    uniforms: cb.Floats,
    first: int,
    stride: int,
    states: cb.Array,
    visits: cb.Floats,
    moments: cb.Floats,
) -> None:
    """Metropolis steps from `model`, numbered from `first`; those below 0 are not counted.

    Half of the proposals flip a candidate, and half swap one inside for one outside. Both kinds
    are symmetric. Each call begins with a fresh table, so rounding errors cannot pile up.

    uniforms : (steps, 4).
    states : receives the model at every `stride` steps.
    visits, moments : sums over the steps, by candidate and by regressor.
    """
    correlation, starts, log_prior, log_odds, n_rows, g, most_regressors = space
    count, side = len(model), most_regressors + 1
    table, slots = np.empty((side, side)), np.empty(side, np.int64)
    trial, trial_slots = np.empty((side, side)), np.empty(side, np.int64)
    order, size = np.arange(count), 0  # the first `size` candidates in `order` are inside
    for candidate in range(count):
        if model[candidate]:
            order[size], order[candidate], size = candidate, order[size], size + 1
    used, rank, is_delicate = _refit(correlation, starts, model, table, slots)
    score = log_prior[size] + log_bayes_factor(table[0, 0], rank, n_rows, g)
    shrinkage, excess, variance = slope_factors(table[0, 0], rank, n_rows, g)

    for step in range(len(uniforms)):
        leaving = entering = -1  # places in `order`
        if uniforms[step, 0] < 0.5:
            place = int(uniforms[step, 1] * count)
            leaving, entering = (place, -1) if place < size else (-1, place)
        elif 0 < size < count:
            leaving = int(uniforms[step, 1] * size)
            entering = size + int(uniforms[step, 2] * (count - size))
        old, new = order[leaving], order[entering]
        dropped = range(starts[old], starts[old + (leaving >= 0)])
        added = range(starts[new], starts[new + (entering >= 0)])

        if leaving != entering and used - 1 - len(dropped) + len(added) <= most_regressors:
            model[old] ^= leaving >= 0
            model[new] ^= entering >= 0
            trial_used, trial_delicate = used, is_delicate
            if not is_delicate:
                for a in range(used):
                    trial_slots[a] = slots[a]
                    for b in range(used):
                        trial[a, b] = table[a, b]
                for regressor in dropped:
                    _drop(trial, trial_slots, trial_used, regressor)
                    trial_used -= 1
                for regressor in added:
                    trial_delicate |= not _add(
                        correlation, trial, trial_slots, trial_used, regressor
                    )
                    trial_used += 1
            rank = trial_used - 1
            if trial_delicate:
                trial_used, rank, trial_delicate = _refit(
                    correlation, starts, model, trial, trial_slots
                )
            trial_size = size + (entering >= 0) - (leaving >= 0)
            proposed = log_prior[trial_size] + log_bayes_factor(trial[0, 0], rank, n_rows, g)
            gain = proposed - score
            if len(log_odds):
                gain += log_odds[new] * (entering >= 0) - log_odds[old] * (leaving >= 0)
            if uniforms[step, 3] < np.exp(gain):
                table, trial, slots, trial_slots = trial, table, trial_slots, slots
                a, b = leaving if leaving >= 0 else size, entering if entering >= 0 else size - 1
                order[a], order[b] = order[b], order[a]
                used, size, score, is_delicate = trial_used, trial_size, proposed, trial_delicate
                shrinkage, excess, variance = slope_factors(table[0, 0], rank, n_rows, g)
            else:
                model[old] ^= leaving >= 0
                model[new] ^= entering >= 0

        if first + step >= 0:
            for a in range(1, used):
                slope = shrinkage * table[0, a]
                moments[0, slots[a]] += slope
                moments[1, slots[a]] += excess * slope**2 - variance * table[a, a]
            for place in range(size):
                visits[order[place]] += 1
            if (first + step) % stride == 0:
                for candidate in range(count):
                    states[(first + step) // stride, candidate] = model[candidate]
