"""`linear_bma` against NumPy refits on the growth data.

Targets: 2^20 models enumerated 100 times faster than one least-squares call a model, and 20 times
the steps per second of a sampler that refits at each step, within 0.05 of the reference's
inclusion probabilities. Our times are for a whole fit. Run as `python -m tests.benchmarks.bma`.
"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

import combinator as cb
from tests.reference import Case

ENUMERATED, DRAWS, PEER_CALLS, REPEATS = 20, 2_000_000, 10_000, 3


def log_bayes_factor(X, y, model, g):
    """By least squares on centred columns."""
    columns = X[:, model]
    residual = y - columns @ np.linalg.lstsq(columns, y)[0]
    n, k = columns.shape
    return ((n - 1 - k) * np.log1p(g) - (n - 1) * np.log1p(g * residual @ residual / (y @ y))) / 2


def refit_each(X, y, g):
    models = np.random.default_rng(0).random((PEER_CALLS, X.shape[1])) < 0.5
    return [log_bayes_factor(X, y, model, g) for model in models]


def refitting_sampler(X, y, g):
    rng, model = np.random.default_rng(0), np.zeros(X.shape[1], bool)
    score, visits = 0.0, np.zeros(len(model))
    flips, thresholds = rng.integers(len(model), size=PEER_CALLS), np.log(rng.random(PEER_CALLS))
    for flip, threshold in zip(flips, thresholds, strict=True):
        model[flip] ^= True
        proposed = log_bayes_factor(X, y, model, g)
        if threshold < proposed - score:
            score = proposed
        else:
            model[flip] ^= True
        visits += model
    return visits / PEER_CALLS


def fit(X, y, g):
    return cb.Regressor(cb.learner("linear_bma", g=g, draws=DRAWS), random_state=0).fit(X, y).model_


def timed(method, *arguments):
    """The least CPU time of a few runs, which leaves out compiling, and the result."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        result = method(*arguments)
        times.append(time.process_time() - start)
    return min(times), result


def main():
    case = Case("bma_mcmc_fls")
    centred = case.table[[*case.features, case.target]].pipe(lambda table: table - table.mean())
    X, y, g = centred[case.features].to_numpy(), centred[case.target].to_numpy(), case.settings["g"]
    few = X[:, :ENUMERATED]
    with threadpool_limits(1):
        ours, model = timed(fit, few, y, g)
        peer = timed(refit_each, few, y, g)[0] / PEER_CALLS * 2**ENUMERATED
        refitted = [log_bayes_factor(few, y, top, g) for top in model.top]
        gap = np.abs(model.top_log_bayes_factors - refitted).max()
        print(f"enumerate: {ours:.2f} s against {peer:.1f} s, {peer / ours:.0f} times (target 100)")
        print(f"  log Bayes factors of the top models differ by {gap:.0e}")

        ours, model = timed(fit, X, y, g)
        peer = timed(refitting_sampler, X, y, g)[0] / PEER_CALLS * DRAWS
        gap = np.abs(model.inclusion - case.expected["inclusion_probability"]).max()
        print(f"sample: {ours:.2f} s against {peer:.1f} s, {peer / ours:.0f} times (target 20)")
        print(f"  inclusion probabilities differ from the reference by {gap:.3f} (target 0.05)")


if __name__ == "__main__":
    main()
