"""`Encode`: the wrappers that a table needs, and no others."""

from pathlib import Path
from typing import Any

import attrs

from combinator import Select, Stack
from combinator.plugin import (
    Change,
    Context,
    Data,
    Features,
    Learner,
    Model,
    Prepares,
    Traits,
    Wrapper,
    WrapsMembers,
    WrapsWhole,
    ability,
    check,
    has_rich_text,
    walk,
    warn,
)
from combinator_encode.blank_wild import BlankWild, has_wild_cells
from combinator_encode.calendar import Calendar
from combinator_encode.digest import Digest, needs_digest
from combinator_encode.embeddings import embeddings_of, unread_columns, vector_columns
from combinator_encode.paired import Paired
from combinator_encode.ratios import Ratios
from combinator_encode.scores import Scored


def _as_name(model: str | Path | None) -> str | None:
    return str(model) if isinstance(model, Path) else model


@attrs.frozen
class Encode(Wrapper, WrapsWhole):
    """Shows its learner what dates, free text and columns of many levels say.

    A date gains its calendar parts. Text and many levels gain scores from small sparse models of
    the target, and no row's score has seen its own target, its group or its future. A wild cell
    counts as missing. On a table with none of these, the learner is fitted as it is alone. Around a
    `Stack` it encodes for each member, inside the stack's folds, so held-out losses stay honest.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        What is fitted on the wider table.
    embed : str, optional
        A sentence-embedding model, by its name on Hugging Face or its folder. Free text is then
        also shown as that model reads it. This needs the extra `embed`. With or without it, a
        column of equally long vectors is read as numbers.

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

    embed: str | None = attrs.field(default=None, converter=_as_name)

    @property
    def traits(self) -> Traits:
        return attrs.evolve(super().traits, text=True, sparse=True)

    def offers(self, protocol: type) -> bool:
        # A refitter is made before there is a target, from which scores would be learnt.
        return protocol is not Prepares and super().offers(protocol)

    def for_data(self, data: Data) -> Learner:
        learner = self.learner.for_task(data.task)
        if self._embeds(data.x) and (placed := self._embedding(learner, data.x)):
            return placed
        if ensemble := ability(learner, WrapsMembers):
            return ensemble.wrapping("encode")
        if isinstance(learner, Select) and learner.finds_all(data.x):
            # Left inside, it would drop what is added for the very columns that it names.
            return learner.replace(learner=Encode(learner.learner))
        if isinstance(learner, Wrapper) and learner.traits.spreads and learner.keeps_columns:
            # Next to the ensemble, it can see to it that the held-out figures are honest.
            return learner.replace(learner=Encode(learner.learner))
        if vector_columns(data.x):
            return self._widening(learner)
        return _around(learner, data.x).for_data(data)

    def _embeds(self, x: Features) -> bool:
        return self.embed is not None and bool(unread_columns(x))

    def _embedding(self, learner: Any, x: Features) -> Learner | None:
        """Text is embedded for a whole ensemble, but only after any choice of columns."""
        if isinstance(learner, Select) and learner.finds_all(x):
            if not self._embeds(learner.features(x)):
                return None
            return learner.replace(learner=self.replace(learner=learner.learner))
        if isinstance(learner, Stack) and any(isinstance(p, Select) for _, p in walk(learner)):
            stack: Any = learner.wrapping("encode")
            members = {name: self.replace(learner=own) for name, own in stack.members.items()}
            placed: Learner = stack.replace(members=members, wrapper=None)
            return placed
        return self._widening(learner)

    def _widening(self, learner: Learner) -> "Encode":
        """This one adds the vectors' columns, and the one inside does the rest."""
        return self if isinstance(learner, Encode) else self.replace(learner=Encode(learner))

    def survey(self, x: Features) -> Change:
        return embeddings_of(x, self.embed)

    def fit_whole(self, data: Data, context: Context, fits: int) -> Model | None:
        stack: Any = self.learner
        parts = [part for path, part in walk(stack) if path]
        is_digested = needs_digest(data.x)
        if not (is_digested or has_rich_text(data.x)) or any(map(_needs_own_columns, parts)):
            return None
        if vector_columns(data.x):
            return None
        wrapper = (Digest if is_digested else Scored)(_around(stack, data.x, learns=False))
        return wrapper.fit_once(data, context, fits, stack.cv)

    def check(self, data: Data) -> None:
        if self.embed is not None and not self._embeds(data.x):
            warn(f'"{self.embed}" is not used, since no column holds free text. Leave out embed.')
        if (recipe := self.for_data(data)) is self:
            super().check(data)
        else:
            check(recipe, data)

    def fit(self, data: Data, context: Context) -> Model:
        if self.for_data(data) is self:
            return super().fit(data, context)
        fitted: Model = context.fit(self, data)
        return fitted


def _around(learner: Learner, x: Features, *, learns: bool = True) -> Learner:
    """The wrappers that this table needs; without `learns`, only those that read no target."""
    if learns and needs_digest(x) and not learner.traits.sparse:
        learner = Digest(learner)
    if learns and has_rich_text(x) and not learner.traits.text:
        learner = _scored(learner)
    if any(column.kind in ("date", "time of day") for column in x.columns):
        learner = Calendar(learner)
    if not x.is_sparse and has_wild_cells(x):
        learner = BlankWild(learner)
    return learner


def _scored(learner: Learner) -> Learner:
    """Ratios are of the user's own columns, so the scores are added after them."""
    if isinstance(learner, Ratios):
        return learner.replace(learner=Scored(learner.learner))
    return Scored(learner)


def _needs_own_columns(part: object) -> bool:
    """A choice of columns would drop shared scores, and a pipeline wants the user's frame."""
    reads_text = isinstance(part, Learner) and part.traits.text and not isinstance(part, Paired)
    return isinstance(part, Select) or reads_text
