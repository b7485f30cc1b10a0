"""Bag, stack and boost any learners, without leaks.

The public names are listed in `__init__.pyi`. Each loads on first use, which keeps imports quick.
"""

import importlib

import lazy_loader

_load, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
# The names that bundled plugins define, and their modules.
_OF_PLUGINS = {
    "Encode": "combinator_encode",
    "Forecaster": "combinator_forecast.forecaster",
    "Hazards": "combinator_survival.hazards",
    "Ordinal": "combinator_ordinal.estimator",
    "Survival": "combinator_survival.estimator",
}
__all__ = sorted([*__all__, *_OF_PLUGINS])


def __dir__() -> list[str]:
    return list(__all__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib import metadata  # slow to import, and seldom needed

        return metadata.version("combinator-ml")
    if name in _OF_PLUGINS:
        return getattr(importlib.import_module(_OF_PLUGINS[name]), name)
    return _load(name)
