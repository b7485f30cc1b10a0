"""The search for the presets' members: fit each candidate once on each table, then pick greedily.

    python -m tests.benchmarks.member_search [--folder FOLDER] [--cache FOLDER] [--start NAME ...]

It uses fold 1 of TabArena's tables, as `arena.py` describes their folder, and the practice tasks if
`COMBINATOR_TASKS` is set. Each fit's held-out predictions, test predictions and CPU seconds stay in
the cache, under the candidate's recipe, so a later run fits only what is new. Empty the cache after
a change to a learner's code. Each step adds the candidate that lowers the stack's test error most
for the time that it adds. Both are geometric means over the tables.
"""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
from scipy import optimize, special
from scipy.stats import gmean

import combinator as cb
from tests.benchmarks import arena
from tests.benchmarks.member_candidates import candidates
from tests.benchmarks.tasks import Task

FOLD = 1
MOST_ROWS = 12_000
NEWTON_STEPS = 8


def read_tables(folder, most_rows):
    paths = arena.table_paths(folder)
    tables = {name: arena.read_table(path, FOLD) for name, path in paths.items()}
    if tasks := os.environ.get("COMBINATOR_TASKS"):
        for row in json.loads(Path(tasks, "practice.json").read_text(encoding="utf-8")):
            task = Task(**row | {"file": Path(tasks, row["file"])})
            X, X_test, y, y_test = task.split()
            if task.has_classes:
                y, y_test = (np.searchsorted(np.unique(y), each) for each in (y, y_test))
            else:
                y, y_test = y.to_numpy(float), y_test.to_numpy(float)
            tables[f"practice_{task.name}"] = arena.Table(X, X_test, y, y_test)
    return {name: table.head(most_rows) for name, table in tables.items()}


def cache_path(cache, table_name, table, name, learner):
    digest = hashlib.sha256(repr(learner).encode()).hexdigest()[:8]
    return cache / f"{table_name}-{len(table.y)}" / f"{name}-{digest}.npz"


def fit_alone(table, learner):
    """As the only member of a preset's stack. One seed gives every candidate the same folds."""
    stack = cb.Stack({"member": learner}, wrapper="encode", omit_wild=True)
    model, test, seconds = table.fit(stack)
    held_out = model.held_out_.to_numpy().reshape(len(table.y), *test.shape[1:])
    return {"held_out": held_out, "test": test, "seconds": seconds}


def fill_cache(tables, cache, only=None):
    warm = set()
    for table_name, table in tables.items():
        for name, candidate in candidates(table.task).items():
            path = cache_path(cache, table_name, table, name, candidate.learner)
            if path.exists() or not candidate.suits(table) or (only and name not in only):
                continue
            if (name, table.task) not in warm:  # loading the kernels is no part of a fit
                fit_alone(table.head(arena.WARM_UP_ROWS), candidate.learner)
                warm.add((name, table.task))
            fit = fit_alone(table, candidate.learner)
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, **fit)
            error, seconds = table.error(fit["test"]), fit["seconds"]
            print(f"{table_name[:24]:25}{name:20}{error:10.5g}{seconds:7.2f} s", flush=True)


def simplex(held_out, y, test):
    """The presets' combiner for values, without the cross-fitting that a stack adds."""
    residuals = (y - held_out).T / np.linalg.norm(y - y.mean())
    gram = residuals.T @ residuals + 1 + 1e-12 * np.eye(len(held_out))
    weights = non_negative_minimum(gram, np.ones(len(gram)))
    return weights @ test / weights.sum()


def log_pool(held_out, y, test):
    """The presets' combiner for classes, by a few Newton steps."""
    floor = min(0.003, 1 / len(y))
    logs, test = (np.log(np.maximum(each, floor)).mT for each in (held_out, test))
    logs = np.ascontiguousarray(logs - logs[:, y, np.arange(len(y))][:, None])
    weights = np.full(len(logs), 1 / len(logs))
    for _ in range(NEWTON_STEPS):
        chances = special.softmax(np.tensordot(weights, logs, 1), axis=0)
        means = np.einsum("mcr,cr->mr", logs, chances)
        spread = ((logs - means[:, None]) * np.sqrt(chances)).reshape(len(logs), -1)
        hessian = spread @ spread.T + 0.01 + 1e-6 * np.eye(len(logs))
        gradient = means.sum(axis=1) + 0.01 * (weights.sum() - 1)
        last, weights = weights, non_negative_minimum(hessian, hessian @ weights - gradient)
        if np.abs(weights - last).max() < 0.01:
            break
    return special.softmax(np.tensordot(weights, test, 1), axis=0).T


def non_negative_minimum(matrix, vector):
    """The w ≥ 0 with the least w·matrix·w / 2 - vector·w."""
    root = np.linalg.cholesky(matrix)
    return optimize.nnls(root.T, np.linalg.solve(root, vector))[0]


class Library:
    """The cached fits on one table."""

    def __init__(self, cache, table_name, table):
        self.table, self.fits = table, {}
        for name, candidate in candidates(table.task).items():
            path = cache_path(cache, table_name, table, name, candidate.learner)
            if candidate.suits(table) and path.exists():
                with np.load(path) as stored:
                    self.fits[name] = dict(stored)

    def measure(self, names):
        """The test error and the CPU seconds of a stack of those members that suit the table."""
        fits, y = [self.fits[name] for name in names if name in self.fits], self.table.y
        held_out, test = (np.stack([fit[key] for fit in fits]) for key in ("held_out", "test"))
        known = np.isfinite(held_out).reshape(len(fits), len(y), -1).all(axis=(0, 2))
        combine = simplex if self.table.task == "regression" else log_pool
        predictions = combine(held_out[:, known], y[known], test)
        return self.table.error(predictions), sum(fit["seconds"] for fit in fits)


def pick(libraries, start):
    """Prints each step, with the error and the time over those of the first stack."""

    def measure(names):
        return np.array([library.measure(names) for library in libraries])

    def change(new, old):
        errors, seconds = (new / old).T
        return gmean(errors.clip(*arena.RATIO_RANGE)), gmean(seconds)

    def gain_for_time(trial):
        error, seconds = np.log(change(trial, current))
        return -error / max(seconds, 1e-9)

    chosen = list(start)
    left = sorted({name for library in libraries for name in library.fits} - set(chosen))
    current, error, seconds = measure(chosen), 1.0, 1.0
    print(f"{', '.join(chosen)}: {gmean(current[:, 1]):.2f} s a table")
    while left:
        trials = {name: measure([*chosen, name]) for name in left}
        best = max(left, key=lambda name: gain_for_time(trials[name]))
        if gain_for_time(trials[best]) <= 0:
            break
        error, seconds = np.multiply((error, seconds), change(trials[best], current))
        print(f"+ {best:20} error {error:.4f}, time {seconds:5.2f}", flush=True)
        current = trials[best]
        chosen.append(best)
        left.remove(best)
    print(f"No gain from: {', '.join(left) or 'none'}")


def main():
    parser = arena.parser_with_folder(__doc__)
    parser.add_argument("--cache", type=Path, default="member_search_cache")
    parser.add_argument("--most-rows", type=int, default=MOST_ROWS, help="sample longer tables")
    parser.add_argument("--only", nargs="+", help="fit only these candidates, and do not pick")
    parser.add_argument("--start", nargs="+", default=["linear", "quick_boost"])
    options = parser.parse_args()
    tables = read_tables(options.folder, options.most_rows)
    tables = {name: tables[name] for name in options.tables or tables}
    fill_cache(tables, options.cache, options.only)
    if options.only:
        return
    libraries = [Library(options.cache, name, table) for name, table in tables.items()]
    for task in sorted({table.task for table in tables.values()}):
        print(f"\n{task}")
        pick([library for library in libraries if library.table.task == task], options.start)


if __name__ == "__main__":
    main()
