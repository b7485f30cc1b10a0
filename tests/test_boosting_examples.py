"""The scripts on boosting and on model averaging show what their docstrings say."""

import runpy

import pytest
from numpy.testing import assert_allclose

from tests.test_examples import EXAMPLES


def table_of(script):
    return runpy.run_path(str(EXAMPLES / script), run_name="__main__")["table"]


def test_bma_settles_on_one_member_and_combinations_find_the_mixture():
    table = table_of("between_two_models.py")
    assert table["bma", "weight of near"].is_monotonic_increasing
    most_rows = table.iloc[-1]
    assert most_rows["bma", "weight of near"] > 0.999
    assert most_rows["bma", "excess error"] == pytest.approx(2 * 0.4**2, rel=0.01)
    for combiner in ("bmc", "simplex"):
        assert most_rows[combiner, "weight of near"] == pytest.approx(0.6, abs=0.02)
        assert most_rows[combiner, "excess error"] < 0.001


def test_boosting_refits_residuals_and_smaller_steps_predict_better():
    table = table_of("refitting_residuals.py").sort_index()
    assert table["gap to the loop at round 50"].max() < 1e-9
    errors = table["least squared test error"]
    assert errors.is_monotonic_increasing
    assert errors[0.05] < errors[1.0] / 2
    assert table["at round"].is_monotonic_decreasing


def test_adaboost_takes_the_steps_of_a_stagewise_fit():
    table = table_of("adaboost_is_stagewise.py")
    ours, loop = table["AdaBoost"], table["stagewise"]
    assert ours["rule"].tolist() == loop["rule"].tolist()
    assert_allclose(ours[["step", "loss"]], loop[["step", "loss"]], atol=1e-6)


def test_steps_by_leaf_halve_adaboosts_error_on_nested_spheres():
    errors = table_of("nested_spheres.py").loc[400]
    assert errors["a step for each leaf"] == pytest.approx(0.058, abs=0.005)
    assert errors["discrete AdaBoost"] == pytest.approx(0.11, abs=0.01)
