"""Files of every released format open for good. Never write a released format's files anew.

They were saved on Python 3.11, each beside what it predicted. `write` makes today's format's set.
"""

import datetime
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

import combinator as cb
from combinator.engine.registry.plugins import installed
from combinator.saving import archive, class_names, records
from tests.saving import awkward_models, kind_models, later_models
from tests.saving.models import answers, fitted, portable, table, target
from tests.saving.own_plugin import ODD_VALUES, Medley

FILES = sorted(Path(__file__).parent.glob("format_*/*.zip"))
FORMAT_1 = Path(__file__).parent / "format_1"
LATER, AWKWARD, KIND = "later_", "awkward_", "kind_"

TAGS = """array bytes class date float index map objects recipe record restored scalar skops
timestamp tuple"""
RECORDS = """bag boost column constant fitted forest held_out learnt majority middle online outside
path pooled result schema selected stack stage tree vote_tree weighted"""
CLASSES = """
combinator_lightgbm.learner.LightGBMModel
combinator_linear.bma.model.AveragedModel
combinator_linear.componentwise.Components
combinator_linear.models.LinearModel
combinator_linear.models.LogisticModel
combinator_sklearn.copies.ForestCopy
combinator_sklearn.copies.LinearCopy
combinator_sklearn.copies.ScoringCopy
combinator_sklearn.copies.TreeCopy
combinator_sklearn.models.ClassifierModel
combinator_sklearn.models.EstimatorModel
combinator_sklearn.models.VotingModel
combinator_xgboost.learner.XGBoostModel
tests.saving.own_plugin.Notes
"""
LATER_CLASSES = """
combinator.wrappers.encode.calendar.CalendarParts
combinator.wrappers.encode.digest.Digested
combinator.wrappers.encode.scores.Scorer
combinator.wrappers.encode.scores.Scores
combinator.wrappers.encode.terms.Vocabulary
combinator.wrappers.transform.scale.Scale
"""
LABELS = {
    "date_labels": [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
    "timestamp_labels": pd.to_datetime(["2020-01-01", "2021-01-01"], utc=True),
}


@pytest.fixture(autouse=True)
def own_plugin(monkeypatch):
    register_own_learners(monkeypatch)


def register_own_learners(monkeypatch):
    core = next(plugin for plugin in installed().plugins if plugin.name == "core")
    for learner in Medley, later_models.EveryLevel:
        monkeypatch.setitem(core.recipes[cb.Learner], learner.kind, learner)


def mean_of(members):
    return cb.Stack(members, "mean", cv=2)


def wrapped():
    """`Select` and `ByTask` around each other, around ensembles and plain learners, and inside."""
    stack, boost = mean_of(["stump", "linear"]), cb.Boost("stump", rounds=2)
    columns = ["town", "share"]
    return {
        "selected stack": cb.Select(stack, columns),
        "selected boost": cb.Select(boost, columns),
        "selected twice": cb.Select(cb.Select("linear", [1]), columns),
        "selected by task": cb.Select(cb.ByTask(cb.learner("spline", size=6), "linear"), columns),
        "stacks by task": cb.ByTask(stack, mean_of(["stump"])),
        "boosts by task": cb.ByTask(boost, cb.Boost("stump", "newton", rounds=2)),
        "stumps by task": cb.ByTask("stump", cb.learner("stump", min_leaf=5)),
        "unlike by task": cb.ByTask(Ridge(), boost),
        "by task selected": cb.ByTask(cb.Select(boost, columns), cb.Select(stack, columns)),
        "by task twice": cb.ByTask(cb.ByTask("linear", "stump"), cb.ByTask("stump", "linear")),
        "bag of selected": cb.Bag(cb.Select("stump", columns), size=2),
        "boost by task": cb.Boost(cb.ByTask(cb.Select("stump", columns), "linear"), rounds=2),
    }


def models_to_write():
    yield "skops", fitted(mean_of({"svr": SVR(), "line": "linear"}))
    for name, wanted in {"values": 0, "two_classes": 2, "three_classes": 3}.items():
        members = {name: learner for name, learner, n_classes in portable() if n_classes == wanted}
        yield name, fitted(mean_of(members), wanted)
    outermost = {
        "values": cb.Select(cb.ByTask(mean_of(wrapped()), "linear"), ["share", "town", "size"]),
        "classes": cb.ByTask("linear", cb.Select(mean_of(wrapped()), ["share", "town", "size"])),
    }
    for name, n_classes in {"values": 0, "classes": 2}.items():
        yield f"wrapped_{name}", fitted(outermost[name], n_classes)
        yield f"plugin_{name}", fitted(mean_of([Medley()]), n_classes)
        yield f"plugin_skops_{name}", fitted(mean_of([Medley(through_skops=True)]), n_classes)
    for name, labels in LABELS.items():
        y = pd.Series(labels).take((target(2) == "mid").astype(int)).set_axis(table()[0].index)
        yield name, cb.Classifier(mean_of(["stump"]), random_state=0).fit(table()[0], y)
    for name, model in later_models.models_of_later_formats():
        yield LATER + name, model
    for name, model in awkward_models.models():
        yield AWKWARD + name, model
    for name, model in kind_models.models():
        yield KIND + name, model


def answers_of(name, model):
    if name.startswith(KIND):
        return kind_models.answers(model)
    if name.startswith(AWKWARD):
        return awkward_models.answers(model)
    return later_models.answers(model) if name.startswith(LATER) else answers(model)


def write(parent=Path(__file__).parent):
    (folder := Path(parent) / f"format_{archive.FORMAT}").mkdir(parents=True, exist_ok=True)
    with pytest.MonkeyPatch.context() as monkeypatch:
        register_own_learners(monkeypatch)
        for name, model in models_to_write():
            if not (folder / f"{name}.zip").exists():
                cb.save(model, folder / f"{name}.zip")
                np.save(folder / f"{name}.npy", answers_of(name, model))


@pytest.mark.filterwarnings("ignore:members.* may predict differently")
@pytest.mark.filterwarnings("ignore::combinator.RangeWarning")
@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_predicts_what_it_did(path):
    model = cb.load(path)
    # Not the same bits: another processor's BLAS adds in another order, and a net has 32 bits.
    with zipfile.ZipFile(path) as zipped:
        tolerance = 1e-7 if b'"net"' in zipped.read("model.json") else 1e-10
    assert_allclose(answers_of(path.stem, model), np.load(path.with_suffix(".npy")), rtol=tolerance)
    if not path.stem.startswith((LATER, AWKWARD, KIND)):
        assert np.isfinite(model.summary()["loss"]).all()
        assert model.held_out_.index.equals(table()[0].index)


def test_a_plugins_odd_values_come_back_with_their_types():
    [medley] = cb.load(FORMAT_1 / "plugin_values.zip").model_.members.values()
    found = medley.notes.values
    assert found == ODD_VALUES
    assert list(map(type, found.values())) == list(map(type, ODD_VALUES.values()))


@pytest.mark.parametrize("name", LABELS)
def test_labels_come_back_as_dates(name):
    assert list(cb.load(FORMAT_1 / f"{name}.zip").classes_) == list(LABELS[name])


def tagged(value):
    """Each tag in a packed value, with its content."""
    if isinstance(value, list):
        for item in value:
            yield from tagged(item)
    elif isinstance(value, dict):
        [(tag, content)] = value.items()
        yield tag, content
        has_fields = tag in ("record", "restored", "class")
        yield from tagged([content[0], *content[1].values()] if has_fields else content)


def test_the_files_hold_every_tag_record_and_bundled_class_of_format_1():
    found = []
    for path in FORMAT_1.glob("*.zip"):
        with zipfile.ZipFile(path) as zipped:
            found += tagged(json.loads(zipped.read("model.json"))["result"])
    assert {tag for tag, _ in found} == set(TAGS.split())
    assert {content[0] for tag, content in found if tag == "record"} == set(RECORDS.split())
    assert {content[0] for tag, content in found if tag == "class"} == set(CLASSES.split())


def test_the_later_models_hold_every_record_that_came_after_format_1(tmp_path):
    found = []
    for name, model in later_models.models_of_later_formats():
        cb.save(model, path := tmp_path / name)
        assert_array_equal(later_models.answers(cb.load(path)), later_models.answers(model))
        with zipfile.ZipFile(path) as zipped:
            document = json.loads(zipped.read("model.json"))
        found += tagged([document[part] for part in ("result", "history", "shared")])
    held = {content[0] for tag, content in found if tag == "record"}
    assert set(records.RECORDS) - set(RECORDS.split()) - held == set()


def test_a_new_process_finds_the_bundled_classes_without_their_libraries():
    # No file here holds the raw scikit-learn tree, which other versions of it may not open.
    paths = [*CLASSES.split()[:-1], *LATER_CLASSES.split(), "combinator_sklearn.models.TreeModel"]
    program = f"""
import sys
from {class_names.__name__} import default_name, fitted_class
for path in {paths}:
    fitted_class(default_name(path), path)
assert not sys.modules.keys() & {{"lightgbm", "xgboost"}}
"""
    subprocess.run([sys.executable, "-c", program], check=True)
