"""A fitted member of the second layer, as a model of the stack's own table."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from combinator.arrays import Floats
from combinator.contracts.exporting import Exports, Traced
from combinator.contracts.learner import Model
from combinator.data.column import Column
from combinator.data.features import Features, Table
from combinator.data.predictions import Prediction
from combinator.engine.members.fitted import Fitted
from combinator.errors import located


@attrs.frozen(eq=False)
class OnMembers(Model, Exports):
    """It asks the members that are `shown`, and then the `layer`. It is never saved."""

    layer: Fitted
    shown: Mapping[str, Fitted]

    def as_member(self) -> Fitted:
        layer, lineage = self.layer, next(iter(self.shown.values())).lineage
        kind = layer.abstains, layer.prediction
        return Fitted(self, layer.learner, True, True, *kind, task=layer.task, lineage=lineage)

    def predict(self, x: Features) -> Floats:
        said = self._said(lambda member: member.predict(x))
        return self.layer.predict(widened(x, said, self.layer.prediction))

    def export(self, x: Traced) -> Floats:
        cells, columns = _added(x, self._said(x.predict), self.layer.prediction)
        return x.holding(np.hstack([x.values, cells]), columns).predict(self.layer)

    def _said(self, ask: Callable[[Fitted], Floats]) -> dict[str, Floats]:
        said = {}
        for name, member in self.shown.items():
            with located(name):
                said[name] = ask(member)
        return said


class AskedOnce(Exports):
    """Stands in for a member on one set of rows, for which both layers need its prediction."""

    def __init__(self, member: Fitted) -> None:
        self._member = member
        self._said: Floats | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._member, name)

    def predict(self, x: Features) -> Floats:
        if self._said is None:
            self._said = self._member.predict(x)
        return self._said

    def export(self, x: Traced) -> Floats:
        if self._said is None:
            self._said = x.predict(self._member)
        return self._said

    def export_votes(self, x: Traced) -> Floats:
        return self._member.export_votes(x)


def widened(x: Features, said: Mapping[str, Floats], kind: Prediction) -> Features:
    """The columns of `x`, then the members' predictions. A sparse table stays sparse."""
    added, columns = _added(x, said, kind)
    if x.is_sparse:
        cells = sparse.hstack([x.sparse, sparse.csr_array(added)], format="csr")
    else:
        cells = np.hstack([x.values, added])
    return Features(Table(columns, cells, originals=x.given(), origin=x.origin))


def _added(
    x: Features | Traced, said: Mapping[str, Floats], kind: Prediction
) -> tuple[Floats, tuple[Column, ...]]:
    """The members' cells, and all the columns of the wider table."""
    parts, names = [], []
    for name, predictions in said.items():
        parts.append(own := kind.informative(predictions))
        entries = [f":{code}" for code in range(own.shape[1])] if own.ndim > 1 else [""]
        names += [f"{name}{entry} (member)" for entry in entries]
    return np.column_stack(parts), (*x.columns, *map(Column, names))
