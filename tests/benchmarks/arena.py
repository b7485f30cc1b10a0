"""A preset on TabArena's tables, placed among the results that TabArena published for them.

    python -m tests.benchmarks.arena [PRESET] [--folder FOLDER] [--results FILE] [--tables NAME ...]

The folder, by default `COMBINATOR_ARENA`, holds `tables/*.parquet`, each with the columns `y` and
`fold_`; `published.csv`, with each method's `error` on fold 0 of each `dataset`; and
`released.csv`, with the CPU seconds `train_s` to compare with. A table that the results file
already has for the preset is not fitted again, so a run can resume, and several processes can share
one file.
"""

import argparse
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn import metrics

import combinator as cb

RIVAL = "AutoGluon 1.4 (best, 4h)"
ANCHOR, ANCHOR_ELO = "RF (default)", 1000
# Ratios are held to this range, so that no one table decides their mean.
RATIO_RANGE = 0.8, 1.25
FIELDS = ["preset", "fold", "dataset", "error", "train_s"]
WARM_UP_ROWS = 300


class Table(NamedTuple):
    """One split. A target of floats holds values, and one of whole numbers holds classes."""

    X: pd.DataFrame
    X_test: pd.DataFrame
    y: np.ndarray
    y_test: np.ndarray

    @property
    def task(self):
        return "regression" if self.y.dtype.kind == "f" else "classification"

    def head(self, rows):
        """With a seeded sample of at most this many training rows."""
        kept = np.sort(np.random.default_rng(0).permutation(len(self.y))[:rows])
        return self._replace(X=self.X.iloc[kept], y=self.y[kept])

    def fit(self, learner):
        """The fitted estimator, its predictions for the test rows, and the fit's CPU seconds."""
        is_number = self.task == "regression"
        model = (cb.Regressor if is_number else cb.Classifier)(learner, random_state=0)
        start = time.process_time()
        model.fit(self.X, self.y)
        seconds = time.process_time() - start
        return model, (model.predict if is_number else model.predict_proba)(self.X_test), seconds

    def error(self, predictions):
        """TabArena's: the RMSE of values, 1 - AUC of two classes, or the log loss of more."""
        if predictions.ndim == 1:
            return metrics.root_mean_squared_error(self.y_test, predictions)
        if predictions.shape[1] == 2:
            return 1 - metrics.roc_auc_score(self.y_test, predictions[:, 1])
        return metrics.log_loss(self.y_test, predictions, labels=range(predictions.shape[1]))


def read_table(path, fold):
    frame = pd.read_parquet(path)
    X, is_test = frame.drop(columns=["y", "fold_"]), (frame["fold_"] == fold).to_numpy()
    y = (frame["y"] if frame["y"].dtype.kind == "f" else frame["y"].cat.codes).to_numpy()
    return Table(X[~is_test], X[is_test], y[~is_test], y[is_test])


def parser_with_folder(description):
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--folder", type=Path, default=os.environ.get("COMBINATOR_ARENA"))
    parser.add_argument("--tables", nargs="+", help="the tables to fit; by default, all")
    return parser


def table_paths(folder):
    if folder is None:
        print("Skipped: give --folder, or set COMBINATOR_ARENA, to a folder of TabArena's tables.")
        sys.exit()
    return {path.stem: path for path in sorted(folder.glob("tables/*.parquet"))}


def elo(errors):
    """Bradley-Terry ratings of the columns, from a game between each two of them on each row."""
    mine, theirs = errors.to_numpy()[:, :, None], errors.to_numpy()[:, None, :]
    points = ((mine < theirs) + (mine == theirs) / 2).sum(axis=0)
    games = len(errors) * (1 - np.eye(len(points)))
    won, strengths = points.sum(axis=1) - points.diagonal(), np.ones(len(points))
    for _ in range(2000):
        sums = np.maximum(strengths[:, None] + strengths, 1e-300)
        strengths = won / (games / sums).sum(axis=1)
    ratings = pd.Series(400 * np.log10(np.maximum(strengths, 1e-300)), errors.columns)
    return ratings - ratings[ANCHOR] + ANCHOR_ELO


def read_results(path, preset, fold):
    rows = pd.read_csv(path, names=FIELDS) if path.exists() else pd.DataFrame(columns=FIELDS)
    rows = rows[(rows["preset"] == preset) & (rows["fold"] == fold)]
    return rows.drop_duplicates("dataset", keep="last").set_index("dataset")


def report(ours, folder):
    published = pd.read_csv(folder / "published.csv")
    errors = published.pivot(index="dataset", columns="method", values="error").loc[ours.index]
    released = pd.read_csv(folder / "released.csv", index_col="dataset").loc[ours.index]
    ratios, times = ours["error"] / errors[RIVAL], ours["train_s"] / released["train_s"]
    ratings = elo(errors.assign(ours=ours["error"]))
    rank = (ratings > ratings["ours"]).sum() + 1
    shown = ours[["error", "train_s"]].assign(error_ratio=ratios, time_ratio=times)
    print(f"\n{shown.sort_index().round(4).to_string()}\n\nOn {len(ours)} tables:")
    print(f"error / AutoGluon's: {gmean(ratios.clip(*RATIO_RANGE)):.4f}")
    print(f"Elo: {ratings['ours']:.0f}, and AutoGluon's {ratings[RIVAL]:.0f}")
    print(f"rank: {rank} of {len(ratings)}")
    print(f"time / the released default's: {gmean(times):.2f}, {gmean(ours['train_s']):.1f} s")


def main():
    parser = parser_with_folder(__doc__)
    parser.add_argument("preset", nargs="?", default="default")
    parser.add_argument("--results", type=Path, default="arena_results.csv")
    parser.add_argument("--fold", type=int, default=0, help="only 0 has published results")
    parser.add_argument("--reverse", action="store_true", help="for a second process")
    options = parser.parse_args()
    paths, learner = table_paths(options.folder), cb.preset(options.preset)
    warm = set()
    for name in sorted(options.tables or paths, reverse=options.reverse):
        if name in read_results(options.results, options.preset, options.fold).index:
            continue
        table = read_table(paths[name], options.fold)
        if table.task not in warm:  # loading the kernels is no part of a fit
            table.head(WARM_UP_ROWS).fit(learner)
            warm.add(table.task)
        _, predictions, seconds = table.fit(learner)
        line = (
            f"{options.preset},{options.fold},{name},{table.error(predictions):.6g},{seconds:.2f}"
        )
        print(line, flush=True)
        with options.results.open("a", encoding="utf-8") as file:
            file.write(line + "\n")
    if options.fold == 0:
        report(read_results(options.results, options.preset, 0), options.folder)


if __name__ == "__main__":
    main()
