"""Bundled recipes, kept beside this file as the `[ensemble]` part of a spec."""

import tomllib
from importlib import resources

from combinator.contracts.learner import Learner
from combinator.errors import SpecError, suggest
from combinator.specs.building import resolve
from combinator.specs.plain import from_plain

NAMES = ("default",)


def preset(name: str) -> Learner:
    """A bundled recipe."""
    if name not in NAMES:
        raise SpecError(f'unknown preset "{name}". {suggest(name, NAMES)}')
    text = resources.files(__name__).joinpath(f"{name}.toml").read_text(encoding="utf-8")
    learner: Learner = resolve(from_plain(tomllib.loads(text)["ensemble"]), Learner)
    return learner
