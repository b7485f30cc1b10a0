"""Training CatBoost on floats, and on codes for the levels that it scores itself."""

import functools
import inspect
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import combinator.plugin as cb
from combinator import learner
from combinator_catboost import parameters as known
from combinator_catboost.trees import copy_trees

ROUNDS = 1000


@attrs.frozen(eq=False)
class CatBoostModel(cb.BoostingModel):
    """is_log : whether the sum of its trees is the logarithm of the prediction."""

    is_log: bool = attrs.field(default=False, kw_only=True)

    @functools.cached_property
    def native(self) -> Any:
        """The `catboost.CatBoost`."""
        return _loaded(self.stored.tobytes())

    def predict_native(self, x: cb.Features) -> cb.Array:
        form = "Probability" if self.n_classes else "Exponent" if self.is_log else "RawFormulaVal"
        output = np.asarray(self.native.predict(_pool(x), prediction_type=form, thread_count=1))
        return output[:, 1] if len(self.classes) == 2 else output


class CatBoost(cb.BoostingLearner):
    """CatBoost's boosted trees, which need the extra `catboost`.

    It is given every level of a category, however rare, and scores them in its own way.

    Parameters
    ----------
    patience : int, optional
        Stop after this many rounds without a gain on a fifth of the training rows, which are
        chosen by group and time.
    **parameters
        Those of `CatBoostRegressor` and `CatBoostClassifier`, with the same defaults.

    Examples
    --------
    >>> import combinator as cb
    >>> member = cb.learner("catboost", depth=4, iterations=2000, patience=50)
    """

    kind = library = "catboost"
    requirement = "combinator-ml[catboost]"
    aliases = known.ALIASES
    objectives = known.OBJECTIVES
    refused = known.REFUSED

    @classmethod
    @functools.cache
    def signature(cls) -> Mapping[str, cb.Parameter]:
        cls.import_library()
        import catboost

        wrappers = catboost.CatBoostRegressor, catboost.CatBoostClassifier
        names = {name for wrapper in wrappers for name in inspect.signature(wrapper).parameters}
        others = dict.fromkeys(sorted(names - cls.aliases.keys()), cb.Parameter(Any, None))
        return others | cls.signature_of(known.ANNOTATIONS, {})

    def __init__(self, /, **parameters: Any) -> None:
        super().__init__(**parameters)
        if (name := self._objective_name) not in self.objectives:
            advice = cb.suggest(name, filter(None, self.objectives))
            raise cb.SpecError(f'"{name}" is not served. {advice}', "objective")

    @property
    def _objective_name(self) -> str | None:
        return str(self.objective).partition(":")[0] if self.objective else None

    @property
    def traits(self) -> cb.Traits:
        traits = cb.Traits(weights=True, missing=True, all_levels=True)
        task = self.objectives[self._objective_name].task
        return attrs.evolve(traits, tasks=(task,)) if self.objective else traits

    def check(self, data: cb.Data) -> None:
        super().check(data)
        self.row_weights(data)

    def freedom(self) -> cb.Objective:
        # These are in the target's units, or draw it towards its zero.
        in_units = {"eval_metric", "langevin", "model_shrink_rate", "posterior_sampling"}
        in_units |= {"boost_from_average", *known.BY_COLUMN[1:]}
        is_bound = in_units & self.given().keys()
        return cb.Objective() if is_bound else self.objectives[self._objective_name]

    def row_weights(self, data: cb.Data) -> cb.Floats | None:
        weight, given = super().row_weights(data), self.class_weights
        if given is None:
            return weight
        if not data.n_classes:
            raise cb.SpecError("the target has no classes to weight.", "class_weights")
        by_class = np.ones(data.n_classes)
        if isinstance(given, Mapping):
            for label, factor in given.items():
                by_class[self.class_code(label, data, "class_weights")] = factor
        elif len(given) == data.n_classes:
            by_class[:] = given
        else:
            problem = f"has {len(given)} entries, but the target has {data.n_classes} classes."
            raise cb.SpecError(problem, "class_weights")
        return np.asarray(by_class[data.y] * (1.0 if weight is None else weight))

    def by_column(self, x: cb.Features) -> dict[str, Any]:
        placed = super().by_column(x)
        if self.ignored_features:
            placed["ignored_features"] = [x.position(name) for name in self.ignored_features]
        for name in known.BY_COLUMN:
            if isinstance(given := getattr(self, name), Mapping):
                placed[name] = {x.position(column): value for column, value in given.items()}
        return placed

    def cells_as_seen(self, cells: cb.Floats) -> cb.Array:
        with np.errstate(over="ignore"):
            return cells.astype(np.float32)

    def fit(self, data: cb.Data, context: cb.Context) -> cb.Model:
        import catboost

        try:
            state = self.fit_state(data, context)
        except catboost.CatBoostError as error:
            # Only CatBoost knows which columns vary once it has rounded and binned them.
            if "All features are either constant or ignored" not in str(error):
                raise
            constant: cb.Model = context.fit(learner("constant"), data)
            return constant
        is_log = self._objective_name in known.LOG_LINKED
        return CatBoostModel(**state, is_log=is_log).checked(data.x)

    def restore(self, state: cb.State) -> CatBoostModel:
        if "native" in state:  # an estimator that was saved whole, before it had an adapter
            stored = np.frombuffer(_written(state["native"], "cbm"), np.uint8)
            classes = state.get("classes", np.arange(0)), state.get("n_classes", 0)
            is_log = self._objective_name in known.LOG_LINKED
            return CatBoostModel(stored, 0.0, 1.0, *classes, is_log=is_log)
        # The plugin that was once an example left the target in its own units.
        return CatBoostModel(**{"centre": 0.0, "scale": 1.0, **state})

    def train(
        self,
        parameters: dict[str, Any],
        data: cb.Data,
        watched: cb.Data | None,
        context: cb.Context,
    ) -> bytes:
        import catboost

        native = self._native_parameters(parameters, data, context)
        booster, progress = catboost.CatBoost(native), _Progress(context, native["iterations"])
        booster.fit(
            _pool(data.x, label=data.y, weight=data.weight),
            eval_set=_pool(watched.x, label=watched.y, weight=watched.weight) if watched else None,
            early_stopping_rounds=self.patience if watched else None,
            callbacks=None if native.get("task_type") == "GPU" else [progress],
        )
        if progress.interruption:
            raise progress.interruption
        for key in ("model_guid", "train_finish_time", "training"):  # so that equal fits are equal
            del booster.get_metadata()[key]
        return _written(booster, "cbm")

    def copy_trees(self, stored: bytes) -> cb.Forest | None:
        booster = _loaded(stored)
        if booster.get_cat_feature_indices():
            return None
        return copy_trees(json.loads(_written(booster, "json")))

    def _native_parameters(
        self, parameters: dict[str, Any], data: cb.Data, context: cb.Context
    ) -> dict[str, Any]:
        native = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in parameters.items()
            if name != "class_weights" and name not in known.WITHOUT_EFFECT
        }
        objective = native.pop("objective", "Logloss" if data.n_classes else "RMSE")
        if data.n_classes > 2 and objective in ("CrossEntropy", "Logloss"):
            objective = "MultiClass"
        fixed = {
            "iterations": native.pop("n_estimators", ROUNDS),
            "random_seed": native.pop("random_state", context.seed),
            "loss_function": objective,
            "thread_count": context.threads,
            "logging_level": "Silent",
            "allow_writing_files": False,
            "allow_const_label": True,
        }
        return native | fixed


@attrs.define
class _Progress:
    """CatBoost would turn an interruption into an error of its own, so it is kept for later."""

    context: cb.Context
    rounds: int
    interruption: BaseException | None = None

    def after_iteration(self, info: Any) -> bool:
        try:
            self.context.report(info.iteration / self.rounds)
        except BaseException as interruption:
            self.interruption = interruption
        return self.interruption is None


def _loaded(stored: bytes) -> Any:
    import catboost

    return catboost.CatBoost().load_model(blob=stored)


def _written(booster: Any, form: str) -> bytes:
    """CatBoost gives a model out only as a file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        booster.save_model(str(path), format=form)
        return path.read_bytes()


def _pool(x: cb.Features, **target: Any) -> Any:
    """CatBoost wants levels as whole numbers, so a missing one becomes the level −1."""
    import catboost
    import pandas as pd

    categorical = [position for position, levels in enumerate(x.categories) if levels is not None]
    cells = pd.DataFrame(x.values, copy=True)
    for position in categorical:
        cells[position] = cells[position].fillna(-1).astype(int)
    return catboost.Pool(cells, cat_features=categorical, thread_count=1, **target)
