"""What `shrink` asks of recipes."""

from collections.abc import Mapping

from combinator.contracts.combiner import Combiner
from combinator.contracts.forwarding import Ability, forwarded
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data


@forwarded(lost_by=["anything"])
class Lightens(Ability):
    """A recipe of many like fits, which can do with fewer."""

    def lighter(self, data: Data, repeats: int) -> Mapping[str, Learner]:
        """Recipes of cheaper models, by words such as "40_rounds". Its own had these `Repeats`."""
        raise NotImplementedError


@forwarded(lost_by=["anything"])
class Regroups(Ability):
    """An ensemble's recipe that can weigh other members on the same held-out rows."""

    def comparable(self) -> Learner:
        """A recipe that predicts the same, but fits every member and records held-out rows."""
        raise NotImplementedError

    def first_layer(self) -> Mapping[str, Learner]:
        """The members that need no others."""
        raise NotImplementedError

    def regrouped(
        self, members: Mapping[str, Learner], sources: Mapping[str, str], combiner: Combiner
    ) -> Learner:
        """With just these members. `sources` names the old member whose place each one takes."""
        raise NotImplementedError
