"""A preset's stack, turned to another loss."""

from typing import Any

from combinator.contracts.learner import Learner
from combinator.contracts.loss import Loss
from combinator.data.targets import Target
from combinator.errors import SpecError


def aimed_stack(stack: Learner, loss: Loss, kind: Target) -> Learner:
    """Each member that takes the loss gets it. The others stay unless they would mislead."""
    if loss.form in ("squared", "log"):
        return stack.replace(loss=loss)
    # They predict a mean, which is no quantile, and under a link may be out of its range.
    has_link = type(loss).inverse_link is not Loss.inverse_link
    others_mislead = kind.is_number and (loss.form == "pinball" or has_link)
    parameters, members = stack.parameters(), {}
    for name, member in parameters["members"].items():
        if aimed := _aimed(member, loss):
            members[name] = aimed
        elif not others_mislead:
            members[name] = member
    limits = {name: limit for name, limit in parameters["skip_above"].items() if name in members}
    return stack.replace(members=members, loss=loss, skip_above=limits or None)


def _aimed(member: Learner, loss: Loss) -> Learner | None:
    """None if neither it nor a learner that it wraps has a `loss`, or this one is refused."""
    parameters = member.parameters()
    if "loss" not in parameters:
        inner = parameters.get("learner")
        aimed = _aimed(inner, loss) if isinstance(inner, Learner) else None
        return member.replace(learner=aimed) if aimed else None
    changes: dict[str, Any] = {"loss": loss}
    if isinstance(start := parameters.get("start"), Learner):
        changes["start"] = _aimed(start, loss) or start
    if parameters.get("sketch"):  # it serves only the log loss
        changes |= {"sketch": None, "sketch_rate": None}
    try:
        return member.replace(**changes)
    except SpecError:
        return None
