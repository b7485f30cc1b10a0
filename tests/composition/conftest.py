import pytest

import combinator as cb
from combinator.engine.registry.plugins import installed
from tests.composition.strangers import RECIPES


@pytest.fixture
def reloaded(monkeypatch, tmp_path):
    """Saves and loads a model, with the strangers' recipes and any others registered."""
    core = next(plugin for plugin in installed().plugins if plugin.name == "core")

    def reload(model, *others):
        for recipe in (*RECIPES, *others):
            monkeypatch.setitem(core.recipes[cb.Learner], f"own_{recipe.__name__.lower()}", recipe)
        cb.save(model, tmp_path / "model.zip")
        return cb.load(tmp_path / "model.zip")

    return reload
