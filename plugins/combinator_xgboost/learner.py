"""Training XGBoost through its native interface, on arrays without names."""

import functools
import json
import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from scipy import sparse

import combinator.plugin as cb
from combinator_xgboost import parameters as known
from combinator_xgboost.trees import LARGEST_CELL, copy_trees

DEFAULT_ROUNDS = 100


@attrs.frozen(eq=False)
class XGBoostModel(cb.BoostingModel):
    """A booster, and how it reads cells.

    missing : a number that marks missing cells besides NaN, if there is one.
    rounded : cells match that number in float32, as in XGBoost. Not so in models of format 1.
    full : after a sparse fit, the columns whose zeros it was shown. In the others, 0 is missing.
    """

    missing: float | None = None
    rounded: bool = False
    full: cb.Ints | None = None

    @functools.cached_property
    def native(self) -> Any:
        """The `xgboost.Booster`."""
        return _booster(self.stored.tobytes())

    def predict_native(self, x: cb.Features) -> cb.Array:
        cells = _cells(x, self.missing, self.full, self.rounded)
        return np.asarray(self.native.inplace_predict(cells))


class XGBoost(cb.BoostingLearner):
    """XGBoost's boosted trees, which need the extra `xgboost`.

    Parameters
    ----------
    patience : int, optional
        Stop after this many rounds without a gain on a fifth of the training rows, which are
        chosen by group and time.
    forest : bool, optional
        Grow the `n_estimators` trees side by side in one round, as `XGBRFRegressor` does.
    **parameters
        Those of `XGBRegressor` and `XGBClassifier`, with the same defaults, or their native names.

    Examples
    --------
    >>> import combinator as cb
    >>> member = cb.learner("xgboost", max_depth=4, n_estimators=1000, patience=20)
    """

    kind = library = "xgboost"
    requirement = "combinator-ml[xgboost]"
    aliases = known.ALIASES
    objectives = known.OBJECTIVES
    refused = known.REFUSED

    @classmethod
    @functools.cache
    def signature(cls) -> Mapping[str, cb.Parameter]:
        return cls.signature_of(known.ANNOTATIONS, known.DEFAULTS)

    def __init__(self, /, **parameters: Any) -> None:
        if parameters.get("forest") and parameters.get("num_parallel_tree"):
            parameters["n_estimators"] = parameters.pop("num_parallel_tree")
        super().__init__(**parameters)
        if self.objective == "reg:quantileerror" and self.quantile_alpha is None:
            raise cb.SpecError("this objective needs the quantile's level.", "quantile_alpha")

    @property
    def traits(self) -> cb.Traits:
        # A constraint does not bind missing cells, which is what absent ones are to XGBoost.
        stays_sparse = self._marker is None and not self.monotone_constraints
        categories = self.tree_method != "exact"
        return attrs.evolve(super().traits, categories=categories, sparse=stays_sparse)

    def _full_columns(self, x: cb.Features) -> cb.Ints | None:
        """Those in which 0 must be told from a missing cell; None unless the fit is sparse."""
        if not (x.is_sparse and self.traits.sparse):
            return None
        return np.flatnonzero([column.has_missing for column in x.columns])

    @property
    def _marker(self) -> float | None:
        return None if self.missing is None or math.isnan(self.missing) else float(self.missing)

    @property
    def _metrics(self) -> list[str]:
        metrics = self.eval_metric or ()
        return [metrics] if isinstance(metrics, str) else list(metrics)

    def freedom(self) -> cb.Objective:
        metric_has_units = self.patience and not known.UNIT_FREE_METRICS.issuperset(self._metrics)
        # `scale_pos_weight` singles out the rows whose target is 1, for values too.
        if metric_has_units or self.base_score is not None or self.scale_pos_weight is not None:
            return cb.Objective()
        freedom = super().freedom()
        # Under the absolute and quantile objectives, the units of these depend on the version.
        has_units = self.gamma or self.reg_alpha or self.max_delta_step
        if freedom.powers == {} and (has_units or self.tree_method == "exact"):
            return attrs.evolve(freedom, powers=None)
        return freedom

    def cells_as_seen(self, cells: cb.Floats) -> cb.Array:
        return _single_precision(cells)

    def fit(self, data: cb.Data, context: cb.Context) -> XGBoostModel:
        state, full = self.fit_state(data, context), self._full_columns(data.x)
        if full is not None:
            state["trees"] = None  # no threshold can send 0 the way of the missing cells
        return XGBoostModel(**state, missing=self._marker, rounded=True, full=full).checked(data.x)

    def train(
        self,
        parameters: dict[str, Any],
        data: cb.Data,
        watched: cb.Data | None,
        context: cb.Context,
    ) -> bytes:
        import xgboost

        rounds = self.n_estimators or DEFAULT_ROUNDS
        if self.forest:
            parameters, rounds = parameters | {"num_parallel_tree": rounds}, 1

        class Report(xgboost.callback.TrainingCallback):  # type: ignore[misc]
            def after_iteration(self, model: object, epoch: int, evals_log: object) -> bool:
                context.report((epoch + 1) / rounds)
                return False

        with xgboost.config_context(verbosity=0):
            matrix = self._matrix(data, context)
            booster = xgboost.train(
                self._native_parameters(parameters, data, context),
                matrix,
                rounds,
                evals=[(self._matrix(watched, context, matrix), "watched")] if watched else None,
                early_stopping_rounds=self.patience if watched else None,
                verbose_eval=False,
                callbacks=[Report()],
            )
            if watched:
                booster = booster[: booster.best_iteration + 1]
            return bytes(booster.save_raw())

    def copy_trees(self, stored: bytes) -> cb.Forest | None:
        # No threshold can single out the one number that marks missing cells.
        return copy_trees(_booster(stored)) if self._marker is None else None

    def _native_parameters(
        self, parameters: dict[str, Any], data: cb.Data, context: cb.Context
    ) -> dict[str, Any]:
        used_elsewhere = {"n_estimators", "forest", "missing", "feature_weights", "num_class"}
        native = {"random_state": context.seed, "nthread": context.threads} | {
            name: json.dumps(value) if isinstance(value, list | tuple) else value
            for name, value in parameters.items()
            if name not in used_elsewhere and name not in known.WITHOUT_EFFECT
        }
        if isinstance(signs := parameters.get("monotone_constraints"), list):
            native["monotone_constraints"] = tuple(signs)  # the one list that is not read as JSON
        if self._metrics:
            native["eval_metric"] = self._metrics
        if data.n_classes > 2 or str(self.objective).startswith("multi:"):
            native |= {"objective": "multi:softprob", "num_class": data.n_classes}
        elif data.n_classes:
            native["objective"] = "binary:logistic"
        return native

    def _matrix(self, data: cb.Data, context: cb.Context, binned_as: Any = None) -> Any:
        import xgboost

        make = xgboost.DMatrix
        if self.tree_method not in ("exact", "approx"):
            make = functools.partial(xgboost.QuantileDMatrix, max_bin=self.max_bin, ref=binned_as)
        return make(
            _cells(data.x, self._marker, self._full_columns(data.x)),
            data.y,
            weight=data.weight,
            feature_types=["q" if levels is None else "c" for levels in data.x.categories],
            feature_weights=self.feature_weights,
            enable_categorical=True,
            nthread=context.threads,
        )


def _booster(stored: bytes) -> Any:
    import xgboost

    return xgboost.Booster({"nthread": 1}, model_file=bytearray(stored))


def _single_precision(cells: cb.Floats) -> cb.Array:
    return np.clip(cells, -LARGEST_CELL, LARGEST_CELL).astype(np.float32)


def _sparse_cells(x: cb.Features, full: cb.Ints) -> Any:
    cells = x.sparse
    rows, places = np.nonzero(cells[:, full].toarray() == 0)
    cells = cells.tocoo()
    values = np.r_[_single_precision(cells.data), np.zeros(len(rows), np.float32)]
    positions = np.r_[cells.row, rows], np.r_[cells.col, full[places]]
    return sparse.csr_matrix((values, positions), cells.shape)


def _cells(x: cb.Features, marker: float | None, full: cb.Ints | None, rounded: bool = True) -> Any:
    if full is not None:
        return _sparse_cells(x, full)
    cells = _single_precision(x.values)
    if marker is not None:
        holds_numbers = np.array([levels is None for levels in x.categories])
        with np.errstate(over="ignore"):
            precision = np.float32 if rounded else np.float64
            is_marked = x.values.astype(precision) == precision(marker)
        cells[is_marked & holds_numbers] = np.nan
    return cells
