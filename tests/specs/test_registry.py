"""Plugins written to disk with their metadata, and found as installed ones are."""

import importlib
import sys
import textwrap

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import combinator as cb
from combinator.engine.registry.plugins import installed

HEADER = """
from __future__ import annotations
from collections.abc import Mapping
from typing import Annotated, Any
import attrs
import combinator as cb

class Base(cb.Learner):
    def fit(self, data, context):
        return cb.learner("constant").fit(data, context)
"""
OFFER = """
@cb.hookimpl
def combinator_learners():
    return {"mine": Mine}
"""
SIMPLE = "@attrs.frozen\nclass Mine(Base):\n    level: int = 0\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    modules = []

    def install(name, *parts):
        modules.append(name)
        (tmp_path / f"{name}.py").write_text("\n".join([HEADER, *map(textwrap.dedent, parts)]))
        about = tmp_path / f"{name}-1.0.dist-info"
        about.mkdir()
        (about / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
        (about / "entry_points.txt").write_text(f"[combinator]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)
        installed.cache_clear()

    yield install
    installed.cache_clear()
    for name in modules:
        sys.modules.pop(name, None)


FAILING_MAPPING = """
class Failing(Mapping):
    def __getitem__(self, name): raise OSError("no catalogue")
    __iter__ = __len__ = lambda self: self[0]
"""


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import a_missing_library", "a_missing_library"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        (OFFER, "NameError"),
        (OFFER.replace('{"mine": Mine}', "[Base]"), "must return a mapping"),
        (OFFER.replace("learners", "lerners"), 'Did you mean "combinator_learners"'),
        (FAILING_MAPPING + OFFER.replace('{"mine": Mine}', "Failing()"), "no catalogue"),
    ],
    ids=["import", "syntax", "exit", "hook", "list", "misspelt hook", "lookup"],
)
def test_a_broken_plugin_is_reported_and_spoils_nothing_else(install, source, cause):
    install("broken", source)
    install("sound", SIMPLE, OFFER)
    with pytest.warns(cb.CombinatorWarning, match=f'"broken".*{cause}') as warnings:
        recipe = cb.Stack(["mine", "tree", Ridge()])
    assert len(warnings) == 1
    assert "mine" in cb.to_toml(cb.Regressor(recipe))
    with pytest.raises(cb.SpecError, match=f'unknown learner.*"broken".*{cause}'):
        cb.learner("absent")


def test_a_forgotten_marker_is_named_when_a_lookup_fails(install):
    install("unmarked", SIMPLE, OFFER.replace("@cb.hookimpl", ""))
    with pytest.raises(cb.SpecError, match=r'"unmarked".*@cb\.hookimpl'):
        cb.learner("mine")


def test_a_name_claimed_twice_fails_only_on_use_and_names_both(install):
    install("first", SIMPLE, OFFER)
    install("second", SIMPLE, OFFER)
    assert cb.learner("tree", max_depth=2).max_depth == 2
    with pytest.raises(cb.SpecError, match=r'"mine".*"first".*"second"'):
        cb.learner("mine")


def test_a_reserved_parameter_name_is_refused(install):
    install("reserving", SIMPLE.replace("level", "grid"), OFFER)
    with pytest.raises(cb.SpecError, match=r'"reserving".*"grid"'):
        cb.learner("mine")


def adapter(result, options=""):
    return f"@cb.hookimpl({options})\ndef combinator_adapt(obj):\n    return {result}"


@pytest.mark.parametrize("name", ["a_plugin", "z_plugin"])
def test_an_adapter_runs_before_the_catch_all_whatever_its_name(install, name):
    install(name, SIMPLE, adapter("Mine(1) if obj.alpha == 7 else None"))
    assert cb.Bag(Ridge(alpha=7)).learner.level == 1
    assert cb.Bag(Ridge(alpha=8)).learner == cb.learner("sklearn.Ridge", alpha=8)


def test_an_adapter_may_ask_to_run_first(install):
    install("a_plugin", SIMPLE, adapter("Mine(1)", "tryfirst=True"))
    install("z_plugin", SIMPLE, adapter("Mine(2)"))
    assert cb.Bag(Ridge()).learner.level == 1


@pytest.mark.parametrize("result", ["1 / 0", "obj"])
def test_a_broken_adapter_is_reported_and_the_next_one_answers(install, result):
    install("clumsy", adapter(result))
    with pytest.warns(cb.CombinatorWarning, match='"clumsy".*failed to adapt'):
        assert cb.Bag(Ridge()).learner == cb.learner("sklearn.Ridge")


@pytest.mark.parametrize("imported_first", [False, True])
def test_a_plugin_may_build_a_recipe_while_it_is_imported(install, imported_first):
    install("eager", SIMPLE + '    inner: cb.Learner = cb.learner("stump")', OFFER)
    if imported_first:
        importlib.import_module("eager")
    assert cb.learner("mine").inner == cb.learner("stump")


NESTING = """
@attrs.frozen
class Mine(Base):
    first: cb.Learner
    fallback: cb.Learner = "constant"
    rest: tuple[cb.Learner, ...] = ()
    named: Mapping[str, cb.Learner] | None = None
    rule: cb.Combiner | None = None
    offset: cb.Learner | float = 0.0
    rate: Annotated[float | None, cb.Bounds(0, 1)] = 0.5
    columns: int = 0
    extra: Any = None
    unread: OnlyForTypeCheckers = None

    def fit(self, data, context):
        return self.first.fit(data, context)
"""


def test_a_strangers_nested_recipes_work_in_toml_from_annotations_alone(install, read):
    install("stranger", NESTING, OFFER)
    text = """task = "regression"
        [ensemble]
        kind = "mine"
        first = "constant"
        rest = ["stump", { kind = "tree", max_depth = 2 }]
        named = { a = "linear" }
        rule = { kind = "nnls", normalize = true }
        offset = 2.5
        rate = { none = true }"""
    model = read(text)
    assert model.learner == sys.modules["stranger"].Mine(
        first=cb.learner("constant"),
        fallback=cb.learner("constant"),
        rest=(cb.learner("stump"), cb.learner("tree", max_depth=2)),
        named={"a": cb.learner("linear")},
        rule=cb.combiner("nnls", normalize=True),
        offset=2.5,
        rate=None,
    )
    assert read(cb.to_toml(model)).learner == model.learner
    assert model.fit(np.eye(3), [1.0, 2.0, 6.0]).predict(np.eye(3)) == pytest.approx(3)
    with pytest.raises(cb.SpecError, match=r'ensemble\.rest\.1\.max_dept: .*"max_depth"'):
        read(text.replace("max_depth", "max_dept"))
    with pytest.raises(cb.SpecError, match=r"ensemble\.rate: must be at least 0 and at most 1"):
        read(text.replace("{ none = true }", "2"))


@pytest.mark.parametrize(
    "extra", [{"none": True}, {"items": [1]}, {(1, 2): None, None: [None], 0.5: "a"}, {}], ids=repr
)
def test_values_that_resemble_the_special_spellings_come_back(install, read, extra):
    install("stranger", NESTING, OFFER)
    recipe = cb.Select(cb.learner("mine", first="stump", extra=extra), ["a"])
    assert read(cb.to_toml(cb.Regressor(recipe))).learner == recipe


EXPORTER = """
@cb.hookimpl
def combinator_exporters():
    return {"FORMAT": lambda model: ",".join(model.inputs).encode()}
"""


def test_a_plugin_may_offer_only_a_format(install):
    install("writer", EXPORTER.replace("FORMAT", "names"))
    model = cb.plugin.Exportable((), ["a", "b"], lambda x: x.values)
    assert installed().exporter("names")(model) == b"a,b"
    with pytest.raises(cb.SpecError, match='no plugin writes the format "absent"'):
        installed().exporter("absent")


def test_a_format_claimed_twice_names_both_plugins(install, tmp_path):
    install("rival", EXPORTER.replace("FORMAT", "onnx"))
    model = cb.Regressor("constant").fit([[1], [2]], [1, 2])
    with pytest.raises(cb.SpecError, match=r'plugins "onnx".*"rival"'):
        cb.to_onnx(model, tmp_path / "model.onnx")
