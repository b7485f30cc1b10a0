"""The coefficients of Cox's model under a ridge penalty, and the choice of that penalty."""

import numpy as np

import combinator.plugin as cb
from combinator_survival.partial_likelihood import RiskSets

MOST_STEPS, MOST_HALVINGS = 50, 30
# Gains in the log likelihood that are not worth another step.
CONVERGED, ROUGHLY_CONVERGED = 1e-13, 0.02
# It keeps the Hessian regular where a column tells the order of the events perfectly.
LEAST_PENALTY = 1e-9
FOLDS = 5
# More folds would hardly change the choice once this many events have been held out.
ENOUGH_EVENTS = 2000
# The penalties that are tried, for each event.
STRENGTHS = 10.0 ** np.arange(2, -4.1, -0.5)


def solve(
    sets: RiskSets,
    design: cb.Floats,
    penalty: float,
    context: cb.Context,
    start: cb.Floats | None = None,
    tolerance: float = CONVERGED,
) -> cb.Floats:
    """Minimise minus the log partial likelihood + penalty × Σ coefficient² / 2, as Newton would."""
    penalty = max(penalty, LEAST_PENALTY * sets.mass.sum(), np.finfo(float).tiny)
    coefficients = np.zeros(design.shape[1]) if start is None else start
    here = sets.under(design @ coefficients)
    for _ in range(MOST_STEPS):
        context.report()
        gradient, hessian = here.derivatives(design)
        gradient += penalty * coefficients
        step = np.linalg.solve(hessian + penalty * np.eye(len(hessian)), gradient)
        if gradient @ step / 2 <= tolerance:
            return coefficients - step
        objective = here.value + penalty * coefficients @ coefficients / 2
        for share in 0.5 ** np.arange(MOST_HALVINGS):
            trial = coefficients - share * step
            there = sets.under(design @ trial)
            if there.value + penalty * trial @ trial / 2 <= objective + 1e-13 * abs(objective):
                coefficients, here = trial, there
                break
        else:
            break
    return coefficients


def choose_penalty(design: cb.Floats, data: cb.Data, context: cb.Context) -> float:
    """By the cross-validated partial likelihood of Verweij and van Houwelingen (1993).

    A fold is judged by what its rows add to the likelihood of its training rows, which serves even
    if it holds a single event. Penalties are tried from the strongest, until two bring no gain.
    """
    weight, folds, held_events = data.unit_weight, [], 0
    for train, test in cb.inner_splits(data, FOLDS, context.child("penalty"))[::-1]:
        if held_events < ENOUGH_EVENTS and data.y[train, 1].any():
            both = np.r_[train, test]
            training, whole = (RiskSets(data.y[rows], weight[rows]) for rows in (train, both))
            folds.append((both, len(train), training, whole))
            held_events += data.y[test, 1].sum()
    if not folds:
        return float(max(design.shape[1], 1))
    penalties = STRENGTHS * (weight @ data.y[:, 1])
    fits, errors = [np.zeros(design.shape[1]) for _ in folds], []
    for penalty in penalties:
        errors.append(0.0)
        for number, (rows, size, training, whole) in enumerate(folds):
            own = design[rows]
            fits[number] = solve(
                training, own[:size], penalty, context, fits[number], ROUGHLY_CONVERGED
            )
            scores = own @ fits[number]
            errors[-1] += whole.under(scores).value - training.under(scores[:size]).value
        if len(errors) - np.argmin(errors) > 2:
            break
    return float(penalties[np.argmax(errors <= np.min(errors) + 1e-9)])


def independent_columns(design: cb.Floats) -> cb.Ints:
    """The centred columns that later ones do not imply. So a first level is the reference."""
    kept = []
    # The triangle of a QR decomposition has the same products of columns, and few rows.
    triangle = np.asarray(np.linalg.qr(design, mode="r"))
    basis = np.empty((len(triangle), 0))
    for position in reversed(range(design.shape[1])):
        column = triangle[:, position]
        rest = column - basis @ (column @ basis)
        rest -= basis @ (rest @ basis)
        if (length := np.linalg.norm(rest)) > 1e-7 * np.linalg.norm(column):
            basis = np.column_stack([basis, rest / length])
            kept.append(position)
    return np.array(kept[::-1], dtype=np.intp)
