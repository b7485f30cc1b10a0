"""Training LightGBM through its native interface, on float64 arrays without names."""

import functools
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from scipy import sparse

import combinator.plugin as cb
from combinator_lightgbm import parameters as known
from combinator_lightgbm.trees import NEARLY_ZERO, copy_trees


@attrs.frozen(eq=False)
class LightGBMModel(cb.BoostingModel):
    @functools.cached_property
    def native(self) -> Any:
        """The `lightgbm.Booster`."""
        import lightgbm

        return lightgbm.Booster(model_str=self.stored.tobytes().decode())

    def predict_native(self, x: cb.Features) -> cb.Array:
        return np.asarray(self.native.predict(_cells(x), num_threads=1))


class LightGBM(cb.BoostingLearner):
    """LightGBM's boosted trees, which need the extra `lightgbm`.

    Unless it is set, `min_child_samples` is 20, or a quarter of the rows if that is less.

    Parameters
    ----------
    patience : int, optional
        Stop after this many rounds without a gain on a fifth of the training rows, which are
        chosen by group and time.
    **parameters
        Those of `LGBMRegressor` and `LGBMClassifier`, with the same defaults, or their native
        names.

    Examples
    --------
    >>> import combinator as cb
    >>> member = cb.learner("lightgbm", num_leaves=15, n_estimators=1000, patience=20)
    """

    kind = library = "lightgbm"
    requirement = "combinator-ml[lightgbm]"
    aliases = known.ALIASES
    objectives = known.OBJECTIVES
    refused = known.REFUSED

    @classmethod
    @functools.cache
    def signature(cls) -> Mapping[str, cb.Parameter]:
        return cls.signature_of(known.ANNOTATIONS, known.DEFAULTS)

    def __init__(self, /, **parameters: Any) -> None:
        is_respelt = "min_child_samples" in map(self.aliases.get, parameters)
        if is_respelt and parameters.get("min_child_samples") == known.LEAF_ROWS:
            del parameters["min_child_samples"]  # like any default, it yields to an alias
        super().__init__(**parameters)
        if self.patience and self.boosting_type == "dart":
            raise cb.SpecError("dart revises earlier trees, so it cannot stop early.", "patience")

    @property
    def traits(self) -> cb.Traits:
        return attrs.evolve(super().traits, sparse=True)

    def check(self, data: cb.Data) -> None:
        super().check(data)
        self.row_weights(data)
        if "subsample" in self.given() and not self.subsample_freq:
            cb.warn("LightGBM ignores subsample while subsample_freq is 0. Set subsample_freq=1.")
        if len(data) < 2 * (self.min_child_samples or 0):
            cb.warn(
                f"LightGBM cannot split {len(data)} rows while min_child_samples is "
                f"{self.min_child_samples}, so it predicts a constant. Set it lower."
            )

    def freedom(self) -> cb.Objective:
        # A metric that is named after such an objective ranks the rounds alike in any units.
        metrics = self.metric.split(",") if isinstance(self.metric, str) else self.metric or ()
        unit_free = all(self.objectives.get(m, cb.Objective()).powers is not None for m in metrics)
        if self.reg_sqrt or (self.patience and not unit_free):
            return cb.Objective()
        freedom = super().freedom()
        if self.boost_from_average is False or self.boosting_type == "dart":
            freedom = attrs.evolve(freedom, shifts=False)  # both shrink towards the target's zero
        # Under the absolute and quantile objectives, these fit leaves to gradients without units.
        is_unitless = freedom.powers == {} and (self.linear_tree or self.quant_train_renew_leaf)
        if is_unitless or known.UNSCALABLE & self.given().keys():
            freedom = attrs.evolve(freedom, powers=None)
        return freedom

    def row_weights(self, data: cb.Data) -> cb.Floats | None:
        weight = super().row_weights(data)
        if self.class_weight is None:
            return weight
        if not data.n_classes:
            raise cb.SpecError("the target has no classes to weight.", "class_weight")
        by_class = np.ones(data.n_classes)
        if self.class_weight == "balanced":
            classes, counts = np.unique(data.y, return_counts=True)
            by_class[classes] = counts.mean() / counts
        else:
            for label, factor in self.class_weight.items():
                by_class[self.class_code(label, data, "class_weight")] = factor
        return np.asarray(by_class[data.y] * (1.0 if weight is None else weight))

    def cells_as_seen(self, cells: cb.Floats) -> cb.Array:
        return np.where(np.abs(cells) <= NEARLY_ZERO, 0.0, cells)

    def fit(self, data: cb.Data, context: cb.Context) -> LightGBMModel:
        return LightGBMModel(**self.fit_state(data, context)).checked(data.x)

    def train(
        self,
        parameters: dict[str, Any],
        data: cb.Data,
        watched: cb.Data | None,
        context: cb.Context,
    ) -> bytes:
        import lightgbm

        native = self._native_parameters(parameters, data, context)
        rounds = native.pop("n_estimators", known.DEFAULTS["n_estimators"])
        categorical = [p for p, levels in enumerate(data.x.categories) if levels is not None]
        rows = lightgbm.Dataset(
            _cells(data.x), data.y, weight=data.weight, categorical_feature=categorical
        )
        watched_rows = []
        if watched:
            native["early_stopping_round"] = self.patience
            watched_rows = [rows.create_valid(_cells(watched.x), watched.y, watched.weight)]
        booster = lightgbm.train(
            native,
            rows,
            rounds,
            valid_sets=watched_rows,
            callbacks=[lambda state: context.report((state.iteration + 1) / rounds)],
            keep_training_booster=True,
        )
        return str(booster.model_to_string(num_iteration=booster.best_iteration)).encode()

    def copy_trees(self, stored: bytes) -> cb.Forest | None:
        return copy_trees(stored.decode())

    def _native_parameters(
        self, parameters: dict[str, Any], data: cb.Data, context: cb.Context
    ) -> dict[str, Any]:
        native: dict[str, Any] = {
            "random_state": context.seed,
            "num_threads": context.threads,
            "verbosity": -1,
            "deterministic": True,
            "force_row_wise": not self.force_col_wise,  # or else it chooses by timing both ways
            "min_child_samples": min(known.LEAF_ROWS, max(1, len(data) // 4)),
        }
        for name, value in parameters.items():
            if value is not None and name != "class_weight" and name not in known.WITHOUT_EFFECT:
                native[name] = list(value) if isinstance(value, tuple) else value
        if self.objective in known.MULTICLASS:
            native["num_class"] = data.n_classes
        elif data.n_classes > 2:
            native |= {"objective": "multiclass", "num_class": data.n_classes}
        elif data.n_classes:
            native["objective"] = "binary"
        return native


def _cells(x: cb.Features) -> Any:
    return sparse.csr_matrix(x.sparse) if x.is_sparse else x.values
