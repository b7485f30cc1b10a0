"""What a cache adds to a first fit, and what a change of combiner costs afterwards."""

import tempfile
import time
from pathlib import Path

from sklearn.datasets import make_friedman1

import combinator as cb


def seconds(stack, X, y, cache=None):
    began = time.perf_counter()
    cb.Regressor(stack, random_state=0, cache=cache).fit(X, y)
    return time.perf_counter() - began


def main():
    default = cb.preset("default").regression
    forest = cb.Bag(cb.learner("tree", max_features=0.4), size=300)
    libraries = cb.Stack(["linear", forest, "xgboost", "lightgbm"], cv=5)
    for name, stack in {"default preset": default, "libraries, cv=5": libraries}.items():
        seconds(stack, *make_friedman1(200, random_state=0))  # loads the kernels
        for rows in (2_000, 10_000):
            X, y = make_friedman1(rows, noise=1.0, random_state=0)
            with tempfile.TemporaryDirectory() as cache:
                plain, first = seconds(stack, X, y), seconds(stack, X, y, cache)
                warm = seconds(stack.replace(combiner="best"), X, y, cache)
                size = sum(entry.stat().st_size for entry in Path(cache).iterdir())
            print(
                f"{name:16} {rows:6,} rows  no cache {plain:5.2f} s  first fit {first:5.2f} s  "
                f"then best {warm:.3f} s ({warm / first:.1%})  {size / 1e6:.0f} MB"
            )


if __name__ == "__main__":
    main()
