"""From a recipe and a panel to fitted members and their forecasts from rolling origins."""

import functools
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_forecast.blend import Blend, Weighing
from combinator_forecast.lags import LagModel
from combinator_forecast.local import LocalModels
from combinator_forecast.origins import rolling_rows
from combinator_forecast.panel import Panel, Rows
from combinator_forecast.series import SeriesLearner

Member: TypeAlias = Blend | LagModel | LocalModels

REFITS = 2
# A stack with any other setting is about the rows of a table, and is fitted to the lags as it is.
ROLLING_SETTINGS = ("members", "combiner", "loss", "cv", "keep_all")
# The shares of the rolling origins after which the weights are learnt anew.
REWEIGHINGS = (0.1, 0.25, 0.55)


class Rolled(NamedTuple):
    """A member that was fitted on the whole history, and its forecasts of the rolling rows.

    members : (rows, members), if it is a stack.
    is_typical : False on rows that a stack had to forecast before it could learn any weights.
    """

    member: Member
    forecasts: cb.Floats
    members: cb.Floats
    is_typical: cb.Array


@attrs.frozen(eq=False, slots=False)
class Rolling:
    """The refits and the rows that all members of one fit share."""

    panel: Panel
    horizon: int
    blocks: list[tuple[int, Rows]]

    @classmethod
    def of(cls, learner: cb.Learner, panel: Panel, horizon: int) -> "Rolling":
        cv = learner.parameters()["cv"] if members_of(learner) else None
        refits = cv if isinstance(cv, int) else REFITS
        return cls(panel, horizon, rolling_rows(panel, horizon, refits))

    @functools.cached_property
    def rows(self) -> Rows:
        none = np.arange(0)
        parts = (rows for _, rows in self.blocks)
        return functools.reduce(Rows.then, parts, self.panel.rows_to(none, none))

    def fit(self, learner: cb.Learner, context: cb.Context) -> Rolled:
        if members := members_of(learner):
            return self._stack(learner, members, context)
        share = 1 / (len(self.blocks) + 1)

        def fit(number: int) -> tuple[Member, cb.Floats]:
            if number == len(self.blocks):
                return self._fit(learner, self.panel, context.child("all", share)), np.empty(0)
            cutoff, rows = self.blocks[number]
            own = context.child(f"origin {number}", share).replace(is_kept=False)
            member = self._fit(learner, self.panel.until(cutoff), own)
            return member, member.forecast(self.panel, rows)

        fits = context.map(fit, range(len(self.blocks) + 1))
        forecasts = self.panel.bounded(self.rows, np.concatenate([own for _, own in fits]))
        return Rolled(fits[-1][0], forecasts, forecasts[:, None], np.ones(len(forecasts), bool))

    def _fit(self, learner: cb.Learner, panel: Panel, context: cb.Context) -> Member:
        if isinstance(learner, SeriesLearner):
            return LocalModels.of(learner, panel, context)
        try:
            return LagModel.of(learner, panel, self.horizon, context)
        except cb.DataError as error:  # the row that it names is none of the user's
            raise cb.SpecError(
                "in a forecaster, a learner of columns is fitted to scaled changes of either sign, "
                f"which this one cannot take. Of those it says: {error.message}",
                *error.path,
            ) from error

    def _stack(
        self, learner: cb.Learner, members: Mapping[str, cb.Learner], context: cb.Context
    ) -> Rolled:
        def fit(name: str) -> Rolled:
            with cb.located("members", name):
                return self.fit(members[name], context.child(name, 1 / len(members)))

        stack = cb.ability(learner, cb.Blends)
        assert stack is not None
        names, panel, rows = tuple(members), self.panel, self.rows
        fits = context.map(fit, names)
        forecasts = np.column_stack([own.forecasts for own in fits])

        def weighing_at(period: float) -> Weighing:
            seen = rows.period <= period
            own = context.child("combiner")
            return Weighing.of(stack, names, panel, rows.take(seen), forecasts[seen], own)

        final = weighing_at(np.inf)
        combined, is_typical = np.empty(len(rows)), np.all([own.is_typical for own in fits], axis=0)
        origins = np.unique(rows.origin)
        for part in np.split(origins, [int(share * len(origins)) for share in REWEIGHINGS]):
            if len(part):
                weighing, own = weighing_at(part[0]), np.isin(rows.origin, part)
                combined[own] = weighing.combine(panel, rows.take(own), forecasts[own])
                is_typical[own] &= weighing.is_learnt == final.is_learnt
        blend = Blend({name: own.member for name, own in zip(names, fits, strict=True)}, final)
        return Rolled(blend, combined, forecasts, is_typical)


def members_of(learner: cb.Learner) -> dict[str, cb.Learner]:
    """Those of a stack that is weighed from rolling origins; none for any other recipe."""
    if cb.ability(learner, cb.Blends) is None or _table_setting(learner):
        return {}
    return {name: own.for_task("forecast") for name, own in learner.parameters()["members"].items()}


def check_recipe(learner: cb.Learner, data: cb.Data) -> None:
    """Refuse, before any work, what cannot forecast. `data` stands in for the table of lags."""
    if members := members_of(learner):
        loss = learner.parameters()["loss"]
        is_off_centre = loss is not None and loss.form == "pinball" and loss.pinball_level != 0.5
        if is_off_centre and any(isinstance(own, SeriesLearner) for own in members.values()):
            raise cb.SpecError(
                "members for one series forecast its centre, and no weights make that a quantile. "
                "Leave the loss out, and read the quantile off the forecast's interval.",
                "loss",
            )
        for name, member in members.items():
            with cb.located("members", name):
                check_recipe(member, data)
    elif not isinstance(learner, SeriesLearner):
        if any(part.parameters().get("embed") for _, part in cb.walk(learner)):
            raise cb.SpecError("A forecaster reads no free text, so leave out embed.")
        reads_series = any(isinstance(part, SeriesLearner) for _, part in cb.walk(learner))
        is_stack = cb.ability(learner, cb.Blends) is not None
        if reads_series and is_stack and (key := _table_setting(learner)):
            raise cb.SpecError(
                "this value is for a stack on a table, but some members here read one series at a "
                "time. Leave it out, or give it to an inner stack of the other members.",
                key,
            )
        if reads_series:
            cb.check(learner, data)


def _table_setting(stack: cb.Learner) -> str | None:
    given, signature = stack.parameters(), stack.signature()
    if not (isinstance(given["cv"], int) or given["cv"] in ("auto", "time")):
        return "cv"
    others = (key for key in given if key not in ROLLING_SETTINGS)
    return next((key for key in others if given[key] != signature[key].default), None)
