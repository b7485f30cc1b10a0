"""Outer folds of several targets, which share each split and each fit."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from combinator.contracts.abilities import Split
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.data.training import Training
from combinator.engine.members.fitted import Fitted
from combinator.engine.resampling.cv import Folds, splits_with_gap
from combinator.errors import DataError
from combinator.estimators.stand_in import StandIn


@attrs.frozen(eq=False)
class SharedFits:
    """The first target that needs a split or a fit makes it, and the others find it here."""

    stand_in: StandIn
    training: Training
    _splits: dict[Folds, Sequence[Split]] = attrs.field(factory=dict)
    _models: dict[tuple[Folds, int], Mapping[str, Fitted]] = attrs.field(factory=dict)

    def trials(
        self, name: str, own: Data, folds: Folds, gap: int, context: Context
    ) -> list[tuple[Split, Any]]:
        """The splits that hold out some of this target's rows, each with what fits its model."""
        data, found = self.training.data, []
        if folds not in self._splits:
            self._splits[folds] = splits_with_gap(folds, data, gap, context)
        for number, split in enumerate(self._splits[folds]):
            train, test = (np.flatnonzero(np.isin(own.origin, data.origin[r])) for r in split)
            if len(train) and len(test):
                fit = functools.partial(self._fit, name, folds, number, gap)
                found.append((Split(train, test), fit))
        if not found:
            raise DataError(f'no fold both learns and holds out rows that have "{name}".', "cv")
        return found

    def _fit(
        self, name: str, folds: Folds, number: int, gap: int, learner: Learner, context: Context
    ) -> Fitted:
        if (folds, number) not in self._models:
            known = self.training.data.replace(gap=gap).take(self._splits[folds][number].train)
            fitted = self.stand_in.fit(learner, self.training._replace(data=known), context)
            self._models[folds, number] = self.stand_in.models(fitted)
        return self._models[folds, number][name]


def stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table under another, with the target first in the index. Each keeps its own heading."""
    table = pd.concat(tables, names=["target"])
    table.attrs["loss"] = _by_target({name: own.attrs["loss"] for name, own in tables.items()})
    subjects = {name: own.attrs.get("metrics", {}) for name, own in tables.items()}
    if metrics := dict.fromkeys(metric for own in subjects.values() for metric in own):
        table.attrs["metrics"] = {
            metric: _by_target({name: own.get(metric) for name, own in subjects.items()})
            for metric in metrics
        }
    table.columns.name = _by_target({name: own.columns.name for name, own in tables.items()})
    return table


def _by_target(words: Mapping[str, Any]) -> Any:
    if len(set(words.values())) == 1:
        return next(iter(words.values()))
    return "; ".join(f"{own} (of {name})" for name, own in words.items() if own)
