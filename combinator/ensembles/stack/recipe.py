"""Stacking: members merged by a combiner that learns from their held-out predictions."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, Self

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.bundled.combiners.by_learner import as_combiner, combiner_for
from combinator.bundled.combiners.combining import check_combiner, fit_combiner
from combinator.bundled.combiners.fixed_rules import Mean
from combinator.bundled.combiners.least_loss import Simplex
from combinator.bundled.losses.choosing import as_loss, loss_for
from combinator.contracts.abilities import CountsFits, DependsOnSize, Split, WrapsMembers, ability
from combinator.contracts.combiner import Blends, Combination, Combiner, HeldOut
from combinator.contracts.context import Context
from combinator.contracts.fields import Count
from combinator.contracts.learner import Learner, Model, Traits
from combinator.contracts.lightening import Regroups
from combinator.contracts.loss import Loss
from combinator.contracts.parts import FitsParts, Parts
from combinator.data.dataset import Data
from combinator.data.ranges import LARGEST, natural_range
from combinator.data.targets import EVERY_TASK, Task
from combinator.data.wild_cells import without_wild_rows
from combinator.engine.members.guards import as_members, check, check_rules
from combinator.engine.resampling.cv import as_cv, folds_of, most_splits
from combinator.engine.resampling.fewer_folds import fewer_folds
from combinator.engine.specs.building import kind_of, resolve
from combinator.ensembles.class_checks import check_classes
from combinator.ensembles.stack import on_parts
from combinator.ensembles.stack.haste import HELD_OUT_IN_HASTE, WrapsWhole
from combinator.ensembles.stack.leak_guards import (
    check_fold_sizes,
    refuse_leave_one_out,
    safe_count,
)
from combinator.ensembles.stack.members import MemberDropped, Members
from combinator.ensembles.stack.model import StackModel
from combinator.ensembles.stack.sampling import HoldOutPlan
from combinator.ensembles.stack.second_layer import FOR_FIRST_LAYER, SecondLayer, check_names
from combinator.ensembles.stack.sizes import (
    LONG_ROWS,
    Limits,
    is_long,
    warn_of_unknown_names,
    within,
)
from combinator.ensembles.stack.steps import collect, combine, refit
from combinator.errors import DataError, SpecError, located, warn
from combinator.stateful import State


@attrs.frozen
class Stack(Learner, Blends, Regroups, CountsFits, DependsOnSize, WrapsMembers, FitsParts):
    """Merges members by a combiner that learns from their held-out predictions.

    Parameters
    ----------
    members : mapping or list of learners
        Recipes, registry names or foreign estimators. Those in a list are named by their kind.
    combiner : Combiner, Learner or str, default "simplex"
        How the predictions are merged. Any learner may serve.
    cv : str, int, float, folds, splitter or index pairs, default "auto"
        How rows are held out. "auto" lets each member use its cheapest honest way.
    loss : Loss or str, optional
        Weighs and ranks the members. By default it is the squared error or the log loss.
    passthrough : bool, default False
        Show a learner that serves as the combiner the table's columns too.
    on_error : {"raise", "drop"}, default "raise"
        "drop" leaves out a member that fails, with a warning.
    keep_all : bool, default False
        Fit members of weight 0 on all rows too, so that `predict_members` has them.
    wrapper : str, optional
        The name of a wrapper that is put around each member, such as "encode".
    skip_above : mapping, optional
        For a member's name, limits on the table's `rows`, `columns`, `rows_per_column`, `classes`
        or `levels`, the most that any column has. Above any of its limits, the stack is fitted as
        if it lacked that member.
    skip_below : mapping, optional
        The same, for members that are left out below a limit.
    sample_above : mapping, optional
        For a member's name, the most rows that it learns from. On a longer table it gets a
        random sample of that size, and is judged on the same held-out rows as the others.
    most_held_out : int, optional
        Under `cv="auto"`, use only as many folds as hold out at most this many rows, or else one
        set of about this many. The other rows then have no held-out prediction.
    recall : bool, default False
        On a table with copies of rows, put the wrapper "recall" around the stack.
    bounded : bool, default False
        Keep predicted values in the target's natural range: of its sign, and a share within 0 to 1.
    omit_wild : bool, default False
        Leave out the few rows that hold a wild cell. They then have no held-out prediction.
    second_layer : list of str, optional
        The names of members that are shown the other members' held-out predictions beside the
        table's columns. The combiner weighs them as it does the rest. They are shown no
        leave-one-out or out-of-bag predictions, and without time only those of members that
        clearly beat a constant in folds of at least 20 rows or groups.
    sample_if_long : mapping, optional
        Takes the place of a member's `sample_above` on a table of more than 500,000 rows that is
        not held sparse.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[row] for row in range(20)], [3 * row for row in range(20)]
    >>> model = cb.Regressor(cb.Stack(["linear", "constant"], "best")).fit(X, y)
    >>> model.weights_
    {'linear': 1.0, 'constant': 0.0}
    """

    members: Mapping[str, Learner] = attrs.field(converter=as_members)
    combiner: Combiner | Learner = attrs.field(default=Simplex(), converter=as_combiner)
    cv: Any = attrs.field(default="auto", converter=as_cv)
    loss: Loss | None = attrs.field(default=None, converter=as_loss)
    passthrough: bool = False
    on_error: Literal["raise", "drop"] = "raise"
    keep_all: bool = attrs.field(default=False, kw_only=True)
    wrapper: str | None = attrs.field(default=None, kw_only=True)
    skip_above: Limits | None = attrs.field(default=None, kw_only=True)
    skip_below: Limits | None = attrs.field(default=None, kw_only=True)
    sample_above: Mapping[str, Count] | None = attrs.field(default=None, kw_only=True)
    most_held_out: Count | None = attrs.field(default=None, kw_only=True)
    recall: bool = attrs.field(default=False, kw_only=True)
    bounded: bool = attrs.field(default=False, kw_only=True)
    omit_wild: bool = attrs.field(default=False, kw_only=True)
    second_layer: tuple[str, ...] | None = attrs.field(default=None, kw_only=True)
    sample_if_long: Mapping[str, Count] | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        combiner_for(self.combiner, self.passthrough)
        self._wrapped()

    @property
    def traits(self) -> Traits:
        members = [member.traits for member in self._wrapped().values()]
        return Traits(
            tasks=EVERY_TASK,
            weights=True,
            missing=True,
            categories=True,
            text=all(member.text for member in members),
            sparse=all(member.sparse for member in members),
            abstains=all(member.abstains for member in members),
            spreads=True,
        )

    def replace(self, **changes: Any) -> Self:
        """A member that is dropped takes its limits, and its place in a layer, with it."""
        changed: Self = Learner.replace(self, **changes)
        gone = self.members.keys() - changed.members.keys()
        kept: dict[str, Any] = {
            argument: {name: limit for name, limit in limits.items() if name not in gone} or None
            for argument, limits in self._limits.items()
            if argument not in changes and gone & limits.keys()
        }
        if "second_layer" not in changes and gone & set(layer := self.second_layer or ()):
            kept["second_layer"] = tuple(name for name in layer if name not in gone) or None
        return Learner.replace(changed, **kept) if kept else changed

    def for_data(self, data: Data) -> Learner:
        if self.recall and data.copies is not None:
            table = {"kind": "recall", "learner": self.replace(recall=False)}
            recalling: Learner = resolve(table, Learner)
            return recalling
        if self.sample_if_long:
            return self._sampled(is_long(data)).for_data(data)
        if not (self.skip_above or self.skip_below):
            return self
        members = within(self.skip_below or {}, self.skip_above or {}, self.members, data)
        return self.replace(members=members, skip_above=None, skip_below=None)

    def as_applied(self, n_rows: int, prediction_shape: tuple[int, ...]) -> Learner:
        sampled = {
            name: most
            for name, most in (self.sample_above or {}).items()
            if name in self.members and n_rows > most
        }
        return self.replace(
            sample_above=sampled or None,
            sample_if_long=self.sample_if_long if n_rows > LONG_ROWS else None,
            most_held_out=self.most_held_out if n_rows > (self.most_held_out or 0) else None,
            bounded=self.bounded and not prediction_shape,
            recall=False,  # where it applies, `for_data` has made a wrapper of it
        )

    def check(self, data: Data) -> None:
        combiner = self._combiner
        if self.cv == "loo" and not combiner.traits.non_negative:
            refuse_leave_one_out(kind_of(self.combiner))
        warn_of_unknown_names(self._limits, self.members)
        check_names(self.second_layer or (), self.members, self.cv)
        data = folds_of(self.cv).ordered(data)
        loss_for(self.loss, data)
        check_combiner(combiner, list(self.members), data)
        members = self._wrapped()
        if data.x.is_large:  # a skipped wrapper would make its table only to be checked
            members = within({}, self.skip_above or {}, members, data)
        for name, member in members.items():
            with located("members", name):
                check(member, data)

    def most_fits(self, task: Task, rows: int) -> dict[str, tuple[int, Task]]:
        if not self.passthrough:
            members = dict.fromkeys(self.members, "constant")
            check_rules(
                self.replace(members=members, cv="loo" if self.cv == "loo" else "auto"), task
            )
        return {"members": (1 + self._holds_out * most_splits(self.cv, rows), task)}

    def fit(self, data: Data, context: Context) -> Model:
        data, combiner = folds_of(self.cv).ordered(data), self._combiner
        if context.deadline and (hurried := self._in_haste(data, context)) is not None:
            return hurried
        whole = data
        data, kept = without_wild_rows(whole) if self.omit_wild else (whole, None)
        kept = None if data is whole else kept
        first = dict(self._wrapped())
        later = {name: first.pop(name) for name in list(first) if name in (self.second_layer or ())}
        members = Members(first, data, context, self.on_error == "drop", self.sample_above)
        loss = loss_for(self.loss, data)
        limits = self._range(whole, loss)
        splits: Sequence[Split] = ()
        if self._holds_out:
            splits = self._splits(data, context)
            combiner = combiner if splits else Mean()
        plan = HoldOutPlan(data, self.cv, splits, combiner.traits.non_negative)
        wanted = plan.is_held.sum()
        if splits and self.most_held_out and self.cv == "auto":
            splits = fewer_folds(self.most_held_out, splits, data, context.child("folds"))
            plan = attrs.evolve(plan, splits=splits)
        if later and not any(map(plan.is_in_folds, first.values())):
            plan = attrs.evolve(plan, row_by_row=False)
        sooner = context.within(FOR_FIRST_LAYER * context.seconds_left) if later else context
        only = None
        if splits and not later and not plan.is_held.all():  # a second layer reads every row
            only = np.flatnonzero(plan.is_held)
            kept = only if kept is None else kept[only]
        collected = collect(members, plan, sooner, only=only)
        fits = plan.fits
        fits = fits if fits is None or only is None else fits[only]
        layer = SecondLayer(later, plan, loss, context.child("second layer"))
        own = context.child("combiner")
        judging = own.child("cross-fit") if context.is_kept else None
        while True:
            with suppress(MemberDropped):
                collected |= layer.join(members, collected)
                names = tuple(name for name in self.members if name in members.recipes)
                made = fits, plan.row_by_row_among(members.recipes)
                combination, record = combine(
                    *(names, collected, combiner, whole, loss, own, judging, members.evidence),
                    *made,
                    kept=kept,
                    limits=limits,
                )
                if record and plan.is_held.sum() < wanted:
                    record = attrs.evolve(record, is_partial=True)
                fitted = refit(members, names, combination, self.keep_all)
                model = StackModel(
                    names,
                    fitted,
                    combination,
                    record,
                    members.dropped,
                    members.cut_short,
                    limits=limits,
                    second_layer=members.second_layer,
                    fit_seconds=dict(sorted(members.seconds.items())),
                )
                if context.is_outermost:
                    check_classes(model, model.on_table, record, whole)
                return model

    def check_parts(self) -> None:
        on_parts.check_folds(self.cv)
        if self._combiner.traits.needs_evidence:
            raise SpecError('parts give no evidence of all rows. Use "held_out".', "combiner")
        # A member with a limit on its rows is meant to be left out of a long table.
        if any("rows" not in (self.skip_above or {}).get(n, {}) for n in self.second_layer or ()):
            raise SpecError("a table in parts holds too few rows out for it.", "second_layer")

    def for_parts(self, like: Data, n_rows: int) -> Learner:
        return self._sampled(n_rows > LONG_ROWS).replace(recall=False).for_data(like)

    def fit_parts(self, parts: Parts, context: Context) -> tuple[Model, Mapping[str, str]]:
        first = {name: own for name, own in self._wrapped().items() if name in self.first_layer()}
        samples = on_parts.samples_of(self.sample_above or {}, parts.n_rows, parts.count)
        how = self.cv, self.on_error == "drop", self.omit_wild, context.seed, context.threads
        work = on_parts.PartWork(first, samples, parts.count, *how)
        loss = loss_for(self.loss, parts.sample)
        limits = self._range(parts.extent, loss)
        later = [name for name in self.members if name not in first]
        return on_parts.stacked(
            work, parts, self._combiner, loss, limits, self.keep_all, later, context
        )

    def restore(self, state: State) -> StackModel:
        return StackModel(**state)

    def blend(self, predictions: Floats, data: Data, context: Context) -> Combination:
        names, combiner = tuple(self.members), self._combiner
        if len(data):
            check_combiner(combiner, names, data)
        elif combiner.traits.needs_held_out:
            combiner = Mean()
        loss = loss_for(self.loss if len(data) else None, data)
        return fit_combiner(combiner, HeldOut(names, predictions, data.x, data, loss), context)

    def comparable(self) -> "Stack":
        learns = self._combiner.traits.needs_held_out
        return self.replace(keep_all=True, cv=5 if self.cv == "auto" and not learns else self.cv)

    def first_layer(self) -> Mapping[str, Learner]:
        later = self.second_layer or ()
        return {name: own for name, own in self.members.items() if name not in later}

    def regrouped(
        self, members: Mapping[str, Learner], sources: Mapping[str, str], combiner: Combiner
    ) -> "Stack":
        def renamed(most: Mapping[str, int]) -> dict[str, int] | None:
            return {name: most[old] for name, old in sources.items() if old in most} or None

        samples = {key: renamed(self._limits[key]) for key in ("sample_above", "sample_if_long")}
        unset = dict.fromkeys(["skip_above", "skip_below", "second_layer"])
        plain = {"passthrough": False, "keep_all": False, **samples}
        return self.replace(members=members, combiner=combiner, **plain, **unset)

    def wrapping(self, kind: str) -> "Stack":
        if self.wrapper == kind:
            return self
        return self.replace(members=self._wrapped(), wrapper=kind)

    def _in_haste(self, data: Data, context: Context) -> Model | None:
        """With the members' wrapper around the whole stack, and one set of rows held out."""
        if self.wrapper is None or self.cv not in ("auto", "time"):
            return None
        bare = self.replace(wrapper=None, cv=HELD_OUT_IN_HASTE)
        outer = ability(resolve({"kind": self.wrapper, "learner": bare}, Learner), WrapsWhole)
        fits = 1 + most_splits(self.cv, len(data))
        if self.most_held_out:
            fits = min(fits, 1 + math.ceil(fits * self.most_held_out / len(data)))
        return outer.fit_whole(data, context, fits) if outer else None

    def _wrapped(self) -> Mapping[str, Learner]:
        if self.wrapper is None:
            return self.members
        with located("wrapper"):
            tables = {n: {"kind": self.wrapper, "learner": m} for n, m in self.members.items()}
            return {name: resolve(table, Learner) for name, table in tables.items()}

    def _sampled(self, on_long_table: bool) -> Self:
        """With `sample_above` alone, into which `sample_if_long` goes if it applies."""
        further = self.sample_if_long if on_long_table else None
        samples = {**(self.sample_above or {}), **(further or {})}
        return self.replace(sample_above=samples or None, sample_if_long=None)

    def _range(self, data: Data, loss: Loss) -> tuple[float, float] | None:
        """The least and greatest prediction of the ensemble, if it has any."""
        limits = natural_range(data.y) if self.bounded and data.target.is_number else None
        if loss.has_log_link and not limits:  # such a loss is of a mean that is never negative
            return 0.0, LARGEST
        return limits

    @property
    def _limits(self) -> dict[str, Mapping[str, Any]]:
        """The arguments that name members."""
        arguments = "skip_above", "skip_below", "sample_above", "sample_if_long"
        return {argument: getattr(self, argument) or {} for argument in arguments}

    @property
    def _holds_out(self) -> bool:
        return self._combiner.traits.needs_held_out or self.cv != "auto" or bool(self.second_layer)

    @property
    def _combiner(self) -> Combiner:
        return combiner_for(self.combiner, self.passthrough)

    def _splits(self, data: Data, context: Context) -> Sequence[Split]:
        """The folds. An early fold of an outer ensemble may have too few rows for any."""
        cv = self.cv
        if cv == "auto" and not self._combiner.traits.non_negative:
            cv = safe_count(data, most_splits(cv, len(data)))
        try:
            splits = folds_of(cv).splits(data, context.child("folds"))
        except DataError:
            if context.is_outermost:
                raise
            warn(
                "A nested stack got too few rows, groups or periods to hold any out. There it "
                "takes the plain mean of its members."
            )
            return ()
        if not self._combiner.traits.non_negative:
            check_fold_sizes(splits, data, kind_of(self.combiner))
        return splits
