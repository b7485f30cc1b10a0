"""Estimators as learners: scikit-learn's own by name, and any other as a snapshot."""

import copy
import functools
import inspect
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.utils import all_estimators

import combinator.plugin as cb
from combinator_sklearn import PREFIX, estimator_setup, inspection
from combinator_sklearn.converters import checked, copy_of
from combinator_sklearn.models import estimator_model, restored, table_of


class EstimatorLearner(cb.LibraryLearner):
    library = "sklearn"
    requirement = "scikit-learn"

    def __init__(self, /, **parameters: Any) -> None:
        super().__init__(**parameters)
        inspection.check(self._template)

    @property
    @abstractmethod
    def _template(self) -> Any:
        """The estimator, which is only ever read or cloned."""

    @functools.cached_property
    def _reads_frames(self) -> bool:
        return inspection.reads_frames(self._template)

    @functools.cached_property
    def traits(self) -> cb.Traits:
        estimator = self._template
        tasks = inspection.tasks(estimator)
        return cb.Traits(
            tasks=tasks,
            weights=bool(inspection.weight_keywords(estimator)),
            missing=self._reads_frames or inspection.takes_missing(estimator),
            categories=self._reads_frames or inspection.takes_categories(estimator),
            text=self._reads_frames,
            probabilities="classification" not in tasks or inspection.has_probabilities(estimator),
            sparse=not self._reads_frames and inspection.takes_sparse(estimator),
        )

    def check(self, data: cb.Data) -> None:
        levelled = [column.name for column in data.x.columns if column.kind == "category"]
        if levelled and not self._reads_frames and inspection.can_be_told_levels(self._template):
            cb.warn(
                f"This {type(self._template).__name__} is fitted as any scikit-learn estimator is, "
                f'so it gets one-hot columns in place of levels, as of "{levelled[0]}". Name such '
                "columns in its cat_features, and fill their missing cells."
            )
        if data.n_classes:
            estimator_setup.translate_labels(
                _fresh(self._template), data, np.arange(data.n_classes)
            )

    def fit(self, data: cb.Data, context: cb.Context) -> cb.Model:
        estimator, y = _fresh(self._template), data.y.copy()
        as_frame = self._reads_frames and not _was_plain_array(data.x)
        typed = not (self._reads_frames or inspection.takes_codes(estimator)) and (
            inspection.takes_categories(estimator) or inspection.names_columns(estimator)
        )
        fields: dict[str, Any] = {}
        labels = None
        if data.n_classes:
            classes, y = np.unique(data.y, return_inverse=True)
            labels = estimator_setup.target_labels(estimator, data, classes)
            estimator_setup.translate_labels(estimator, data, classes, labels)
            y = y if labels is None else np.array(labels)[y]
            fields = {"classes": classes, "n_classes": data.n_classes}
        table = table_of(data.x, as_frame, typed, self.traits.sparse and data.x.is_sparse)
        if inspection.takes_codes(estimator):  # it cannot bin a column without a value
            table[:, np.isnan(table).all(axis=0)] = 0.0
        estimator_setup.fit(estimator, table, y, data, context)
        naming = {"labels": labels, "decides": True} if data.n_classes else {}
        form = {"as_frame": as_frame, "typed": typed, "sparse": issparse(table)}
        model = estimator_model(estimator, **form, **fields, **naming)
        if self._reads_frames or typed:
            return model
        return checked(copy_of(estimator, **fields), model, data.x)

    def restore(self, state: cb.State) -> cb.Model:
        return restored(state)


class StockLearner(EstimatorLearner):
    """One of scikit-learn's own regressors or classifiers. Each gets a subclass on demand."""

    estimator_class: ClassVar[Any]

    @classmethod
    @functools.cache
    def signature(cls) -> Mapping[str, cb.Parameter]:
        parameters = inspect.signature(cls.estimator_class).parameters
        return {name: cb.Parameter(Any, p.default) for name, p in parameters.items()}

    @functools.cached_property
    def _template(self) -> Any:
        return self.estimator_class(**self.given())

    def replace(self, **changes: Any) -> Self:
        if not any("__" in key for key in changes):
            return super().replace(**changes)
        return type(self)(**inspection.settings(_changed(self._template, changes)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.kind, self.given())


class Estimator(EstimatorLearner):
    """A pipeline, a search, or any other object that has no name in the registry."""

    @classmethod
    def signature(cls) -> Mapping[str, cb.Parameter]:
        return {"snapshot": cb.Parameter()}

    @property
    def _template(self) -> Any:
        return self.snapshot

    def parameters(self) -> dict[str, Any]:
        """The estimator's own, to any depth, which `replace` takes."""
        return _nested_parameters(self.snapshot)

    def original(self) -> Any:
        return self.snapshot

    def replace(self, **changes: Any) -> Self:
        return type(self)(snapshot=_changed(self.snapshot, changes))

    def __repr__(self) -> str:
        return repr(self.snapshot)


class AsGiven(EstimatorLearner):
    """An estimator that handles levels and gaps itself, and so is given the user's own frame.

    Parameters
    ----------
    estimator : object with `fit` and `predict`
        A copy of it is fitted.
    """

    kind = PREFIX + "AsGiven"
    _reads_frames = True

    @classmethod
    def signature(cls) -> Mapping[str, cb.Parameter]:
        return {"estimator": cb.Parameter()}

    @property
    def _template(self) -> Any:
        return self.estimator

    def replace(self, **changes: Any) -> Self:
        inner = {key: new for key, new in changes.items() if key.startswith("estimator__")}
        outer = super().replace(**{key: changes[key] for key in changes.keys() - inner})
        own = {key.removeprefix("estimator__"): new for key, new in inner.items()}
        return type(self)(estimator=_changed(outer.estimator, own))


@functools.cache
def stock_estimators() -> dict[str, Any]:
    return {PREFIX + name: found for name, found in all_estimators(["regressor", "classifier"])}


def stock_learner(kind: str) -> type[StockLearner]:
    estimator_class = stock_estimators()[kind]
    namespace = {"kind": kind, "estimator_class": estimator_class, "__module__": __name__}
    if kind not in _STOCK_LEARNERS:
        # setdefault keeps one class for a name, even if two threads make it at once.
        _STOCK_LEARNERS.setdefault(kind, type(estimator_class.__name__, (StockLearner,), namespace))
    return _STOCK_LEARNERS[kind]


_STOCK_LEARNERS: dict[str, type[StockLearner]] = {}


def adapt(obj: Any) -> cb.Learner | None:
    if isinstance(obj, type):
        raise cb.SpecError(f"got the class {obj.__name__}. Pass an instance: {obj.__name__}().")
    if isinstance(obj, cb.Combiner):
        return None
    inspection.check(obj)
    if not inspection.tasks(obj):
        raise cb.SpecError(
            f"this {type(obj).__name__} is neither a regressor nor a classifier. "
            "A transformer belongs in a pipeline that ends in one."
        )
    kind, snapshot = PREFIX + type(obj).__name__, _fresh(obj)
    if inspection.is_stock(obj) and stock_estimators().get(kind) is type(obj):
        return stock_learner(kind)(**_plain_settings(snapshot))
    return Estimator(snapshot=snapshot)


def _rebuild(kind: str, parameters: dict[str, Any]) -> StockLearner:
    return stock_learner(kind)(**parameters)


def _fresh(estimator: Any) -> Any:
    try:
        return clone(estimator, safe=False)
    except RuntimeError:  # its constructor copies a parameter, as CatBoost's does
        return type(estimator)(**copy.deepcopy(inspection.settings(estimator)))


def _plain_settings(estimator: Any) -> dict[str, Any]:
    """With lists for arrays wherever a list will do, so that they can be written as TOML."""
    constraints = getattr(estimator, "_parameter_constraints", {})
    return {
        name: value.tolist()
        if isinstance(value, np.ndarray) and "array-like" in constraints.get(name, ())
        else value
        for name, value in inspection.settings(estimator).items()
    }


def _nested_parameters(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params(deep=True)) if hasattr(estimator, "get_params") else {}


def _changed(estimator: Any, changes: dict[str, Any]) -> Any:
    changed = _fresh(estimator)
    # Outer keys go first, since a new step brings its own parameters.
    for key in sorted(changes, key=lambda key: key.count("__")):
        if key not in (known := _nested_parameters(changed)):
            raise cb.SpecError(f'unknown parameter "{key}". {cb.suggest(key, known)}', key)
        changed.set_params(**{key: _fresh(changes[key])})
    return changed


def _was_plain_array(x: cb.Features) -> bool:
    """Whether the user gave bare numbers, which their own code may then index as an array."""
    unnamed = all(name == f"x{position}" for position, name in enumerate(x.names))
    return unnamed and not x.has_frame and not any(x.categories)
