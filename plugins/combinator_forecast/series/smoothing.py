"""The recursions of exponential smoothing, and the search for their rates.

statsmodels takes 30 to 500 ms for one form of one monthly series. Fifteen forms at several origins
need them a hundred times faster.

A `state` is the level, the slope, and a seasonal figure for each place. `rates` are alpha, beta as
a share of alpha, gamma as a share of 1 - alpha, and the damping phi.
"""

import numpy as np

import combinator.plugin as cb

HALVINGS = 6
# An error below this share of the series' size is rounding.
EXACT = 1e-10


@cb.kernel
def smooth(
    y: cb.Floats, state: cb.Floats, rates: cb.Floats, multiplies: bool, way: int, fitted: cb.Floats
) -> None:
    """Move `state` through `y`, forward if `way` is 1 and back if -1, noting one-step forecasts."""
    alpha, beta, gamma = rates[0], rates[0] * rates[1], (1 - rates[0]) * rates[2]
    phi = rates[3] if way > 0 else 1.0  # damping on the way back would leave no slope to start with
    level, slope, season = state[0], state[1], len(state) - 2
    period = 0 if way > 0 else len(y) - 1
    place = period % season
    for _ in range(len(y)):
        slope *= phi
        level += way * slope
        figure, value = state[2 + place], y[period]
        fitted[period] = level * figure if multiplies else level + figure
        if not np.isnan(value):
            if multiplies:
                error = value / figure - level
                if level > 0:
                    state[2 + place] += gamma * (value / level - figure)
            else:
                error = value - figure - level
                state[2 + place] += gamma * error
            level += alpha * error
            slope += way * beta * error
        period += way
        place += way
        place = 0 if place == season else season - 1 if place < 0 else place
    state[0], state[1] = level, slope


@cb.kernel
def backcast_and_smooth(
    y: cb.Floats, state: cb.Floats, rates: cb.Floats, multiplies: bool, fitted: cb.Floats
) -> None:
    """From a rough state after the last period, find the first state by a pass back in time."""
    smooth(y, state, rates, multiplies, -1, fitted)
    state[0] -= rates[3] * state[1]
    smooth(y, state, rates, multiplies, 1, fitted)


@cb.kernel
def error_variance(y: cb.Floats, fitted: cb.Floats, relative: bool) -> float:
    """The mean squared error. That of relative errors is put in the units of `y`, as likelihood."""
    squares, logs, product, count = 0.0, 0.0, 1.0, 0
    for period in range(len(y)):
        error = y[period] - fitted[period]
        if np.isnan(y[period]):
            continue
        if relative:
            if not fitted[period] > 0:
                return np.inf
            error /= fitted[period]
            product *= fitted[period]
            if not 1e-100 < product < 1e100:  # a logarithm for each period would double the time
                logs, product = logs + np.log(product), 1.0
        squares += error * error
        count += 1
    return float(squares / count * np.exp(2 * (logs + np.log(product)) / count))


@cb.kernel
def search(
    y: cb.Floats,
    start: cb.Floats,
    rates: cb.Floats,
    lowest: cb.Floats,
    highest: cb.Floats,
    multiplies: bool,
    relative: bool,
) -> float:
    """Move `rates` to the least error variance within their bounds, by a compass search."""
    state, fitted = start.copy(), np.empty(len(y))
    backcast_and_smooth(y, state, rates, multiplies, fitted)
    least = error_variance(y, fitted, relative)
    step = 0.25
    for _ in range(HALVINGS):
        moved = True
        while moved:
            moved = False
            for rate in range(len(rates)):
                held, stride = rates[rate], step * (highest[rate] - lowest[rate])
                for way in range(-1, 2, 2):
                    tried = min(max(held + way * stride, lowest[rate]), highest[rate])
                    if tried == held:
                        continue
                    rates[rate] = tried
                    for entry in range(len(start)):
                        state[entry] = start[entry]
                    backcast_and_smooth(y, state, rates, multiplies, fitted)
                    variance = error_variance(y, fitted, relative)
                    # The margin keeps rounding, and so the units of `y`, from deciding a tie.
                    if variance < least * (1 - 1e-6):
                        least = variance
                        moved = True
                        break
                    rates[rate] = held
        step /= 2
    return least
