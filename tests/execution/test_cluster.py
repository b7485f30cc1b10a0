"""Under Dask, real worker processes give the numbers of one thread."""

import os
import time
from collections import Counter
from pathlib import Path

import attrs
import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.model_selection import cross_val_score

import combinator as cb
from combinator.ensembles.boost import run
from combinator_dask import parts
from tests.execution.boosts import BOOSTS, assert_same_boost, fit_boost
from tests.execution.members import Endless, Level, Noted, Sparing, Troubled, assert_same, mixed
from tests.samples import classes, classify, regress, values

X, y = values(80)
pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def on_cluster(client):
    def call(function, *arguments, **named):
        with joblib.parallel_config(backend="dask"):
            return function(*arguments, **named)

    client.wait_for_workers(2)
    return call


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_worker_knows_the_time_limit_and_says_what_it_cut_short(on_cluster, tmp_path):
    stack = cb.Stack({"endless": Endless()}, cv=2)
    model = on_cluster(
        cb.Regressor(stack, random_state=0, time_limit=1e6, cache=tmp_path).fit, X, y
    )
    assert model.summary()["status"]["endless"] == "cut short: it would never end"
    assert not list(tmp_path.iterdir())


def test_a_limit_that_is_not_reached_changes_nothing_on_a_worker(on_cluster):
    stack = cb.Stack({"sparing": Sparing()}, cv=2)
    model = on_cluster(cb.Regressor(stack, random_state=0, time_limit=1e6).fit, X, y)
    assert_same(model, regress(stack, X, y), X)
    assert "status" not in model.summary()


def test_a_second_layer_on_neighbours_comes_out_as_on_one_thread(on_cluster):
    members = {"near": cb.learner("nearest", learner="linear"), "top": "stump"}
    stack, (rows, target) = cb.Stack(members, "mean", cv=5, second_layer=["top"]), values()
    model = on_cluster(regress, stack, rows, target)
    assert model.model_.second_layer == {"top": ("near",)}
    assert np.array_equal(model.predict(rows), regress(stack, rows, target).predict(rows))


def test_values_and_classes_come_out_as_on_one_thread(on_cluster):
    structure = {"sample_weight": 1 + np.arange(80) % 3, "groups": np.arange(80) // 2}
    stack = mixed(ridge="sklearn.Ridge")
    assert_same(on_cluster(regress, stack, X, y, **structure), regress(stack, X, y, **structure), X)
    _, labels = classes(80, 3)
    frame = pd.DataFrame(X).assign(kind=list("ab") * 40)
    model = on_cluster(classify, mixed(), frame, labels)
    assert_same(model, classify(mixed(), frame, labels), frame)


@pytest.mark.parametrize("name", BOOSTS)
def test_a_boost_in_legs_has_the_numbers_of_one_thread(on_cluster, monkeypatch, name):
    monkeypatch.setattr(run, "LEG_SECONDS", 0.0)
    assert_same_boost(on_cluster(fit_boost, name), fit_boost(name))


def test_the_folds_of_a_boost_spread_over_the_workers(on_cluster, tmp_path):
    noted = Noted(str(tmp_path))
    stack = cb.Stack([cb.Boost(noted, rounds=6, patience=2)])
    model = on_cluster(regress, stack, X, y)
    processes = {process for process, _ in noted.fits()}
    assert len(processes) == 2
    assert str(os.getpid()) not in processes
    assert_same(model, regress(stack, X, y), X)


def test_a_boost_on_a_cluster_reports_its_troubles(on_cluster):
    with pytest.raises(cb.FitError, match=r"learner: .*no luck"):
        on_cluster(regress, cb.Boost(Troubled("raises")), X, y)
    with pytest.warns(cb.CombinatorWarning, match="cannot be pickled"):
        model = on_cluster(regress, boost := cb.Boost(Troubled("locks"), rounds=3), X, y)
    assert_same(model, regress(boost, X, y), X)


def test_each_worker_gets_the_table_once_and_forgets_it_afterwards(client, on_cluster, tmp_path):
    noted = Noted(str(tmp_path))
    on_cluster(regress, cb.Stack([noted, cb.Bag(noted, size=30)], keep_all=True), X, y)
    assert len(noted.fits()) == 36
    workers = sorted(map(str, client.run(os.getpid).values()))
    assert sorted(process for process, _ in set(noted.fits())) == workers
    eventually(lambda: not any(client.has_what().values()))


def test_a_task_too_large_for_the_scheduler(on_cluster):
    X, y = values(80_000)
    assert_same(on_cluster(regress, "linear", X, y), regress("linear", X, y), X)


def test_a_cluster_fills_the_cache_for_one_machine(on_cluster, tmp_path):
    noted = Noted(str(tmp_path))
    model = cb.Regressor(cb.Stack([noted], cv=2), random_state=0, cache=tmp_path / "cache")
    there = on_cluster(cb.evaluate, model, X, y, cv=2)
    pd.testing.assert_frame_equal(cb.evaluate(model, X, y, cv=2), there, check_exact=True)
    assert len(noted.fits()) == 6
    here = cb.evaluate(model.set_params(cache=None), X, y, cv=2)
    pd.testing.assert_frame_equal(here, there, check_exact=True)


def test_a_fit_that_is_itself_a_task_stays_on_its_worker(on_cluster):
    model = cb.Regressor(cb.Stack(["constant", "linear"]), random_state=0)
    scores = on_cluster(cross_val_score, model, X, y, n_jobs=-1)
    np.testing.assert_array_equal(scores, cross_val_score(model, X, y))


def test_a_class_that_the_workers_cannot_import(on_cluster):
    @attrs.frozen
    class Local(cb.Learner):
        def fit(self, data, context):
            return Level(os.getpid())

    fit = Local.fit
    assert on_cluster(regress, Local(), X, y).model_.value != os.getpid()
    assert Local.fit is fit


def test_warnings_and_errors_come_back(on_cluster):
    with pytest.warns(cb.CombinatorWarning, match="mind the gap"):
        on_cluster(regress, Troubled("warns"), X, y)
    with pytest.raises(cb.FitError, match=r"members.bad: in fold 0, .*ZeroDivisionError: no luck"):
        on_cluster(regress, cb.Stack({"bad": Troubled("raises")}), X, y)
    with pytest.warns(cb.CombinatorWarning, match="cannot be pickled"):
        assert on_cluster(regress, Troubled("locks"), X, y).model_.value == y.mean()


def test_an_interrupted_fit_frees_the_workers(on_cluster, tmp_path, monkeypatch):
    @attrs.frozen
    class Endless(cb.Learner):
        def fit(self, data, context):
            Path(tmp_path, "began").touch()
            try:
                eventually(context.report)
            finally:
                Path(tmp_path, "ended").touch()

    def interrupt(*arguments, **named):
        time.sleep(0.02)
        if (tmp_path / "began").exists():
            raise KeyboardInterrupt

    monkeypatch.setattr("distributed.wait", interrupt)
    with pytest.raises(KeyboardInterrupt):
        on_cluster(regress, Endless(), X, y)
    began = time.monotonic()
    eventually((tmp_path / "ended").exists)
    assert time.monotonic() - began < 30, "it only gave up"


def test_a_worker_that_is_killed_changes_no_number(on_cluster, tmp_path):
    stack = mixed(noted=Noted(str(tmp_path), dies_at=2))
    model = on_cluster(regress, stack, X, y)
    assert (tmp_path / "died").exists()
    assert_same(model, regress(stack, X, y), X)


def test_a_fit_in_parts_loses_only_the_work_of_a_killed_worker(client, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PART_ROWS", 100)
    table, target = values(1000)
    lazy = dd.from_pandas(pd.DataFrame(table).rename(columns=str).assign(y=target), npartitions=7)
    noted = Noted(str(tmp_path), dies_at=8)
    model = cb.Regressor(cb.Stack({"line": "linear", "noted": noted}), random_state=0)
    client.wait_for_workers(2)
    spread = model.fit(lazy.drop(columns="y"), lazy["y"]).held_out_
    processes = Counter(int(process) for process, _ in noted.fits())
    lost = processes.keys() - client.run(os.getpid).values()
    assert (tmp_path / "died").exists()
    assert os.getpid() not in processes
    assert sum(count for process, count in processes.items() if process not in lost) <= 10
    with dask.config.set(scheduler="synchronous", **{"dataframe.shuffle.method": "disk"}):
        assert model.fit(lazy.drop(columns="y"), lazy["y"]).held_out_.equals(spread)


def test_a_member_that_kills_every_worker_is_named(on_cluster):
    with pytest.raises(cb.FitError, match=r"members.fatal: every worker .* died"):
        on_cluster(regress, cb.Stack({"fatal": Troubled("dies")}, "mean"), X, y)
