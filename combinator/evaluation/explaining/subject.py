"""A fitted model and some rows, as every kind of explanation needs them."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Floats, Ints
from combinator.data.features import Features
from combinator.data.predictions import Readout
from combinator.data.source import Source
from combinator.errors import DataError, SpecError, brief, located, suggest
from combinator.estimators.base import Estimator
from combinator.estimators.frames import index_of
from combinator.estimators.positive import chosen_of
from combinator.estimators.result import Result


@attrs.frozen(eq=False)
class Subject:
    """
    x, exposure : the columns that were learnt from, and what multiplies each row's prediction.
    entry : which entry of a prediction is explained, such as a class; None for a single number.
    readout : what is explained in place of an entry, if the kind of target says so.
    headings, index : of the columns and rows of the user's table.
    places : for each column of `x`, its position in the user's table.
    """

    result: Result
    x: Features
    exposure: Floats | None
    entry: int | None
    headings: "pd.Index[Any]"
    index: Any
    places: Ints
    readout: Readout | None = None

    @classmethod
    def of(cls, model: Estimator, X: Any, of: Any = None) -> "Subject":
        if not isinstance(model, Estimator):
            raise SpecError(
                f"must be a fitted Regressor or Classifier, not {brief(model)}.", "model"
            )
        if stand_in := model.stand_in():
            model, of = stand_in.narrowed(of)
        source = Source(X)
        x, exposure = model.read_rows(X)
        if not len(x):
            raise DataError("X has no rows.")
        result = model.result_
        if result.schema.matches_by_name(source):
            names = source.names_or_numbered()
            by_name = {name: place for place, name in enumerate(names)}
            places = [by_name[name] for name in result.schema.names]
        else:
            layouts = result.roles, result.roles.needed()
            roles = next(r for r in layouts if len(x.columns) + len(r.taken) == source.n_columns)
            names = source.names or roles.all_names(result.schema.names)
            places = [place for place in range(len(names)) if place not in roles.taken]
        labels = X.columns if isinstance(X, pd.DataFrame) else pd.Index(names)
        with located("of"):
            readout = result.kind.readout(of)
        entry = None if readout else _entry(model, of)
        return cls(result, x, exposure, entry, labels, index_of(X), np.array(places), readout)

    @property
    def quantity(self) -> str:
        return (self.readout or self.result.kind.prediction).quantity

    @property
    def entry_name(self) -> Any:
        return None if self.entry is None else _names(self.result)[self.entry]

    def picked(self, predictions: Floats) -> Floats:
        """The number in question, which every row must have."""
        if np.isnan(predictions).any():
            raise DataError(
                "The model has no prediction for some mixtures of these rows, since every forecast "
                "is missing there. Give rows that have at least one forecast in common."
            )
        return self.read(predictions)

    def read(self, predictions: Floats) -> Floats:
        if self.readout:
            return self.readout.read(predictions)
        return predictions if self.entry is None else predictions[..., self.entry]


def generator_of(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise SpecError(
            f"must be a whole number of at least 0, not {brief(seed)}.", "random_state"
        ) from None


def _entry(model: Estimator, of: Any) -> int | None:
    names, part = _names(model.result_), model.result_.kind.prediction.part
    if not names:
        if of is not None:
            raise SpecError("it names a class, but this model predicts values.", "of")
        return None
    if of is None:
        chosen = chosen_of(model)
        return len(names) - 1 if chosen is None else chosen
    if pd.api.types.is_list_like(of):
        raise SpecError(f"must be one {part}, not {brief(of)}. Ask for each in turn.", "of")
    if of is pd.NA or of not in names:
        advice = suggest(str(of), [str(name) for name in names])
        raise SpecError(f"there is no {part} {brief(of)}. {advice}", "of")
    return names.index(of)


def _names(result: Result) -> list[Any]:
    return list(np.asarray(result.kind.names).tolist())
