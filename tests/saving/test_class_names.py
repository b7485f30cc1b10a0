"""A file finds a fitted class wherever in its package the class now lives."""

import attrs
import pytest

import combinator as cb
from combinator.saving.packing import Packer
from combinator.saving.unpacking import Unpacker


def defined(path, base=cb.Model, **body):
    module, _, name = path.rpartition(".")
    body |= {"__module__": module, "__annotations__": {"level": float}, "predict": lambda *_: 0}
    return attrs.frozen(type(name, (base,), body))


def unpacked(entry):
    return Unpacker([], [], [], None).unpack(entry)


def test_a_class_that_moved_within_its_package_is_found(monkeypatch):
    kind = defined("moving.old.Level")
    entry = Packer().pack(kind(2.0))
    kind = defined("moving.new.deeper.Level")
    for former in cb.Model.__subclasses__():
        if former.__module__ == "moving.old":
            monkeypatch.setattr(former, "__module__", "elsewhere")
    assert entry["class"][0] == "moving.Level"
    assert unpacked(entry) == kind(2.0)
    assert unpacked({"class": ["moving.old.Level", {"level": 2.0}]}) == kind(2.0)


def test_a_stated_name_survives_a_move_to_another_package_and_is_not_inherited():
    kind = defined("second.models.Renamed", stored_name="first.Level")
    child = defined("second.models.Child", kind)
    assert unpacked({"class": ["first.models.Level", {"level": 2.0}]}) == kind(2.0)
    assert Packer().pack(kind(2.0))["class"][0] == "first.Level"
    assert Packer().pack(child(2.0))["class"][0] == "second.Child"


def test_namesakes_in_one_package_are_never_taken_for_each_other():
    for kind in [defined("twins.left.Level"), defined("twins.right.Level")]:
        assert unpacked(Packer().pack(kind(2.0))) == kind(2.0)
        assert unpacked({"class": [f"{kind.__module__}.Level", {"level": 2.0}]}) == kind(2.0)
        with pytest.raises(ValueError, match="different values of stored_name"):
            unpacked({"class": ["twins.gone.Level", {"level": 2.0}]})


def test_a_class_that_is_not_defined_is_not_imported():
    with pytest.raises(ValueError, match=r"no installed plugin defines this\.Level"):
        unpacked({"class": ["this.Level", {}, "this.Level"]})
