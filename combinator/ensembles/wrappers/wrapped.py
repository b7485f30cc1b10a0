"""The model of a wrapper."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats, Ints
from combinator.contracts.abilities import HasParts, Names
from combinator.contracts.exporting import Exports, Traced
from combinator.contracts.forests.forest import Forest
from combinator.contracts.forwarding import Aspect
from combinator.data.features import Features
from combinator.data.lineage import Lineage, Selection
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.parts import parts_of
from combinator.engine.members.proxy import Proxy
from combinator.ensembles.record import Record, record_of
from combinator.ensembles.wrappers.change import Change, Changing, NewColumns, overrides
from combinator.errors import FitError


@attrs.frozen(eq=False)
class Wrapped(Proxy, HasParts, Exports):
    """Answers for the attributes of the model inside, such as `native` or `members`.

    lineage : of the table that the wrapper was given.
    step : from that table to the one that the model was fitted on; None if they are the same.
    change : the wrapper or what it learnt, if that changes the target or the output.
    is_learnt : whether the step or the change was learnt from the training rows.
    record : the model's held-out predictions in the target's own units, if those differ.
    """

    model: Fitted
    lineage: Lineage
    step: Selection | NewColumns | None = None
    change: Changing | None = None
    is_learnt: bool = False
    record: Record | None = None

    @property
    def inner(self) -> Any:
        return self.model.for_users

    @property
    def changes(self) -> frozenset[Aspect]:
        found: dict[Aspect, bool] = {
            "features": isinstance(self.step, NewColumns),
            "target": self.change is not None,
            "learnt": self.is_learnt,
        }
        return frozenset(aspect for aspect in found if found[aspect])

    @property
    def held_out(self) -> Record | None:
        return self.record or record_of(self.model)

    def offers(self, protocol: type) -> bool:
        return protocol is HasParts or super().offers(protocol)

    def parts(self) -> Mapping[Names, Fitted]:
        learnt = self.step.change if isinstance(self.step, NewColumns) else self.change
        own = parts_of(learnt) if isinstance(learnt, Change) else {}
        return {("learner",): self.model} | {("change", *path): own[path] for path in own}

    def view(self, x: Any) -> Features:
        given: Features = x if isinstance(x, Features) else self.lineage.read(x)
        return self.step.features(given) if self.step else given

    def shown_sources(self, x: Features) -> Ints | None:
        if self.change is not None and overrides(self.change, "output"):
            return None
        if isinstance(self.step, NewColumns):
            return self.step.column_sources(x)
        return np.array(self.step.positions if self.step else range(len(x.columns)), np.intp)

    def predict(self, x: Features) -> Floats:
        return self.for_rows(x).output(self.model.predict(self.view(x)))

    def export(self, x: Traced) -> Floats:
        return self.for_rows(x).output(self._traced_view(x).predict(self.model))

    def export_votes(self, x: Traced) -> Floats:
        return self._traced_view(x).votes(self.model)

    def for_rows(self, x: Any) -> "Wrapped":
        if self.change is None or not overrides(self.change, "for_rows"):
            return self
        x = x if isinstance(x, Features | Traced) else self.lineage.read(x)
        change = self.change.for_rows(x)
        return self if change is self.change else attrs.evolve(self, change=change)

    def _traced_view(self, x: Traced) -> Traced:
        if isinstance(self.step, NewColumns):
            made = self.step.change.export_features(x)
            return x.holding(made.values if isinstance(made, Traced) else made, self.step.columns)
        return x.select(self.step.positions) if self.step else x

    def output(self, predictions: Floats) -> Floats:
        if self.change is None or not overrides(self.change, "output"):
            return predictions
        changed = self.change.output(predictions.copy())  # it may work in place
        return self.model.prediction.repair(changed)

    def output_quantiles(self, quantiles: Floats) -> Floats:
        if self.change is None:
            return quantiles
        changed = self.change.output_quantiles(quantiles.copy())
        if np.any(np.diff(changed) * np.diff(quantiles) < 0):
            raise FitError("the wrapper's output must be increasing, but it swaps the bounds.")
        return changed

    def trees(self, forest: Forest) -> Forest:
        step = self.step
        return forest.on_columns(step.positions) if isinstance(step, Selection) else forest
