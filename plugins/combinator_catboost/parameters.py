"""The parameters and objectives of CatBoost that need more than being passed on."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import combinator.plugin as cb

# Threads come from the fit's budget, and nothing is printed or written.
WITHOUT_EFFECT = {
    *("allow_writing_files", "logging_level", "metric_period", "silent", "thread_count"),
    *("train_dir", "verbose"),
}
COLUMN_TYPES = {"cat_features", "embedding_features", "text_features"}
BY_COLUMN = ("feature_weights", "first_feature_use_penalties", "per_object_feature_penalties")

# CatBoost checks the rest itself, when it is fitted.
ANNOTATIONS: dict[str, Any] = {
    **dict.fromkeys(("bagging_temperature", "l2_leaf_reg", "random_strength"), cb.NonNegative),
    **dict.fromkeys(("border_count", "leaf_estimation_iterations", "max_leaves"), cb.Count),
    **dict.fromkeys(("learning_rate", "rsm", "subsample"), cb.Share),
    "boosting_type": Literal["Ordered", "Plain"],
    "class_weights": Sequence[cb.NonNegative] | Mapping[Any, cb.NonNegative],
    "depth": Annotated[int, cb.Bounds(1, 16)],
    "grow_policy": Literal["SymmetricTree", "Depthwise", "Lossguide"],
    "ignored_features": Sequence[str | int],
    "min_data_in_leaf": cb.Count,
    "objective": str,
}

_SPELLINGS = {
    "border_count": "max_bin",
    "depth": "max_depth",
    "l2_leaf_reg": "reg_lambda",
    "learning_rate": "eta",
    "max_leaves": "num_leaves",
    "min_data_in_leaf": "min_child_samples",
    "n_estimators": "iterations num_boost_round num_trees",
    "objective": "loss_function",
    "patience": "early_stopping_rounds od_wait",
    "random_state": "random_seed",
    "rsm": "colsample_bylevel",
}
ALIASES = {alias: name for name, aliases in _SPELLINGS.items() for alias in aliases.split()}

REFUSED = {
    **dict.fromkeys(
        sorted(COLUMN_TYPES),
        "types are read from the table. Make those columns text or categorical.",
    ),
    **dict.fromkeys(
        ("class_names", "classes_count", "target_border"),
        "the classes are read from the target. Leave it out.",
    ),
    **dict.fromkeys(
        ("input_borders", "output_borders", "save_snapshot", "snapshot_file"),
        "it needs a file, which the fits of several folds cannot share. Leave it out.",
    ),
    "eval_fraction": "its rows would ignore groups and time. Set patience instead.",
    "interaction_constraints": "CatBoost has none. Leave it out.",
}

_UNIT_FREE = cb.Objective(shifts=True, powers={})
MULTICLASS = ("MultiClass", "MultiClassOneVsAll")
# By the name before any colon, as in "Quantile:alpha=0.9".
OBJECTIVES: dict[str | None, cb.Objective] = {
    **dict.fromkeys((None, "RMSE", "MAE", "Quantile", "Expectile"), _UNIT_FREE),
    **dict.fromkeys(("Huber", "LogCosh", "Lq"), cb.Objective(shifts=True)),
    **dict.fromkeys(("MAPE", "Poisson", "Tweedie"), cb.Objective()),
    **dict.fromkeys(
        ("CrossEntropy", "Focal", "Logloss", *MULTICLASS), cb.Objective("classification")
    ),
}
LOG_LINKED = ("Poisson", "Tweedie")
