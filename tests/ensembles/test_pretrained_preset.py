"""What holds of the preset `pretrained` without PyTorch."""

import sys
import types

import pytest

import combinator as cb


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_it_is_the_default_with_one_more_member(task, monkeypatch):
    monkeypatch.setitem(sys.modules, "tabicl", types.ModuleType("tabicl"))
    stack = cb.preset("pretrained", task)
    assert stack == cb.preset("pretrained").for_task(task)
    members = dict(stack.members)
    assert members.pop("tabicl") == cb.learner("tabicl")
    assert stack.replace(members=members) == cb.preset("default", task)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "tabicl", None)
    with pytest.raises(cb.SpecError, match=r"combinator-ml\[pretrained\]"):
        cb.preset("pretrained")
