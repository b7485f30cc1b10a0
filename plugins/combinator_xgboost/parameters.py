"""The parameters and objectives of XGBoost's tree boosters."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import combinator.plugin as cb

_WHOLE = Annotated[int, cb.Bounds(0)]
_CHANCE = Annotated[float, cb.Bounds(0, 1)]

# Threads come from the fit's budget, output is silenced, categories are always on, and the
# storage of cells is the library's choice.
WITHOUT_EFFECT: dict[str, Any] = {
    "enable_categorical": bool,
    "importance_type": str,
    "n_jobs": int,
    "sparse_threshold": _CHANCE,
    "validate_parameters": bool,
    "verbosity": int,
}

ANNOTATIONS: dict[str, Any] = WITHOUT_EFFECT | {
    "base_score": float | Sequence[float],
    "booster": Literal["gbtree", "dart"],
    "colsample_bylevel": cb.Share,
    "colsample_bynode": cb.Share,
    "colsample_bytree": cb.Share,
    "default_direction": Literal["learn", "left", "right"],
    "device": str,
    "disable_default_eval_metric": bool,
    "eval_metric": str | Sequence[str],
    "fail_on_invalid_gpu_id": bool,
    "feature_weights": Sequence[cb.NonNegative],
    "forest": bool,
    "gamma": cb.NonNegative,
    "grow_policy": Literal["depthwise", "lossguide"],
    "huber_slope": cb.Positive,
    "learning_rate": cb.NonNegative,
    "max_bin": Annotated[int, cb.Bounds(2)],
    "max_cached_hist_node": cb.Count,
    "max_cat_threshold": cb.Count,
    "max_cat_to_onehot": cb.Count,
    "max_delta_step": cb.NonNegative,
    "max_depth": _WHOLE,
    "max_leaves": _WHOLE,
    "min_child_weight": cb.NonNegative,
    "missing": float,
    "multi_strategy": Literal["one_output_per_tree", "multi_output_tree"],
    "normalize_type": Literal["tree", "forest"],
    "num_class": cb.Count,
    "num_parallel_tree": cb.Count,
    "one_drop": Literal[False, True, 0, 1],
    "opt_dense_col": _CHANCE,
    "quantile_alpha": _CHANCE,
    "rate_drop": _CHANCE,
    "reg_alpha": cb.NonNegative,
    "reg_lambda": cb.NonNegative,
    "sample_type": Literal["uniform", "weighted"],
    "sampling_method": Literal["uniform", "gradient_based"],
    "scale_pos_weight": cb.NonNegative,
    "seed_per_iteration": bool,
    "skip_drop": _CHANCE,
    "subsample": cb.Share,
    "tree_method": Literal["auto", "exact", "approx", "hist"],
    "tweedie_variance_power": Annotated[float, cb.Bounds(1, 2, "high")],
}

DEFAULTS = {"missing": math.nan}

ALIASES = {
    "alpha": "reg_alpha",
    "early_stopping_rounds": "patience",
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "min_split_loss": "gamma",
    "nthread": "n_jobs",
    "num_boost_round": "n_estimators",
    "seed": "random_state",
}

REFUSED = {
    "callbacks": "callbacks keep state, which folds cannot share. To stop early, set patience.",
    "class_weight": "XGBoost has no class weights. Set scale_pos_weight, or weight the rows.",
    "feature_types": "types are read from the table. Make those columns text or categorical.",
    **dict.fromkeys(
        ("process_type", "refresh_leaf", "updater"),
        "every fit grows new trees. To choose how, set tree_method.",
    ),
}

_SQUARED = cb.Objective(shifts=True, powers={"reg_alpha": 1, "max_delta_step": 1, "gamma": 2})
_PINBALL = cb.Objective(shifts=True, powers={})
_AS_GIVEN = cb.Objective()
_CLASSES = cb.Objective("classification")

OBJECTIVES = {
    None: _SQUARED,
    "reg:squarederror": _SQUARED,
    "reg:absoluteerror": _PINBALL,
    "reg:quantileerror": _PINBALL,
    "reg:pseudohubererror": _AS_GIVEN,
    "reg:squaredlogerror": _AS_GIVEN,
    "reg:logistic": _AS_GIVEN,
    "reg:gamma": _AS_GIVEN,
    "reg:tweedie": _AS_GIVEN,
    "count:poisson": _AS_GIVEN,
    "binary:logistic": _CLASSES,
    "multi:softprob": _CLASSES,
    "multi:softmax": _CLASSES,
}

# These rank the rounds alike in any units.
UNIT_FREE_METRICS = {"rmse", "mae", "quantile"}
