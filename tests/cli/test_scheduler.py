"""`combinator fit --scheduler`, on a cluster in this process."""

import io
from pathlib import Path

import distributed
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import combinator as cb


@pytest.fixture(scope="module")
def cluster():
    local = {"processes": False, "n_workers": 1, "dashboard_address": None}
    with distributed.LocalCluster(**local) as cluster:
        yield cluster


@pytest.fixture
def fit(run, cluster):
    def fit(options, status=0):
        return run(f"fit {options} --scheduler {cluster.scheduler_address}", status)

    return fit


def test_a_folder_gives_the_model_that_it_gives_in_memory(homes, run, fit):
    homes = homes.assign(year=[2023] * 20 + [2024] * 20, share=[1.0, 2.0] * 20, id=range(40))
    homes["floor"] = pd.Categorical([1, 2, 3, 9] * 10)
    homes.loc[5, "price"] = None
    homes.set_index("sold").to_parquet("parts", partition_cols=["year"])
    options = "parts --target Price --spec values.toml --weights share --drop id"
    said = fit(f"{options} --out far.zip").stderr
    assert "missing in 1 row(s)" in said
    assert "Found 39 rows in 2 partition(s)" in said
    run(f"fit {options} --out near.zip")
    assert {"sold", "year", "id"} & {*cb.load("far.zip").feature_names_in_} == {"sold", "year"}
    far, near = (run(f"predict {name}.zip parts").stdout for name in ("far", "near"))
    assert_allclose(pd.read_csv(io.StringIO(far)), pd.read_csv(io.StringIO(near)))


def test_costs_and_the_positive_class_are_read_against_the_classes(homes, fit):
    homes.assign(price=(homes["price"] > 25_000) + 1).to_parquet("homes.parquet")
    fit("homes.parquet --target price --spec classes.toml --cost 2=5 --positive 1 --out m.zip")
    model = cb.load("m.zip")
    assert (model.costs, model.positive_) == ({2: 5}, 1)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("homes.csv --target price", 1, "give a Parquet file or a folder"),
        ("empty --target price", 1, "holds no Parquet files"),
        ("homes.parquet --target prize", 1, 'there is no column "prize"'),
        ("homes.parquet --target price --na x", 2, "Leave out --na"),
        ("homes.parquet --target price --groups price", 1, "both --target and --groups"),
    ],
)
def test_mistakes_are_named(homes, fit, options, status, message):
    homes.to_parquet("homes.parquet")
    Path("empty").mkdir()
    assert message in fit(f"{options} --spec values.toml", status).stderr
