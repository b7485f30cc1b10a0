"""The loss that a fit will use."""

import tomllib
from typing import Any

import attrs

from combinator.contracts.learner import Learner
from combinator.contracts.loss import Loss, RelativeLoss
from combinator.data.dataset import Data
from combinator.data.targets import Task
from combinator.engine.specs.building import kind_of, resolve
from combinator.engine.specs.paths import learners_in
from combinator.errors import SpecError, located


def as_loss(value: Any) -> Loss | None:
    with located("loss"):
        return None if value is None else resolve(value, Loss)


def own_loss(learner: Learner, task: Task) -> Loss | None:
    """The recipe's `loss`; else its combining learner's; else one that all its learners share."""
    parameters = learner.for_task(task).parameters()
    if isinstance(loss := parameters.get("loss"), Loss):
        return loss if task in loss.tasks and not isinstance(loss, RelativeLoss) else None
    if isinstance(last := parameters.get("combiner"), Learner):
        return own_loss(last, task)
    inner = (part for key in parameters for part in learners_in(key, parameters[key]).values())
    losses = [own_loss(part, task) for part in inner]
    return losses[0] if losses and all(loss == losses[0] for loss in losses) else None


def loss_label(loss: Loss) -> str:
    """Such as "poisson" or "quantile(level=0.9)". Fields that have no repr are left out."""
    kind: type = type(loss)
    hidden = (
        {field.alias for field in attrs.fields(kind) if not field.repr} if attrs.has(kind) else ()
    )
    shown = ((key, value) for key, value in loss.parameters().items() if key not in hidden)
    given = [f"{key}={value}" for key, value in shown if value is not None]
    return f"{kind_of(loss)}({', '.join(given)})" if given else kind_of(loss)


def loss_from_label(label: str) -> Loss | None:
    """The inverse of `loss_label`."""
    name, bracket, rest = label.strip().partition("(")
    if not bracket:
        return as_loss(name)
    try:
        parameters = tomllib.loads(f"given = {{{rest.removesuffix(')')}}}")["given"]
    except (ValueError, RecursionError) as error:
        raise SpecError("write its parameters as in quantile(level=0.9).", "loss") from error
    return as_loss({**parameters, "kind": name.strip()})


def loss_for(loss: Loss | None, data: Data, *, for_boost: bool = False) -> Loss:
    """The given loss, checked against the data; by default squared error or log loss."""
    if loss is None:
        default: Loss = resolve(data.target.loss, Loss)
        return default.for_data(data)
    if data.task not in loss.tasks:
        raise SpecError(f'the loss "{kind_of(loss)}" does not serve {data.task}.', "loss")
    if isinstance(loss, RelativeLoss) and not for_boost:
        raise SpecError(
            f'the loss "{kind_of(loss)}" only compares rows with one another, so it cannot judge '
            "predictions. Give it to a boost, and leave this one unset.",
            "loss",
        )
    with located("loss"):
        loss.check_targets(data)
    return loss.for_data(data)
