"""An edit that changes what the user's code computes changes its fingerprint."""

import importlib
import sys

import pytest

from combinator.engine.caching.fingerprint import fingerprint

SCRIPTS = {
    "a property's setter": """
class own:
    power = property(lambda self: self.kept, lambda self, new: setattr(self, "kept", new * {}))
""",
    "a metaclass": """
class Meta(type):
    power = {}
class own(metaclass=Meta): ...
""",
    "a class attribute that an instance may shadow": """
class own:
    power = {}
    def reset(self):
        self.power = 0
""",
    "a setting that is read by setdefault": """
SETTINGS = dict(power={})
def own(x):
    return x ** SETTINGS.setdefault("power", 1)
""",
    "a setting beside a lock": """
import threading, types
SETTINGS = types.SimpleNamespace(lock=threading.Lock(), power={})
def own(x):
    return x ** SETTINGS.power
""",
    "a function's attribute": """
def own(x):
    return x ** own.power
own.power = {}
""",
    "a function under a library's name": """
import functools, sklearn.preprocessing
@functools.wraps(sklearn.preprocessing.scale)
def own(x):
    return x ** {}
""",
}


def digest(script):
    names = {"__name__": "__main__"}
    exec(script, names)
    return fingerprint(names["own"]).digest


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_an_edit_is_seen_and_nothing_else_is(script):
    assert digest(script.format(1)) == digest(script.format(1)) != digest(script.format(3))


def test_an_edit_behind_a_dotted_import_is_seen(tmp_path, monkeypatch):
    script = "import my_features.powers\ndef own(x): return my_features.powers.grow(x)"
    (tmp_path / "my_features").mkdir()
    (module := tmp_path / "my_features" / "powers.py").write_text("def grow(x): return x")
    monkeypatch.syspath_prepend(tmp_path)
    before = digest(script)
    module.write_text("def grow(x): return x ** 3")
    importlib.reload(sys.modules["my_features.powers"])
    assert digest(script) != before


def test_a_module_counts_as_it_was_imported_and_not_as_its_file_now_stands(tmp_path, monkeypatch):
    (file := tmp_path / "my_powers.py").write_text("def grow(x): return x")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("my_powers")
    file.write_text("def grow(x): return x ** 3")
    before = fingerprint(module.grow).digest
    assert fingerprint(importlib.reload(module).grow).digest != before
