"""How often a batch draws a DriftWarning that it should not, and how often a broken one is told."""

import warnings
from collections import defaultdict

import numpy as np
import pandas as pd

import combinator as cb
from combinator.data.profile import FEWEST_CELLS
from tests.benchmarks.tasks import listed_in_folder

LISTS = "tasks", "signal", "untidy", "spread", "practice"
MOST_ROWS, MOST_LEVELS = 10_000, 60
FACTORS = 100, 0.01, 1000, 0.001, 10, 0.1


def warned(model, X):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict(X)
    return {own.category: str(own.message) for own in caught}


def fitted(X):
    with warnings.catch_warnings(action="ignore"):
        return cb.Regressor("constant").fit(X, np.random.default_rng(0).normal(size=len(X)))


def sound_batches(X, y):
    yield "fresh rows", X
    for start in range(0, min(len(X), 300), 30):
        yield "fresh rows", X[start : start + 30]
    for cells in [y, *(X[name] for name in X)]:
        is_number = cells.dtype.kind in "fi"
        if not is_number or cells.nunique() <= MOST_LEVELS:
            for level in cells.value_counts().index[:MOST_LEVELS]:
                yield "one level or class", X[cells == level]
        if is_number:
            order = np.argsort(cells.dropna().to_numpy(), kind="stable")
            rows = X[cells.notna()].iloc[order]
            for size, case in (
                (len(rows) // 10, "top or bottom tenth"),
                (30, "end of a sorted table"),
            ):
                yield case, rows[:size]
                yield case, rows[len(rows) - size :]


def later_batches(X, model):
    """The last rows as they were published, and by each date, for a fit on the earlier ones."""
    dates = [column.name for column in model.result_.schema.columns if column.kind == "date"]
    dates += [name for name in X if name.lower() == "year"]
    days = model.read_rows(X)[0]
    for order in [X.index, *(days.values[:, days.position(name)] for name in dates)]:
        rows, cut = X.iloc[np.argsort(order, kind="stable")], int(0.7 * len(X))
        yield fitted(rows[:cut]), rows[cut:]


def broken_batches(X, model):
    for column in model.result_.schema.columns:
        cells = X[column.name]
        if cells.dtype.kind in "fi" and cells.nunique() > 2:
            for factor in FACTORS:
                yield f"a column times {factor}", X.assign(**{column.name: cells * factor})
        elif column.levels and isinstance(cells.dropna().iloc[0], str):
            yield "levels renamed", X.assign(**{column.name: "new " + cells.astype("string")})


def main():
    tasks = {task.name: task for name in LISTS for task in listed_in_folder(name)}
    counts = defaultdict(lambda: np.zeros(3, int))

    def note(case, said):
        counts[case] += 1, cb.DriftWarning in said, bool(said)

    for task in tasks.values():
        X, new, _, y = (part[:MOST_ROWS] for part in task.split())
        model = fitted(X)
        with warnings.catch_warnings(action="ignore"):
            sound = [("later rows", *pair) for pair in later_batches(X, model)]
        sound += [(case, model, rows) for case, rows in sound_batches(new, y)]
        for case, own, rows in sound:
            if len(rows) >= FEWEST_CELLS:
                note(case, said := warned(own, rows))
                if cb.DriftWarning in said:
                    print(f"{task.name}, {case}, {len(rows)} rows: {said[cb.DriftWarning]}")
        for case, rows in broken_batches(new[:300], model):
            note(case, warned(model, rows))
    print(f"{len(tasks)} tables")
    print(pd.DataFrame(counts, ["batches", "DriftWarning", "any warning"]).T)


if __name__ == "__main__":
    main()
