"""`ByTask` and the presets serve a kind of target that a plugin adds."""

import tomllib
from importlib import metadata

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose

import combinator as cb
from combinator import plugin
from combinator.data.targets import Values
from combinator.engine.registry.plugins import installed
from combinator.engine.specs.building import resolve
from combinator.engine.specs.paths import with_parameters


@attrs.frozen(eq=False)
class Lengths(Values):
    task = "length"

    def preset(self, name):
        return cb.Bag("constant", size=len(name))


@plugin.hookimpl
def combinator_targets():
    return {"length": Lengths}


@pytest.fixture(autouse=True)
def lengths_installed(monkeypatch):
    entries = [*metadata.entry_points(group="combinator")]
    entries.append(metadata.EntryPoint("lengths", __name__, "combinator"))
    monkeypatch.setattr(metadata, "entry_points", lambda group: entries)
    installed.cache_clear()
    yield
    installed.cache_clear()


def test_any_subset_of_tasks_is_served_and_the_rest_refused():
    only = cb.ByTask(length="constant")
    x = plugin.Features.of(np.eye(3))
    fitted = plugin.Context().fit(only, plugin.Data(x, np.array([1.0, 2, 6]), target=Lengths()))
    assert_allclose(fitted.predict(x), 3)
    with pytest.raises(cb.SpecError, match="serves length, not regression"):
        cb.Regressor(only).fit(np.eye(3), [1, 2, 6])
    with pytest.raises(cb.SpecError, match='Did you mean "length"'):
        cb.ByTask(lenght="constant")


def test_a_plugins_task_is_named_in_a_spec():
    table = tomllib.loads('kind = "by_task"\nregression = "stump"\nlength = "constant"')
    assert resolve(table, plugin.Learner) == cb.ByTask("stump", length="constant")


def test_a_preset_serves_the_task_without_naming_it():
    fast = cb.preset("fast")
    assert "length" not in fast.parameters()
    assert fast.for_task("length") == cb.preset("fast", "length") == cb.Bag("constant", size=4)


@pytest.mark.parametrize("path", ["size", "length__size"])
def test_a_path_reaches_the_recipe_that_a_preset_stands_for(path):
    changed = with_parameters(cb.preset("fast"), {path: 7}, "length")
    assert changed.length == cb.Bag("constant", size=7)
    assert changed.regression == cb.preset("fast", "regression")
