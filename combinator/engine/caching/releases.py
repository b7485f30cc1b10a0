"""Which released version a module's code belongs to."""

import functools
import sys
from importlib import metadata
from pathlib import Path


def release_of(module: str) -> str | None:
    """None for code that can change while its version stays: scripts, notebooks, checkouts."""
    package = module.partition(".")[0]
    if package == "__main__" or package not in sys.modules:
        return None
    return _release(package)


@functools.cache
def _release(package: str) -> str | None:
    if package in sys.stdlib_module_names:
        return "{}.{}".format(*sys.version_info)
    if package in (ours := _our_packages()):
        return ours[package]
    module = sys.modules[package]
    places = [getattr(module, "__file__", None) or "", *getattr(module, "__path__", ())]
    if not any({"site-packages", "dist-packages"} & {*Path(place).parts} for place in places):
        return None
    if isinstance(version := getattr(module, "__version__", None), str):
        return version
    names = metadata.packages_distributions().get(package, ())  # slow, so it comes last
    return " ".join(map(metadata.version, sorted(names))) or None


@functools.cache
def _our_packages() -> dict[str, str]:
    ours = metadata.distribution("combinator-ml")
    packages = (entry.module.partition(".")[0] for entry in ours.entry_points)
    return dict.fromkeys(packages, ours.version)
