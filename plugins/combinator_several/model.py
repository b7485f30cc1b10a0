"""The fitted model of several targets, and each target's view of it."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_several.correction import Correction, Input

WITH_OTHERS = "(with other targets)"


def shown(inputs: Mapping[str, Input], said: Mapping[str, cb.Floats]) -> cb.Floats:
    """The columns from which a correction learns."""
    return np.hstack([own.cells(said[name]) for name, own in inputs.items()])


def as_fitted(model: cb.Model, like: cb.Fitted, prediction: cb.Prediction) -> cb.Fitted:
    """A model that takes the table as it is, since its own members encode it."""
    kind = like.abstains, prediction
    return cb.Fitted(model, like.learner, True, True, *kind, task=like.task, lineage=like.lineage)


@attrs.frozen(eq=False)
class Informed(cb.Model, cb.HasRecord, cb.HasIntervals, cb.HasParts, cb.Exports):
    """One target's model, corrected by the predictions for all.

    alone : the models that each learnt one target, of which this one's is under `name`.
    """

    restored_by_recipe = False

    name: str
    alone: Mapping[str, cb.Fitted]
    inputs: Mapping[str, Input]
    correction: Correction
    held_out: cb.Record

    def predict(self, x: cb.Features) -> cb.Floats:
        return self._corrected(lambda model: model.predict(x))

    def export(self, x: cb.Traced) -> cb.Floats:
        return self._corrected(x.predict)

    def _corrected(self, ask: Callable[[cb.Fitted], cb.Floats]) -> cb.Floats:
        said = {name: ask(model) for name, model in self.alone.items()}
        return self.correction.applied(said[self.name], shown(self.inputs, said))

    def interval(self, x: cb.Features, level: float) -> cb.Floats:
        return self.held_out.bounds(x, self.predict(x), lambda: np.zeros(len(x)))(level)

    def predict_members(self, x: cb.Features) -> Mapping[str, cb.Floats]:
        members: Mapping[str, cb.Floats] = self.alone[self.name].predict_members(x)
        return members

    def parts(self) -> Mapping[tuple[str, ...], Any]:
        own = cb.ability(self.alone[self.name], cb.HasParts)
        return own.parts() if own else {}

    @property
    def weights(self) -> Any:
        """Those of its own members, before the correction."""
        return getattr(self.alone[self.name], "weights", None)

    @property
    def fit_seconds(self) -> Any:
        """Those of its own members."""
        return getattr(self.alone[self.name], "fit_seconds", {})

    def summary(self) -> pd.DataFrame:
        table: pd.DataFrame = self.alone[self.name].summary().copy()
        table.loc[WITH_OTHERS, "loss"] = self.held_out.loss_of(self.held_out.ensemble)
        return table


@attrs.frozen(eq=False)
class Together(cb.Model, cb.HasParts, cb.Exports):
    """
    results : each target's own fit, before any correction.
    corrections, records : of the targets that gain from the others.
    """

    restored_by_recipe = False

    results: Mapping[str, Any]
    inputs: Mapping[str, Input]
    corrections: Mapping[str, Correction]
    records: Mapping[str, cb.Record]

    def predict(self, x: cb.Features) -> cb.Floats:
        said = {name: result.fitted.predict(x) for name, result in self.results.items()}
        if self.corrections:
            cells = shown(self.inputs, said)
            said |= {n: own.applied(said[n], cells) for n, own in self.corrections.items()}
        return np.column_stack(list(said.values()))

    def export(self, x: cb.Traced) -> cb.Floats:
        raise cb.SpecError(
            "a model of several targets cannot be exported as one file. Export each of its "
            "estimators_, which has one target."
        )

    def of(self, name: str) -> cb.Fitted:
        """The model of one target."""
        own: cb.Fitted = self.results[name].fitted
        if name not in self.corrections:
            return own
        alone = {each: self.results[each].fitted for each in (name, *self.inputs)}
        model = Informed(name, alone, self.inputs, self.corrections[name], self.records[name])
        return as_fitted(model, own, own.prediction)

    def parts(self) -> Mapping[tuple[str, ...], cb.Fitted]:
        return {(name,): result.fitted for name, result in self.results.items()}

    def summary(self) -> pd.DataFrame:
        """Each target's summary in turn; empty for a learner that has none."""
        offers = {name: cb.ability(self.of(name), cb.HasSummary) for name in self.results}
        tables = {name: own.summary() for name, own in offers.items() if own}
        if not tables:
            return pd.DataFrame(index=pd.Index(list(self.results), name="target"))
        return pd.concat(tables, names=["target"])
