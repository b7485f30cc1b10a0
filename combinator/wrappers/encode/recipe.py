"""`Encode`: the wrappers that a table needs, and no others."""

import attrs

from combinator.contracts.abilities import Prepares, WrapsMembers, ability
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner, Model, Traits
from combinator.data.dataset import Data
from combinator.data.wild_cells import wild_cells
from combinator.members.guards import check
from combinator.wrappers.blank_wild import BlankWild
from combinator.wrappers.encode.calendar import Calendar
from combinator.wrappers.encode.digest import Digest, needs_digest
from combinator.wrappers.encode.scores import Scored
from combinator.wrappers.encode.terms import needs_scores
from combinator.wrappers.select import Select
from combinator.wrappers.wrapper import Wrapper


@attrs.frozen
class Encode(Wrapper):
    """Shows its learner what dates, free text and columns of many levels say.

    A date gains its calendar parts. Text and many levels gain scores from small sparse models of
    the target, and no row's score has seen its own target, its group or its future. A wild cell
    counts as missing. On a table with none of these, the learner is fitted as it is alone. Around a
    `Stack` it encodes for each member, inside the stack's folds, so held-out losses stay honest.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        What is fitted on the wider table.

    Examples
    --------
    >>> import pandas as pd
    >>> import combinator as cb
    >>> X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=70)})
    >>> sales = 10 * (X["day"].dt.day_of_week == 5)
    >>> model = cb.Regressor(cb.Encode("stump")).fit(X, sales)
    >>> model.predict(pd.DataFrame({"day": ["2024-03-15", "2024-03-16"]})).round()
    array([ 0., 10.])
    """

    @property
    def traits(self) -> Traits:
        return attrs.evolve(super().traits, text=True, sparse=True)

    def offers(self, protocol: type) -> bool:
        # A refitter is made before there is a target, from which scores would be learnt.
        return protocol is not Prepares and super().offers(protocol)

    def for_data(self, data: Data) -> Learner:
        learner = self.learner.for_task(data.task)
        if ensemble := ability(learner, WrapsMembers):
            return ensemble.wrapping("encode")
        if isinstance(learner, Select) and learner.finds_all(data.x):
            # Left inside, it would drop what is added for the very columns that it names.
            return learner.replace(learner=Encode(learner.learner))
        if needs_digest(data.x) and not learner.traits.sparse:
            learner = Digest(learner)
        if needs_scores(data.x) and not learner.traits.text:
            learner = Scored(learner)
        if any(column.kind == "date" for column in data.x.columns):
            learner = Calendar(learner)
        if not data.x.is_sparse and wild_cells(data.x):
            learner = BlankWild(learner)
        return learner.for_data(data)

    def check(self, data: Data) -> None:
        check(self.for_data(data), data)

    def fit(self, data: Data, context: Context) -> Model:
        return context.fit(self, data)
