"""Ordered classes as a kind of target."""

import functools
from collections.abc import Collection
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_ordinal.cumulative import OrderedProbabilities
from combinator_ordinal.order import read_ranks
from combinator_ordinal.presets import preset_table

_prediction = functools.cache(OrderedProbabilities)


@attrs.frozen(eq=False)
class OrderedClasses(cb.Classes):
    """Classes whose codes are their ranks. Any `labels` that it has before `read` are the order."""

    task = "ordinal"
    estimator = "combinator_ordinal.estimator:Ordinal"
    report = "combinator_ordinal.report:OrdinalReport"
    loss = "ranked_probability"
    combiner = "cumulative_pool"
    metrics = ("rank_error",)  # type: ignore[assignment]
    judged_as = ("classification",)

    def read(self, y: Any) -> tuple[Self, cb.Array]:
        labels, ranks = read_ranks(y, tuple(self.labels) or None)
        return attrs.evolve(self, count=len(labels), labels=labels), ranks

    @property
    def prediction(self) -> OrderedProbabilities:
        return _prediction(self.count)

    def reduction(self, tasks: Collection[str]) -> str | None:
        if "classification" in tasks:
            return "unordered"
        return "on_rank" if "regression" in tasks else None

    def preset(self, name: str) -> Any:
        return preset_table(name)

    def example(self, values: cb.Floats) -> Any:
        grades = np.digitize(values, np.quantile(values, [0.3, 0.7]))
        return pd.Series(pd.Categorical.from_codes(grades, pd.Index(["low", "mid", "high"]), True))
