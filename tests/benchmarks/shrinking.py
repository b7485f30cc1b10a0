"""`cb.shrink` on the default preset: the time to predict, the saved file and the test loss."""

import io
import time
import timeit
import warnings

import pandas as pd
from scipy.stats import gmean

import combinator as cb
from tests.benchmarks.tasks import from_folder


def figures(task, model, X, y):
    def milliseconds(rows, number):
        runs = timeit.repeat(
            lambda: model.predict(rows), timer=time.process_time, number=number, repeat=3
        )
        return 1000 * min(runs) / number

    cb.save(model, file := io.BytesIO())
    loss = task.test_loss(model, X, y)
    times = {"one_row": milliseconds(X[:1], 20), "batch": milliseconds(X, 1)}
    return pd.Series({**times, "kilobytes": file.tell() / 1000, "loss": loss})


def compare(task, model):
    """The given model's figures over the small one's, but for the loss the other way round."""
    X, X_test, y, y_test = task.split()
    start = time.process_time()
    small = cb.shrink(model, X, y)
    seconds = time.process_time() - start
    given, kept = (figures(task, own, X_test, y_test) for own in (model, small))
    print(f"{task.name}: {seconds:.0f} s, kept {small.shrinking_.loc['kept', 'members']}")
    print(pd.DataFrame({"given": given, "kept": kept}).T.round(4).to_string(), flush=True)
    return (given / kept).mask(given.index == "loss", kept / given)


def main():
    warnings.simplefilter("ignore", cb.CombinatorWarning)
    ratios = {
        task.name: compare(task, task.estimator(None).fit(*task.split()[::2]))
        for task in from_folder("signal")[0]
    }
    table = pd.DataFrame(ratios).T
    table.loc["mean"] = gmean(table)
    print(table.round(3).to_string())
    print("The goals for the means are at least 4, and for the loss at most 1.03.")


if __name__ == "__main__":
    main()
