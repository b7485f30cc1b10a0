"""The loss that a fit will use."""

from typing import Any

from combinator.contracts.loss import Loss
from combinator.data.dataset import Data
from combinator.errors import SpecError, located
from combinator.losses.classes import Log
from combinator.losses.values import Squared
from combinator.specs.building import kind_of, resolve


def as_loss(value: Any) -> Loss | None:
    with located("loss"):
        return None if value is None else resolve(value, Loss)


def loss_for(loss: Loss | None, data: Data) -> Loss:
    """The given loss, checked against the data; by default squared error or log loss."""
    if loss is None:
        return Log() if data.n_classes else Squared()
    if data.task not in loss.tasks:
        raise SpecError(f'the loss "{kind_of(loss)}" does not serve {data.task}.', "loss")
    with located("loss"):
        loss.check_targets(data)
    return loss.for_data(data)
