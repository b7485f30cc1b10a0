"""Our lists of parameters against those of the installed libraries."""

import lightgbm
import pytest
import xgboost

import combinator as cb
from tests.samples import regress, values

# LightGBM's parameters for files, its own command line, prediction, ranking and many machines.
ELSEWHERE = """bagging_by_query config convert_model convert_model_language data eval_at
    group_column header ignore_column input_model label_column label_gain lambdarank_norm
    lambdarank_position_bias_regularization lambdarank_truncation_level local_listen_port
    machine_list_filename machines num_iteration_predict num_machines objective_seed output_model
    output_result parser_config_file pre_partition precise_float_parser pred_early_stop
    pred_early_stop_freq pred_early_stop_margin predict_contrib predict_disable_shape_check
    predict_leaf_index predict_raw_score refit_decay_rate save_binary saved_feature_importance_type
    snapshot_freq start_iteration_predict task time_out top_k two_round valid weight_column"""


def test_every_spelling_of_lightgbms_leads_to_one_parameter():
    ours = type(cb.learner("lightgbm"))
    for main, spellings in lightgbm.basic._ConfigAliases._get_all_param_aliases().items():
        if main not in ELSEWHERE.split():
            assert set(spellings) <= set(ours.signature())
            assert len({ours.aliases.get(spelling, spelling) for spelling in spellings}) == 1


@pytest.mark.parametrize("make", [xgboost.XGBRegressor, xgboost.XGBClassifier])
def test_every_parameter_of_xgboosts_wrappers_is_known(make):
    assert set(make().get_params()) <= set(cb.learner("xgboost").signature())


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("lightgbm", {"hist_pool_size": 64, "tree_type": "serial", "output_freq": 5}),
        ("xgboost", {"sparse_threshold": 0.5, "opt_dense_col": 1, "default_direction": "learn"}),
    ],
)
def test_parameters_of_memory_and_output_change_no_prediction(name, parameters):
    X, y = values(60)
    plain = cb.learner(name, n_estimators=3)
    tuned = regress(plain.replace(**parameters), X, y)
    assert (tuned.predict(X) == regress(plain, X, y).predict(X)).all()
