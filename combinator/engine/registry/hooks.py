"""The hooks that a plugin may implement. It is found through the entry-point group `combinator`."""

from collections.abc import Mapping
from typing import Any

import pluggy

from combinator.contracts.booster import Booster
from combinator.contracts.combiner import Combiner
from combinator.contracts.exporting import Exporter
from combinator.contracts.learner import Learner
from combinator.contracts.loss import Loss
from combinator.contracts.metric import Metric
from combinator.data.targets import Target

PROJECT = "combinator"
hookimpl = pluggy.HookimplMarker(PROJECT)
"""The decorator that marks a plugin's function as a hook, such as `combinator_learners`."""
hookspec = pluggy.HookspecMarker(PROJECT)


@hookspec
def combinator_learners() -> Mapping[str, type[Learner]] | None:
    """Learner classes by name."""


@hookspec
def combinator_combiners() -> Mapping[str, type[Combiner]] | None:
    """Combiner classes by name."""


@hookspec
def combinator_boosters() -> Mapping[str, type[Booster]] | None:
    """Booster classes by name."""


@hookspec
def combinator_losses() -> Mapping[str, type[Loss]] | None:
    """Loss classes by name."""


@hookspec
def combinator_metrics() -> Mapping[str, type[Metric]] | None:
    """Metric classes by name."""


@hookspec
def combinator_exporters() -> Mapping[str, Exporter] | None:
    """By the name of a format, a function from an `Exportable` to the bytes of a file."""


@hookspec
def combinator_targets() -> Mapping[str, type[Target]] | None:
    """Kinds of target by name, which is each one's `task`."""


@hookspec(firstresult=True)
def combinator_claim(task: str, y: Any) -> Target | None:
    """A kind that takes this `y` from the usual one of the task, or None. It has a `stand_in`."""


@hookspec(firstresult=True)
def combinator_fit(
    estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any
) -> Any:
    """What the estimator is to `adopt`, if the plugin fits such an `X` itself; or else None."""


@hookspec(firstresult=True)
def combinator_adapt(obj: object) -> Learner | None:
    """A snapshot of a foreign object as a learner, or None if it is not this plugin's kind."""


# The core alone implements the hooks below. Other libraries ask an estimator itself for these
# things, which only the layers above it can make.


@hookspec(firstresult=True)
def combinator_notebook_view(estimator: Any) -> str | None:
    """The HTML with which a notebook shows a fitted estimator."""


@hookspec(firstresult=True)
def combinator_pack(attributes: dict[str, Any]) -> dict[str, Any] | None:
    """An estimator's attributes as the plain data that skops stores."""


@hookspec(firstresult=True)
def combinator_unpack(packed: dict[str, Any]) -> dict[str, Any] | None:
    """The attributes that `combinator_pack` was given."""
