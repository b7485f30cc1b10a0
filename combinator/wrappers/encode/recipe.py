"""`Encode`: the wrappers that a table needs, and no others."""

from typing import Any

import attrs

from combinator.contracts.abilities import Prepares, WrapsMembers, ability
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner, Model, Traits
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.wild_cells import wild_cells
from combinator.ensembles.stack.haste import Hurries, with_cut
from combinator.members.guards import check
from combinator.members.parts import learners_of
from combinator.resampling.cv import folds_of
from combinator.resampling.splits import hold_out_split
from combinator.wrappers.blank_wild import BlankWild
from combinator.wrappers.encode.calendar import Calendar
from combinator.wrappers.encode.cross_fitted import seconds_of
from combinator.wrappers.encode.digest import Digest, needs_digest
from combinator.wrappers.encode.scores import Scored
from combinator.wrappers.encode.terms import needs_scores
from combinator.wrappers.recall import Recall
from combinator.wrappers.select import Select
from combinator.wrappers.transform.recipe import Transform
from combinator.wrappers.wrapper import Wrapper

# A stack scores once for all folds, if scores in each would take more than this share of its time.
IN_FOLDS_SHARE, LEAST_FOR_HASTE = 0.2, 0.3
PENALTIES_TRIED = 3


@attrs.frozen
class Encode(Wrapper, Hurries):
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
        return protocol is Hurries or (protocol is not Prepares and super().offers(protocol))

    def for_data(self, data: Data) -> Learner:
        learner = self.learner.for_task(data.task)
        if ensemble := ability(learner, WrapsMembers):
            return ensemble.wrapping("encode")
        if isinstance(learner, Select) and learner.finds_all(data.x):
            # Left inside, it would drop what is added for the very columns that it names.
            return learner.replace(learner=Encode(learner.learner))
        if isinstance(learner, Wrapper) and learner.traits.spreads and _keeps_columns(learner):
            # Next to the ensemble, it can see to it that the held-out figures are honest.
            return learner.replace(learner=Encode(learner.learner))
        return _around(learner, data.x).for_data(data)

    def fit_in_haste(self, data: Data, context: Context, fits: int) -> Model | None:
        stack: Any = self.learner
        members = learners_of(stack).values()
        is_digested = needs_digest(data.x)
        if not (is_digested or needs_scores(data.x)) or any(map(_needs_own_columns, members)):
            return None
        wrapper = (Digest if is_digested else Scored)(_around(stack, data.x, learns=False))
        reading, fitting = wrapper.costs(data)[0]
        allowed = max(seconds_of(context, IN_FOLDS_SHARE), LEAST_FOR_HASTE)
        if reading + fits * PENALTIES_TRIED * fitting <= allowed:
            return None

        def fit(rows: Data) -> Any:
            [split] = folds_of(stack.cv).splits(rows, context.child("folds"))
            apart, own = wrapper.apart(split), context.within(context.seconds_left)
            apart.learn(rows, own.child("change"))  # first, to tell its cuts from the members'
            cut = "; ".join(
                [f"scored once, on {len(split.train):,} of {len(data):,} rows", *own.cuts[-1:]]
            )
            model = with_cut(apart.fit(rows, context), cut)
            context.cut_short(cut)
            return model

        if hold_out_split(data, stack.cv, context) is None:  # the stack itself will tell of that
            return None
        return wrapper.on_affordable_rows(fit, data, context)

    def check(self, data: Data) -> None:
        check(self.for_data(data), data)

    def fit(self, data: Data, context: Context) -> Model:
        return context.fit(self, data)


def _around(learner: Learner, x: Features, *, learns: bool = True) -> Learner:
    """The wrappers that this table needs; without `learns`, only those that read no target."""
    if learns and needs_digest(x) and not learner.traits.sparse:
        learner = Digest(learner)
    if learns and needs_scores(x) and not learner.traits.text:
        learner = Scored(learner)
    if any(column.kind in ("date", "time of day") for column in x.columns):
        learner = Calendar(learner)
    if not x.is_sparse and wild_cells(x):
        learner = BlankWild(learner)
    return learner


def _keeps_columns(wrapper: Wrapper) -> bool:
    """Whether it shows its learner the columns as they are."""
    changing = ("features", "survey", "learn", "for_data")
    is_plain = all(getattr(type(wrapper), name) is getattr(Wrapper, name) for name in changing)
    return is_plain or isinstance(wrapper, Transform | Recall)


def _needs_own_columns(learner: Learner) -> bool:
    """A choice of columns would drop shared scores, and a pipeline wants the user's frame."""
    parts = learners_of(learner).values()
    return isinstance(learner, Select) or learner.traits.text or any(map(_needs_own_columns, parts))
