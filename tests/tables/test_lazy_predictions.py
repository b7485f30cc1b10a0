"""For a Dask DataFrame, predictions are lazy and equal those made in memory."""

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from tests.processes import run_script

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=150), "b": rng.normal(size=150), "c": list("xyz") * 50})
X.index = pd.Index(np.arange(150) * 2, name="id")
Y = 3 * X["a"] - X["b"] + X["c"].eq("y") + rng.normal(size=150)
LABELS = pd.Series(np.where(Y > 0, "up", "down"), X.index)
RANKS = pd.qcut(Y, 3, labels=False)
FITS = {
    "values": (cb.Regressor, Y),
    "classes": (cb.Classifier, LABELS),
    "ordinal": (cb.Ordinal, RANKS),
    "survival": (cb.Survival, pd.DataFrame({"time": np.exp(Y / 5), "event": X["b"] < 1})),
    "two values": (cb.Regressor, pd.DataFrame({"p": Y, "q": X["b"] + rng.normal(size=150)})),
    "two labels": (cb.Classifier, pd.DataFrame({"p": LABELS, "q": RANKS})),
}
MEMBERS = {"ordinal": "ordered_logit", "survival": "cox"}


@pytest.fixture(scope="module")
def models():
    return {
        name: kind(cb.Stack([MEMBERS.get(name, "linear")], cv=2), random_state=0).fit(X, y)
        for name, (kind, y) in FITS.items()
    }


def never(rows):
    raise AssertionError("A partition was computed.")


@pytest.mark.parametrize(
    ("fit", "method", "arguments", "columns"),
    [
        ("values", "predict", (), None),
        ("values", "predict_raw", (), None),
        ("values", "predict_interval", (0.8,), ["lower", "upper"]),
        ("values", "predict_quantiles", ([0.9, 0.2],), [0.9, 0.2]),
        ("values", "predict_members", (), ["linear"]),
        ("classes", "predict", (), None),
        ("classes", "predict_proba", (), ["down", "up"]),
        ("classes", "predict_set", (), ["down", "up"]),
        ("classes", "predict_members", (), [("linear", "down"), ("linear", "up")]),
        ("ordinal", "predict", (), None),
        ("ordinal", "predict_proba", (), [0, 1, 2]),
        ("ordinal", "predict_set", (), [0, 1, 2]),
        ("survival", "predict", (), None),
        ("survival", "predict_survival", ([1, 2],), [1, 2]),
        ("survival", "predict_quantiles", (), [0.25, 0.5, 0.75]),
        ("two values", "predict", (), ["p", "q"]),
        ("two values", "predict_quantiles", ([0.5],), [("p", 0.5), ("q", 0.5)]),
        ("two values", "predict_members", (), [("p", "linear"), ("q", "linear")]),
        ("two labels", "predict", (), ["p", "q"]),
        ("two labels", "predict_proba", (), ["down", "up"]),
        ("two labels", "predict_set", (), ["down", "up"]),
    ],
)
def test_a_lazy_answer_is_the_one_in_memory(models, fit, method, arguments, columns):
    ask, table = getattr(models[fit], method), dd.from_pandas(X[["c", "b", "a"]], npartitions=3)
    ask(table.map_partitions(never, meta=X[:0]), *arguments)
    # The second partition is left empty.
    table = table.map_partitions(lambda rows: rows[(rows.index < 100) | (rows.index >= 200)])
    rows = table.compute()
    lazy, wanted = ask(table, *arguments), ask(rows, *arguments)
    if not isinstance(wanted, list):
        lazy, wanted = [lazy], [wanted]
    assert columns is None or list(lazy[0].columns) == columns
    for own, truth in zip(lazy, map(np.asarray, wanted), strict=True):
        assert own.divisions == table.divisions
        found = own.compute()
        assert found.index.equals(rows.index)
        compare = assert_allclose if truth.dtype.kind == "f" else assert_array_equal
        compare(found.to_numpy(), truth if columns is None else truth.reshape(len(rows), -1))


def test_predictions_join_their_table_whatever_its_index(models, tmp_path):
    table = dd.from_pandas(X, npartitions=3).reset_index(drop=True)
    table.assign(label=models["classes"].predict(table)).to_parquet(tmp_path)
    assert_array_equal(pd.read_parquet(tmp_path)["label"], models["classes"].predict(X))


def test_mistakes_are_refused_before_any_work(models):
    model, table = models["values"], dd.from_pandas(X, 3).map_partitions(never, meta=X[:0])
    with pytest.raises(cb.DataError, match='lacks columns that it had at fit: "b"'):
        model.predict(table[["a", "c"]])
    with pytest.raises(cb.SpecError, match="level"):
        model.predict_interval(table, level=2)
    with pytest.raises(cb.DataError, match="score takes no Dask"):
        model.score(table, Y)


def test_a_later_fit_leaves_a_lazy_prediction_alone():
    model = cb.Regressor("linear").fit(X, Y)
    lazy, wanted = model.predict(X=dd.from_pandas(X, 2)), model.predict(X)
    model.fit(X, -Y)
    assert_allclose(lazy.compute(), wanted)


def test_the_graph_holds_the_model_once():
    def size(partitions):
        lazy = model.predict(dd.from_pandas(X, partitions))
        return len(distributed.protocol.pickle.dumps(dict(lazy.optimize().dask)))

    model = cb.Regressor("linear").fit(X, Y)
    model.ballast = rng.random(100_000)
    assert 800_000 < size(1) < size(10) < 900_000


def test_a_cluster_reports_odd_and_bad_cells(models):
    odd, bad = X.copy(), X.copy()
    odd.iloc[60, 2], bad.iloc[103, 0] = "new", np.inf
    local = {"processes": False, "n_workers": 1, "dashboard_address": None}
    with distributed.Client(**local):
        with pytest.warns(cb.CombinatorWarning, match="new"):
            models["values"].predict(dd.from_pandas(odd, 3)).compute()
        with pytest.raises(cb.DataError, match='In partition 2: Column "a", row 3'):
            models["values"].predict(dd.from_pandas(bad, 3)).compute()


def test_dask_is_not_imported_for_other_tables(tmp_path):
    (script := tmp_path / "plain.py").write_text(
        "import sys\nimport combinator as cb\n"
        "cb.Regressor('constant').fit([[1], [2]], [1, 2]).predict([[1]])\n"
        "assert 'dask' not in sys.modules\n"
    )
    run_script(script)
