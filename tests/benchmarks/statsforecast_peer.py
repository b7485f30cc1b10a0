"""Prints the CPU seconds of statsforecast's ETS and Theta on the panel that is given as JSON.

statsforecast holds pandas back, so this runs as a script in an environment of its own.
"""

import json
import sys
import time

import numpy as np
from statsforecast.models import AutoETS, AutoTheta


def seconds(histories, horizon, season):
    start = time.process_time()
    for y in histories:
        for model in AutoETS, AutoTheta:
            model(season_length=season).forecast(np.array(y, float), horizon, level=[90])
    return time.process_time() - start


if __name__ == "__main__":
    histories, horizon, season = json.load(sys.stdin)
    seconds(histories[:1], horizon, season)
    print(seconds(histories, horizon, season))
