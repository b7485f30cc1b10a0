"""Figures are of the class that matters, name it, and say what they were given."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import metrics as peer
from sklearn.base import clone

import combinator as cb
from combinator.tools.cli.commands import main

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 2)), columns=["a", "b"])
BAD = (X["a"] + 0.7 * RNG.normal(size=200) > 1.3).to_numpy()
Y = np.where(BAD, "bad", "good")
HALF = [(np.arange(100), np.arange(100, 200))]
LINEAR = cb.learner("linear", penalty=1.0)
MODEL = cb.Classifier(cb.Stack([LINEAR], cv=2), random_state=0)
STATED = cb.cross_fit(MODEL, X, Y, HALF)["ensemble"][100:]
TRUE, SAID = Y[100:], STATED.idxmax(axis=1)


def judged(metrics, y=Y, **settings):
    return cb.evaluate(clone(MODEL).set_params(**settings), X, y, HALF, metrics=metrics)


@pytest.mark.parametrize(("positive", "label"), [(None, "bad"), ("good", "good")])
def test_metrics_are_of_the_positive_class_by_name(positive, label):
    table = judged(["f1", "average_precision"], positive=positive)
    assert table["f1"]["ensemble"] == pytest.approx(peer.f1_score(TRUE, SAID, pos_label=label))
    wanted = peer.average_precision_score(label == TRUE, STATED[label])
    assert table["average_precision"]["ensemble"] == pytest.approx(wanted)
    assert f'f1, average_precision: class "{label}"' in str(table)


def test_a_metric_may_name_its_own_class_even_among_three():
    three = np.where(X["b"] > 0.5, "fair", Y)
    said = cb.cross_fit(MODEL, X, three, HALF)["ensemble"][100:].idxmax(axis=1)
    found = judged([cb.metric("f1", positive="fair")], three)["f1"]["ensemble"]
    assert found == pytest.approx(peer.f1_score(three[100:] == "fair", said == "fair"))
    with pytest.raises(cb.SpecError, match=r"positive.*one of two"):
        judged(["f1"], three, positive="fair")
    with pytest.raises(cb.SpecError, match=r"positive.*not a class"):
        judged([cb.metric("f1", positive="bat")])


@pytest.mark.parametrize(
    ("y", "label"), [(Y, "bad"), (~BAD, True), (1 - BAD, 1), (np.where(BAD, 2, 5), 2)]
)
def test_the_default_is_true_or_one_or_else_the_rarer(y, label):
    assert cb.Classifier("constant").fit(X, y).positive_ == label


@pytest.mark.parametrize(("y", "label"), [(Y, "good"), (BAD, False)])
def test_the_choice_is_kept_in_files_and_shown(y, label, tmp_path):
    model = clone(MODEL).set_params(positive=label).fit(X, y)
    cb.save(model, tmp_path / "model.zip")
    (tmp_path / "spec.toml").write_text(cb.to_toml(model))
    assert cb.from_toml(tmp_path / "spec.toml").positive == label
    model = cb.load(tmp_path / "model.zip")
    assert model.positive == cb.explain(model, X[:3]).of == label
    assert str(label) in cb.importance(model, X, y, metric="f1", repeats=1).columns.name
    assert cb.plots.roc(model).get_legend().get_texts()[0].get_text() == str(label)


def test_a_combiner_aims_at_the_positive_class():
    table = pd.DataFrame({"never": "good", "eager": np.where(X["a"] > 0, "bad", "good")})
    members = {name: cb.learner("column", source=name) for name in table}
    stack = cb.Stack(members, cb.combiner("best", metric="f1"), cv=2)
    assert cb.Classifier(stack).fit(table, Y).weights_["eager"] == 1
    assert cb.Classifier(stack, positive="good").fit(table, Y).weights_["never"] == 1


def test_the_command_line_names_the_class(tmp_path):
    X.assign(y=Y).to_csv(table := tmp_path / "table.csv", index=False)
    (spec := tmp_path / "spec.toml").write_text(cb.to_toml(MODEL))

    def run(command, *more):
        return CliRunner().invoke(
            main, [command, str(table), "--target=y", f"--spec={spec}", *more]
        )

    assert 'class "bad"' in run("evaluate", "--metric=f1", "--cv=2").stdout
    chosen = run("evaluate", "--metric=f1", "--cv=2", "--positive=good", "--json").stdout
    assert json.loads(chosen)[0]["f1_of"] == 'class "good"'
    assert "--positive" in run("fit", "--positive=bat").stderr
    run("fit", "--positive=good", f"--out={tmp_path / 'model.zip'}")
    assert cb.load(tmp_path / "model.zip").positive_ == "good"


def test_a_function_gets_what_it_needs_and_the_table_says_what():
    functions = {
        "hits": lambda y, predicted: np.mean(y == predicted),
        "auc": peer.roc_auc_score,
        "ap": peer.average_precision_score,
        "recall": peer.recall_score,
        "brier": partial(peer.brier_score_loss, pos_label="good"),
    }
    table = cb.evaluate(MODEL, X, Y, HALF, groups=np.arange(200) // 25, metrics=functions)
    assert table.loc["ensemble", list(functions)].tolist() == pytest.approx(
        [
            np.mean(SAID == TRUE),
            peer.roc_auc_score(TRUE == "bad", STATED["bad"]),
            peer.average_precision_score(TRUE == "bad", STATED["bad"]),
            peer.recall_score(TRUE == "bad", SAID == "bad"),
            np.mean((STATED["bad"] - (TRUE == "bad")) ** 2),
        ]
    )
    assert list(table.attrs["metrics"].values()) == [
        "labels",
        'probabilities of "good"',
        'probabilities of "bad"',
        'labels, class "bad"',
        'probabilities of "good"',
    ]
    with pytest.raises(cb.SpecError, match="moves only with labels"):
        judged([lambda y, probabilities: np.mean(y == probabilities)])


def test_a_fitted_model_is_said_to_be_refitted():
    assert "refitted" in str(cb.evaluate(clone(MODEL).fit(X, Y), X, Y, HALF))
    assert "refitted" not in str(judged(None))


@pytest.mark.parametrize(
    ("estimator", "y"), [(cb.Regressor, X["a"] + X["b"]), (cb.Classifier, X["a"] > 0)]
)
def test_a_combination_of_held_out_predictions_takes_the_members_that_were_kept(estimator, y):
    model = estimator(cb.Stack([LINEAR, "constant"], cv=2), random_state=0).fit(X, y)
    members = model.predict_members(X)
    assert "constant" not in members
    combined = cb.combine(model.held_out_, y, task=model.task)
    np.testing.assert_allclose(combined.predict(members), model.predict(X))
    with pytest.raises(cb.DataError, match="keep_all"):
        cb.combine(model.held_out_, y, "mean", model.task).predict(members)
