"""A `y` of several columns, for values and for labels."""

import io
import pickle

import attrs
import joblib
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster
from sklearn.metrics import accuracy_score, r2_score

import combinator as cb
from combinator.tools.cli.commands import main

STACK = cb.Stack({"linear": "linear", "stump": "stump"})


def values(n, seed=0):
    """The sum of many columns is plain in `clear`, and nearly hidden in `noisy`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 25))).add_prefix("x")
    signal = X.sum(axis=1) / 5
    noise = rng.normal(size=(2, n))
    return X, pd.DataFrame({"clear": 1e6 * (signal + 0.1 * noise[0]), "noisy": signal + noise[1]})


def labels(n, seed=0):
    X, y = values(n, seed)
    size = pd.cut(y.clear, [-np.inf, -5e5, 5e5, np.inf], labels=["low", "mid", "top"])
    return X, pd.DataFrame({"size": size.astype(str), "up": y.noisy > 0})


def with_gaps(y):
    return y.astype({y.columns[1]: object}).mask(
        np.c_[np.arange(len(y)) % 9 == 0, y.index % 3 == 1]
    )


@pytest.fixture(scope="module")
def regressor():
    X, y = values(200)
    return cb.Regressor(STACK, random_state=0).fit(X, with_gaps(y))


@pytest.fixture(scope="module")
def classifier():
    X, y = labels(300)
    return cb.Classifier(STACK, random_state=0).fit(X, with_gaps(y))


def test_a_noisy_target_gains_from_a_clear_one(regressor):
    (X, y), (new, truth) = values(200), values(2000, 1)
    known = with_gaps(y).noisy.notna()
    alone = cb.Regressor(STACK, random_state=0).fit(X[known], y.noisy[known])
    errors = [np.std(p - truth.noisy) for p in (regressor.predict(new)[:, 1], alone.predict(new))]
    assert errors[0] < 0.98 * errors[1]
    assert regressor.score(new, truth) == pytest.approx(r2_score(truth, regressor.predict(new)))
    assert regressor.score(new, truth.iloc[:, ::-1]) == regressor.score(new, truth)
    summary = regressor.summary().loc["noisy", "loss"]
    assert summary["(with other targets)"] < summary["ensemble"]


def test_a_bare_learner_fits_each_target_on_its_own_rows_with_their_weights():
    X, y = values(80)
    y, weight = with_gaps(y).astype(float), np.arange(80) % 4
    model = cb.Regressor(cb.learner("linear", penalty=0)).fit(X, y.to_numpy(), weight)
    for own, (_, target) in zip(model.predict(X).T, y.items(), strict=True):
        root, table = np.sqrt(weight * target.notna()).to_numpy(), np.c_[np.ones(80), X]
        slopes = np.linalg.lstsq(table * root[:, None], target.fillna(0) * root)[0]
        np.testing.assert_allclose(own, table @ slopes, atol=1e-6 * target.std())


def test_units_do_not_matter(regressor):
    X, y = values(200)
    scaled = cb.Regressor(STACK, random_state=0).fit(X, with_gaps(y * [1e-6, 1e6]))
    np.testing.assert_allclose(scaled.predict(X), regressor.predict(X) * [1e-6, 1e6], rtol=1e-5)


def test_one_column_stays_one_target(regressor):
    X, y = values(50)
    model = pickle.loads(pickle.dumps(regressor))
    with pytest.warns(UserWarning, match="column-vector"):
        assert model.fit(X, y[["noisy"]]).predict(X).shape == (50,)
    assert not hasattr(model, "estimators_")


def test_labels_keep_their_own_classes_and_types(classifier):
    X, y = labels(500, 1)
    assert [own.tolist() for own in classifier.classes_] == [["low", "mid", "top"], [False, True]]
    predicted, probabilities = classifier.predict(X), classifier.predict_proba(X)
    for at, own in enumerate(classifier.estimators_.values()):
        np.testing.assert_allclose(probabilities[at], own.predict_proba(X))
        assert predicted[:, at].tolist() == own.classes_[probabilities[at].argmax(axis=1)].tolist()
        assert accuracy_score(y.iloc[:, at].tolist(), predicted[:, at].tolist()) > 0.65
    assert classifier.score(X, y) == (predicted == y).all(axis=1).mean()
    assert list(classifier.model_.corrections) != []


def test_intervals_and_sets_meet_their_level(regressor, classifier):
    X, y = values(3000, 1)
    bounds, y = regressor.predict_interval(X, 0.8), y.to_numpy()
    assert ((bounds[..., 0] <= y) & (y <= bounds[..., 1])).mean(0) == pytest.approx(0.8, abs=0.08)
    np.testing.assert_allclose(regressor.predict_quantiles(X, [0.1, 0.9]), bounds)
    X, y = labels(3000, 1)
    for sets, (_, truth) in zip(classifier.predict_set(X, 0.8), y.items(), strict=True):
        assert sets.to_numpy()[np.arange(3000), sets.columns.get_indexer(truth)].mean() > 0.75


@pytest.mark.parametrize("cv", ["auto", 5])
def test_nothing_is_learnt_from_correlated_noise(cv):
    ratios = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(100, 3)), rng.normal(size=(100, 1)) + rng.normal(0, 0.2, (100, 6))
        model = cb.Regressor(cb.Stack(["linear"], cv=cv), random_state=seed).fit(X, y)
        ratios.append(np.mean((model.held_out_prediction_ - y) ** 2) / y.var(axis=0).mean())
        assert not model.model_.corrections
    assert np.mean(ratios) >= 1


@pytest.mark.parametrize("structure", ["groups", "time"])
def test_the_targets_share_folds_that_follow_the_structure(structure):
    seen = []

    @attrs.frozen
    class Spy(cb.Learner):
        def fit(self, data, context):
            if len(data) < 50:
                seen.append(set(data.origin // 3))
            return context.fit("constant", data)

    X, y = labels(60)
    y = y.astype(object).mask(np.c_[y.index % 15 == 0, y.index % 15 == 1])
    cb.Classifier(cb.Stack({"spy": Spy()}), random_state=0).fit(X, y, **{structure: y.index // 3})
    assert len(seen) == 10
    assert seen[:5] == seen[5:]
    assert all(max(own) == len(own) - 1 if structure == "time" else len(own) == 16 for own in seen)


def test_evaluate_scores_each_target_as_refits_by_hand_do():
    X, y = values(120)
    y, rows = with_gaps(y).astype(float), np.arange(120)
    folds = [(rows[:80], rows[80:]), (rows[40:], rows[:40])]
    line = cb.Regressor(cb.learner("linear", penalty=0))
    table = cb.evaluate(line, X, y, cv=folds, metrics=["mae"])
    errors = pd.concat(
        line.fit(X.iloc[a], y.iloc[a]).predict(X.iloc[b]) - y.iloc[b] for a, b in folds
    )
    np.testing.assert_allclose(table["mae"], errors.abs().mean())
    assert table["rows"].tolist() == errors.count().tolist()


def test_evaluate_judges_the_corrected_ensemble_beside_its_members():
    X, y = values(240)
    model = cb.Regressor(STACK, random_state=0)
    table = cb.evaluate(model, X, with_gaps(y), cv=3, metrics=["coverage"])
    assert table.loc[("noisy", "linear"), "difference"] > 0
    assert cb.cross_fit(model, X, y, cv=2)["noisy"].columns[0] == "ensemble"
    X, y = labels(150)
    table = cb.evaluate(cb.Classifier(STACK), X, y, cv=2, metrics=["auc"], time=y.index // 5)
    assert table.loc[("size", "ensemble"), "auc"] > 0.6


@pytest.mark.parametrize("name", ["regressor", "classifier"])
def test_a_model_is_saved_pickled_and_reported(name, request, tmp_path):
    model, (X, _) = request.getfixturevalue(name), values(20, 1)
    for own in model, list(model.estimators_.values())[1]:
        cb.save(own, tmp_path / "model.zip")
        for copy in cb.load(tmp_path / "model.zip"), pickle.loads(pickle.dumps(own)):
            assert type(copy) is type(model)
            np.testing.assert_array_equal(copy.predict_raw(X), own.predict_raw(X))
            pd.testing.assert_frame_equal(copy.summary(), own.summary())
    assert "Weights by target" in cb.report(model)
    assert "Held-out" in cb.report(own)


def test_threads_and_the_cache_change_nothing(regressor, tmp_path):
    X, y = values(200)
    for _ in range(2):
        model = cb.Regressor(STACK, random_state=0, n_jobs=2, cache=tmp_path).fit(X, with_gaps(y))
        np.testing.assert_array_equal(model.predict(X), regressor.predict(X))
    assert any(tmp_path.iterdir())


def test_explanations_are_by_target(regressor, classifier):
    X, y = values(60, 1)
    few = X.head(3)
    for model, of, truth in (
        (regressor, "noisy", regressor.predict(few)[:, 1]),
        (classifier, "size=mid", classifier.predict_proba(few)[0][:, 1]),
    ):
        explanation = cb.explain(model, few, of=of, samples=3)
        np.testing.assert_allclose(explanation.base + explanation.values.sum(axis=1), truth)
    with pytest.raises(cb.SpecError, match="name one of the targets"):
        cb.explain(regressor, few)
    table = cb.importance(regressor, X, y := with_gaps(y), columns=["x0"])
    known = y.noisy.notna()
    own = cb.importance(regressor.estimators_["noisy"], X[known], y.noisy[known], columns=["x0"])
    pd.testing.assert_frame_equal(table.loc["noisy"], own)


@pytest.mark.parametrize("name", ["regressor", "classifier"])
def test_each_target_exports_but_not_the_whole(name, request):
    model, (X, _) = request.getfixturevalue(name), values(5, 1)
    with pytest.raises(cb.SpecError, match="several targets"):
        cb.to_onnx(model, io.BytesIO())
    for own in model.estimators_.values():
        cb.to_onnx(own, file := io.BytesIO())
        session = onnxruntime.InferenceSession(file.getvalue())
        found = session.run(None, {column: X[[column]].to_numpy() for column in X})[0]
        np.testing.assert_allclose(found, own.predict_raw(X), rtol=1e-6)


def test_a_mistake_names_its_target():
    X, y = values(20)
    for wrong, message in (
        (y.assign(noisy=np.nan), '"noisy" is missing in every row'),
        (y.assign(noisy="a"), 'not a number.*"noisy"'),
        (y.set_axis(["a", "a"], axis=1), 'two columns named "a"'),
        (y.head(5), "X has 20 rows"),
    ):
        with pytest.raises(cb.DataError, match=message):
            cb.Regressor("linear").fit(X, wrong)


@pytest.mark.parametrize(
    ("table", "estimator", "asked", "heading"),
    [
        (values, cb.Regressor, "--interval", "noisy_upper"),
        (labels, cb.Classifier, "--set", "size_set_top"),
    ],
)
def test_the_command_line_takes_several_targets(
    table, estimator, asked, heading, tmp_path, monkeypatch
):
    def run(line):
        result = CliRunner().invoke(main, line.split())
        assert result.exit_code == 0, result.output
        return result.stdout

    monkeypatch.chdir(tmp_path)
    X, y = table(90)
    X.iloc[:, :3].join(with_gaps(y)).to_csv("rows.csv", index=False)
    (tmp_path / "spec.toml").write_text(cb.to_toml(estimator(STACK)))
    given = f"rows.csv --spec spec.toml --target {y.columns[0]} --target {y.columns[1]}"
    assert y.columns[1] in run(f"fit {given} --out model.zip")
    assert y.columns[1] in run(f"evaluate {given} --cv 2")
    written = pd.read_csv(io.StringIO(run(f"predict model.zip rows.csv {asked} 0.8")))
    assert heading in written
    expected = cb.load("model.zip").predict(X.iloc[:, :3])[:, 0]
    assert written[f"{y.columns[0]}_prediction"].tolist() == pytest.approx(expected.tolist())


def test_costs_move_the_decisions_of_every_target():
    X, y = values(100)
    model = cb.Classifier(STACK, costs={True: 4}, random_state=0).fit(X, y > 0)
    chances = np.column_stack([own[:, 1] for own in model.predict_proba(X)])
    np.testing.assert_array_equal(model.predict(X), chances > 0.2)


def test_the_command_line_gives_a_cost_to_every_target_or_refuses_it(tmp_path, monkeypatch):
    def run(line):
        return CliRunner().invoke(main, line.split())

    monkeypatch.chdir(tmp_path)
    X, y = values(100)
    X, answers = X.iloc[:, :3], with_gaps((y > 0).map({True: "yes", False: "no"}.get))
    X = X.assign(other=["yes", "no", "maybe", "no"] * 25)
    X.join(answers).to_csv("rows.csv", index=False)
    (tmp_path / "spec.toml").write_text(cb.to_toml(cb.Classifier("linear")))
    given = "rows.csv --spec spec.toml --target clear --target"
    assert run(f"fit {given} noisy --cost yes=4 --positive no --out m.zip").exit_code == 0
    model = cb.load("m.zip")
    assert model.positive_ == ["no", "no"]
    chances = np.column_stack([own[:, 1] for own in model.predict_proba(X)])
    np.testing.assert_array_equal(model.predict(X) == "yes", chances > 0.2)
    written = pd.read_csv(io.StringIO(run("predict m.zip rows.csv --cost no=1.5").stdout))
    np.testing.assert_array_equal(written.filter(like="_prediction") == "yes", chances > 0.6)
    assert "cost" in run(f"evaluate {given} noisy --cv 2 --cost yes=4").stdout
    for option in "--cost yes=4", "--positive no":
        assert "classes differ" in run(f"fit {given} other {option}").output


def test_a_warning_names_the_target_that_it_is_about():
    X, y = values(100)
    with pytest.warns(cb.CombinatorWarning, match='y, row 3: .* the target "noisy"'):
        cb.Regressor("linear").fit(X, y.assign(noisy=y.noisy.mask(y.index == 3, 1e9)))
    with pytest.warns(cb.LeakWarning, match='the target "noisy"'):
        cb.Regressor("linear").fit(X.assign(copy=y.noisy), y)


def test_a_cluster_gives_the_same_numbers(regressor):
    X, y = values(200)
    private = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp://"}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, processes=False, scheduler_kwargs=scheduler, **private) as own,
        Client(own),
        joblib.parallel_config(backend="dask"),
    ):
        model = cb.Regressor(STACK, random_state=0, n_jobs=2).fit(X, with_gaps(y))
    np.testing.assert_array_equal(model.predict(X), regressor.predict(X))


def test_the_report_draws_each_targets_loss_and_weights(regressor, classifier):
    for model in regressor, classifier:
        page = str(cb.report(model))
        assert all(word in page for word in ("Loss by target", "Weights by target"))
        assert all(name in page for name in model.estimators_)


def test_a_class_of_one_row_is_named_with_its_target():
    X, y = labels(100)
    with pytest.warns(cb.CombinatorWarning, match='single row.* the target "size"'):
        cb.Classifier("stump").fit(X, y.assign(size=["vast", *y["size"][1:]]))


def test_labels_of_another_type_are_not_scored_as_wrong(classifier):
    X, y = labels(50)
    with pytest.raises(cb.DataError, match='labels of "up" are text'):
        classifier.score(X, y.astype(str))
