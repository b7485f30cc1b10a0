"""Bag, stack and boost any learners, without leaks.

The public names are listed in `__init__.pyi`. Each loads on first use, which keeps imports quick.
"""

import importlib

import lazy_loader

_load, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted([*__all__, "Encode"])


def __dir__() -> list[str]:
    return list(__all__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib import metadata  # slow to import, and seldom needed

        return metadata.version("combinator-ml")
    if name == "Encode":  # the one name here that a bundled plugin defines
        return importlib.import_module("combinator_encode").Encode
    return _load(name)
