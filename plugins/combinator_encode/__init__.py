"""`Encode`, and the wrappers that it chooses for dates, text, sparse tables and wild cells."""

from combinator.plugin import Learner, hookimpl
from combinator_encode.blank_wild import BlankWild
from combinator_encode.calendar import Calendar
from combinator_encode.digest import Digest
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
        "scored": Scored,
    }
