"""How long a fit goes on after a real SIGINT, at the worst of several moments."""

import os
import signal
import subprocess
import sys
import time

from sklearn.datasets import make_friedman1

import combinator as cb

ROWS, COLUMNS = 200_000, 20
MOMENTS = (0.5, 1.5, 3.0, 6.0)


def delay(recipe, X, y, n_jobs, moment):
    """Another process sends the signal, since native code can keep our own threads waiting."""
    due = time.time() + moment
    script = (
        f"import os, time; time.sleep(max(0, {due} - time.time())); "
        f"os.kill({os.getpid()}, {signal.SIGINT:d})"
    )
    sender = subprocess.Popen([sys.executable, "-S", "-c", script])
    try:
        cb.Regressor(recipe, random_state=0, n_jobs=n_jobs).fit(X, y)
    except KeyboardInterrupt:
        return time.time() - due
    finally:
        sender.kill()
        sender.wait()
    sys.exit("The fit ended before the signal.")


def main():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    X, y = make_friedman1(ROWS, COLUMNS, noise=1.0, random_state=0)
    cb.Regressor().fit(X[:200], y[:200])  # loads the kernels
    recipes = {
        "bag": cb.Bag("tree", size=1000),
        "boost": cb.Boost(cb.learner("tree", max_leaves=31), rounds=10_000),
        "default preset": None,
    }
    for name, recipe in recipes.items():
        for n_jobs in (1, 2):
            worst = max(delay(recipe, X, y, n_jobs, moment) for moment in MOMENTS)
            print(f"{name:14} n_jobs={n_jobs}  stops within {worst:.2f} s", flush=True)


if __name__ == "__main__":
    main()
