"""Wrappers that add columns: `Encode` with those that it chooses, and `Nearest`."""

from combinator.plugin import Learner, hookimpl
from combinator_encode.blank_wild import BlankWild
from combinator_encode.calendar import Calendar
from combinator_encode.digest import Digest
from combinator_encode.nearest.recipe import Nearest
from combinator_encode.paired import Paired
from combinator_encode.ratios import Ratios
from combinator_encode.recipe import Encode
from combinator_encode.scores import Scored

__all__ = ["Encode"]


@hookimpl
def combinator_learners() -> dict[str, type[Learner]]:
    return {
        "blank_wild": BlankWild,
        "calendar": Calendar,
        "digest": Digest,
        "encode": Encode,
        "nearest": Nearest,
        "paired": Paired,
        "ratios": Ratios,
        "scored": Scored,
    }
