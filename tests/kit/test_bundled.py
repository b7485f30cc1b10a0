"""Every bundled recipe passes the checks that a stranger's must."""

import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import combinator as cb
from combinator.engine.registry.plugins import installed
from tests.samples import table_learners

pytestmark = pytest.mark.filterwarnings("error:.*was not checked")

SHALLOW = cb.learner("tree", max_depth=3)
# For those that need a parameter, or that are slow at their defaults.
PARAMETERS = {
    "bag": {"learner": SHALLOW, "size": 30},
    "boost": {"learner": SHALLOW, "rounds": 10},
    "by_task": {"regression": "linear", "classification": SHALLOW},
    **{
        name: {"learner": "linear"}
        for name in (
            "blank_wild",
            "encode",
            "calendar",
            "nearest",
            "recall",
            "scored",
            "digest",
            "paired",
            "ratios",
        )
    },
    "column": {"source": "x0"},
    "select": {"learner": SHALLOW, "columns": ["x0", "x1"]},
    "stack": {"members": ["linear", SHALLOW], "cv": 2},
    "taught": {"learner": "linear", "teacher": "linear", "copies": 1},
    "transform": {"learner": "linear", "target": "auto"},
    "net": {"effort": 0.5, "depth": 1},
    "lasso": {"penalty": 0.05},
    "catboost": {"n_estimators": 10, "depth": 3},
    "lightgbm": {"n_estimators": 10},
    "xgboost": {"n_estimators": 10},
    "bmc": {"sweeps": 40},
    "fixed": {"weights": [0.5, 0.3, 0.2]},
}
FROM_SKLEARN = ["Ridge", "LogisticRegression", "LinearSVC", "KNeighborsRegressor"]
LEARNERS = [name for name in table_learners() if name != "tabicl"]


@pytest.mark.parametrize("name", [*LEARNERS, *(f"sklearn.{name}" for name in FROM_SKLEARN)])
def test_learner(name):
    cb.testing.check_learner(cb.learner(name, **PARAMETERS.get(name, {})))


def test_transform_on_a_fixed_scale():
    cb.testing.check_learner(cb.Transform("linear"), skip=["in a boost"])  # residuals have no log


def test_adapted_object():
    cb.testing.check_learner(make_pipeline(StandardScaler(), Ridge()))


@pytest.mark.parametrize("name", installed().names(cb.Combiner))
def test_combiner(name):
    cb.testing.check_combiner(cb.combiner(name, **PARAMETERS.get(name, {})))


@pytest.mark.parametrize("name", installed().names(cb.Booster))
def test_booster(name):
    cb.testing.check_booster(name)


@pytest.mark.parametrize("name", installed().names(cb.Loss))
def test_loss(name):
    cb.testing.check_loss(name)


@pytest.mark.parametrize("name", installed().names(cb.Metric))
def test_metric(name):
    cb.testing.check_metric(name)


@pytest.mark.filterwarnings("error::combinator.NewRowWarning")
def test_the_kits_own_odd_rows_draw_no_warning():
    cb.testing.check_learner("constant")
