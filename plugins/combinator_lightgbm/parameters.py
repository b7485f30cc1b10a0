"""The parameters and objectives of LightGBM that bear on training from an array."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import combinator.plugin as cb

_WHOLE = Annotated[int, cb.Bounds(0)]
_CHANCE = Annotated[float, cb.Bounds(0, 1)]


def _all(value: Any, names: str) -> dict[Any, Any]:
    return dict.fromkeys(names.split(), value)


# Threads come from the fit's budget, output is silenced, and the classes are counted.
WITHOUT_EFFECT: dict[str, Any] = {
    "importance_type": str,
    "is_provide_training_metric": bool,
    "metric_freq": cb.Count,
    "n_jobs": int,
    "num_class": cb.Count,
    "verbosity": int | bool,
}

ANNOTATIONS: dict[str, Any] = {
    **WITHOUT_EFFECT,
    **_all(
        bool,
        """boost_from_average deterministic enable_bundle extra_trees feature_pre_filter
        first_metric_only force_col_wise force_row_wise gpu_use_dp is_enable_sparse is_unbalance
        linear_tree quant_train_renew_leaf reg_sqrt stochastic_rounding uniform_drop use_missing
        use_quantized_grad xgboost_dart_mode zero_as_missing""",
    ),
    **_all(
        int,
        """bagging_seed data_random_seed drop_seed extra_seed feature_fraction_seed gpu_device_id
        gpu_platform_id max_depth max_drop subsample_freq""",
    ),
    **_all(
        cb.Count,
        """max_cat_threshold max_cat_to_onehot min_data_in_bin min_data_per_group
        multi_error_top_k num_gpu num_grad_quant_bins subsample_for_bin""",
    ),
    **_all(
        cb.NonNegative,
        """cat_l2 cat_smooth cegb_penalty_split cegb_tradeoff early_stopping_min_delta
        linear_lambda min_child_weight min_split_gain monotone_penalty path_smooth reg_alpha
        reg_lambda""",
    ),
    **_all(
        cb.Positive, "alpha fair_c learning_rate poisson_max_delta_step scale_pos_weight sigmoid"
    ),
    **_all(
        cb.Share,
        """colsample_bytree feature_fraction_bynode neg_bagging_fraction pos_bagging_fraction
        subsample""",
    ),
    **_all(_CHANCE, "drop_rate other_rate skip_drop top_rate"),
    **_all(float, "histogram_pool_size max_delta_step"),
    **_all(
        Sequence[float],
        "auc_mu_weights cegb_penalty_feature_coupled cegb_penalty_feature_lazy feature_contri",
    ),
    "boosting_type": Literal["gbdt", "gbrt", "dart", "goss", "rf", "random_forest"],
    "class_weight": Literal["balanced"] | Mapping[Any, cb.NonNegative],
    "data_sample_strategy": Literal["bagging", "goss"],
    "device_type": Literal["cpu", "gpu", "cuda"],
    "gpu_device_id_list": str,
    "max_bin": Annotated[int, cb.Bounds(2)],
    "max_bin_by_feature": Sequence[int],
    "metric": str | Sequence[str],
    "min_child_samples": _WHOLE,
    "monotone_constraints_method": Literal["basic", "intermediate", "advanced"],
    "num_leaves": Annotated[int, cb.Bounds(2, 131_072)],
    "tree_learner": Literal["serial"],
    "tweedie_variance_power": Annotated[float, cb.Bounds(1, 2, "high")],
}

LEAF_ROWS = 20  # LightGBM's `min_child_samples`. Unset, ours depends on the number of rows.

# Those of the scikit-learn wrappers, which agree with the native ones.
DEFAULTS: dict[str, Any] = {
    "boosting_type": "gbdt",
    "colsample_bytree": 1.0,
    "importance_type": "split",
    "learning_rate": 0.1,
    "max_depth": -1,
    "min_child_weight": 0.001,
    "min_split_gain": 0.0,
    "n_estimators": 100,
    "num_leaves": 31,
    "reg_alpha": 0.0,
    "reg_lambda": 0.0,
    "subsample": 1.0,
    "subsample_for_bin": 200_000,
    "subsample_freq": 0,
}

_SPELLINGS = {
    "bagging_seed": "bagging_fraction_seed",
    "boosting_type": "boosting boost",
    "categorical_feature": "cat_column cat_feature categorical_column categorical_features",
    "colsample_bytree": "feature_fraction sub_feature",
    "data_random_seed": "data_seed",
    "device_type": "device",
    "drop_rate": "rate_drop",
    "enable_bundle": "bundle is_enable_bundle",
    "extra_trees": "extra_tree",
    "feature_contri": "fc fp feature_contrib feature_penalty",
    "feature_fraction_bynode": "colsample_bynode sub_feature_bynode",
    "forcedsplits_filename": "forced_splits forced_splits_file forced_splits_filename fs",
    "histogram_pool_size": "hist_pool_size",
    "is_enable_sparse": "enable_sparse is_sparse sparse",
    "is_provide_training_metric": "is_training_metric train_metric training_metric",
    "is_unbalance": "unbalance unbalanced_sets",
    "learning_rate": "eta shrinkage_rate",
    "linear_tree": "linear_trees",
    "max_bin": "max_bins",
    "max_delta_step": "max_leaf_output max_tree_output",
    "metric": "metric_types metrics",
    "metric_freq": "output_freq",
    "min_child_samples": "min_data min_data_in_leaf min_data_per_leaf min_samples_leaf",
    "min_child_weight": """min_hessian min_sum_hessian min_sum_hessian_in_leaf
        min_sum_hessian_per_leaf""",
    "min_split_gain": "min_gain_to_split",
    "monotone_constraints": "mc monotone_constraint monotonic_cst",
    "monotone_constraints_method": "mc_method monotone_constraining_method",
    "monotone_penalty": "mc_penalty monotone_splits_penalty ms_penalty",
    "n_estimators": """max_iter n_iter nrounds num_boost_round num_iteration num_iterations
        num_round num_rounds num_tree num_trees""",
    "n_jobs": "nthread nthreads num_thread num_threads",
    "neg_bagging_fraction": "neg_bagging neg_sub_row neg_subsample",
    "num_class": "num_classes",
    "num_leaves": "max_leaf max_leaf_nodes max_leaves num_leaf",
    "objective": "app application loss objective_type",
    "patience": "early_stopping early_stopping_round early_stopping_rounds n_iter_no_change",
    "pos_bagging_fraction": "pos_bagging pos_sub_row pos_subsample",
    "random_state": "random_seed seed",
    "reg_alpha": "l1_regularization lambda_l1",
    "reg_lambda": "l2_regularization lambda lambda_l2",
    "subsample": "bagging bagging_fraction sub_row",
    "subsample_for_bin": "bin_construct_sample_cnt",
    "subsample_freq": "bagging_freq",
    "tree_learner": "tree tree_learner_type tree_type",
    "verbosity": "verbose",
}
ALIASES = {alias: name for name, aliases in _SPELLINGS.items() for alias in aliases.split()}

# Of two spellings LightGBM heeds its main one, or else the shorter. These are the main ones of the
# wrappers' parameters, and those that its Python code settles against the wrappers' own.
HEEDED = {
    *"""bagging_fraction bagging_freq bin_construct_sample_cnt boosting feature_fraction lambda_l1
    lambda_l2 learning_rate min_data_in_leaf min_gain_to_split min_sum_hessian_in_leaf num_leaves
    seed""".split(),  # noqa: SIM905
    *(alias for alias, name in ALIASES.items() if name in ("n_estimators", "n_jobs", "objective")),
}

REFUSED = {
    "categorical_feature": "types are read from the table. Make those columns text or categorical.",
    **_all(
        "it refers to columns through a file, which a recipe cannot carry. Leave it out.",
        "forcedbins_filename forcedsplits_filename",
    ),
}

_SQUARED = cb.Objective(
    shifts=True,
    powers={"reg_alpha": 1, "min_split_gain": 2, "cegb_penalty_split": 2},
)
MULTICLASS = _all(
    cb.Objective("classification"), "multiclass softmax multiclassova multiclass_ova ova ovr"
)
OBJECTIVES: dict[str | None, cb.Objective] = {
    None: _SQUARED,
    **_all(
        _SQUARED,
        "regression regression_l2 l2 mean_squared_error mse l2_root root_mean_squared_error rmse",
    ),
    **_all(
        cb.Objective(shifts=True, powers={}), "regression_l1 l1 mean_absolute_error mae quantile"
    ),
    **_all(cb.Objective(shifts=True), "huber fair"),
    **_all(
        cb.Objective(),
        "poisson gamma tweedie mape mean_absolute_percentage_error cross_entropy xentropy",
    ),
    "binary": cb.Objective("classification"),
    **MULTICLASS,
}

# These are in units that depend on other parameters, so they keep the target from being scaled.
UNSCALABLE = {
    "cegb_penalty_feature_coupled",
    "cegb_penalty_feature_lazy",
    "early_stopping_min_delta",
    "max_delta_step",  # capped leaves tie in gain, and scaling would break the ties another way
}
