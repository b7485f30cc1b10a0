"""Fitted estimators as models, each with just the abilities that its estimator has."""

from typing import Any

import attrs
import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

import combinator.plugin as cb
from combinator.plugin import Decides
from combinator_sklearn.copies import BY_FIELD, with_absent_votes

MOST_LEVELS = 255  # scikit-learn takes no more; a column with more is left as ordered codes


def table_of(x: cb.Features, as_frame: bool, typed: bool, sparse: bool) -> Any:
    if typed:
        frame = pd.DataFrame(x.values, columns=list(x.names), copy=True)
        for name, levels in zip(x.names, x.categories, strict=True):
            if levels and len(levels) <= MOST_LEVELS:
                codes = frame[name].fillna(-1).astype(int)
                frame[name] = pd.Categorical.from_codes(codes, pd.RangeIndex(len(levels)))
        return frame
    # Estimators that take missing cells do so only in a dense table.
    if sparse and not np.isnan((cells := x.sparse).data).any():
        return csr_matrix(cells)
    # A copy, since an estimator may write to its input, or keep it.
    return x.frame() if as_frame else x.values.copy()


@attrs.frozen(eq=False)
class EstimatorModel(cb.Model):
    """native : the fitted estimator.

    as_frame : it takes the user's own frame.
    typed : it takes a frame of numbers and categoricals.
    sparse : it was fitted on a sparse matrix.
    """

    native: Any
    as_frame: bool
    typed: bool = attrs.field(default=False, kw_only=True)
    sparse: bool = attrs.field(default=False, kw_only=True)

    def ask(self, method: str, x: cb.Features) -> cb.Array:
        table = table_of(x, self.as_frame, self.typed, self.sparse)
        return np.asarray(getattr(self.native, method)(table))

    def predict(self, x: cb.Features) -> cb.Floats:
        return self.ask("predict", x).astype(np.float64).reshape(len(x))


@attrs.frozen(eq=False)
class TreeModel(EstimatorModel):
    """values : (nodes,) what each leaf predicts, which a booster may have changed."""

    values: cb.Floats

    def leaves(self, x: cb.Features) -> cb.Ints:
        return self.ask("apply", x)

    def leaf_values(self) -> cb.Floats:
        return self.values

    def with_leaf_values(self, values: cb.Floats) -> "TreeModel":
        return attrs.evolve(self, values=values)

    def predict(self, x: cb.Features) -> cb.Floats:
        return self.values[self.leaves(x)]


@attrs.frozen(eq=False)
class ClassifierModel(EstimatorModel, Decides):
    """classes : the codes of the classes that it saw.

    labels : what `native` calls those classes; None if it knows them by their places.
    decides : whether its own `predict` names the class.
    """

    classes: cb.Ints
    n_classes: int
    labels: list[Any] | None = None
    decides: bool = False

    def decide(self, x: cb.Features) -> cb.Ints | None:
        return self._codes(self.ask("predict", x)) if self.decides else None

    def predict(self, x: cb.Features) -> cb.Floats:
        probabilities = np.zeros((len(x), self.n_classes))
        if hasattr(self.native, "predict_proba"):
            probabilities[:, self._columns] = self.ask("predict_proba", x)
        else:
            probabilities[np.arange(len(x)), self._codes(self.ask("predict", x))] = 1.0
        return probabilities

    @property
    def _columns(self) -> cb.Ints:
        known = getattr(self.native, "classes_", None)
        return self.classes if known is None else self._codes(np.asarray(known))

    def _codes(self, named: cb.Array) -> cb.Ints:
        if self.labels is None:
            return np.take(self.classes, np.asarray(named, dtype=np.intp).ravel())
        places: cb.Ints = pd.Index(self.labels).get_indexer(pd.Index(named.ravel()))
        return self.classes[places]


@attrs.frozen(eq=False)
class VotingModel(ClassifierModel):
    def votes(self, x: cb.Features) -> cb.Floats:
        if not hasattr(self.native, "decision_function"):
            return self.predict(x)
        seen = self.ask("decision_function", x).astype(np.float64).reshape(len(x), -1)
        if seen.shape[1] == 1:
            seen = np.hstack([-seen, seen])
        return with_absent_votes(seen, self._columns, self.n_classes)


def restored(state: cb.State) -> cb.Model:
    for field in BY_FIELD.keys() & state.keys():
        return BY_FIELD[field](**state)
    return estimator_model(**state)


def estimator_model(native: Any, **fields: Any) -> EstimatorModel:
    """A model that asks the estimator, for one that has no exact copy."""
    from sklearn.tree import DecisionTreeRegressor  # importing it takes a while

    if "classes" in fields:
        votes = hasattr(native, "decision_function") or not hasattr(native, "predict_proba")
        return (VotingModel if votes else ClassifierModel)(native, **fields)
    if isinstance(native, DecisionTreeRegressor) and type(native).__module__.startswith("sklearn."):
        return TreeModel(native, **({"values": native.tree_.value[:, 0, 0].copy()} | fields))
    return EstimatorModel(native, **fields)
