"""A stack on a table in parts: each member is the mean of its fits on them."""

import functools
import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats, Ints
from combinator.contracts.abilities import HeldOutFit, Repeats, Votes, ability
from combinator.contracts.combiner import Combination, Combiner, Weighted
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.contracts.loss import Loss
from combinator.contracts.parts import Parts
from combinator.data.dataset import Data
from combinator.data.wild_cells import without_wild_rows
from combinator.engine.execution.runner import running
from combinator.engine.members.fitted import Fitted
from combinator.engine.resampling.cv import KFolds, OneSplit, TimeFolds, folds_of
from combinator.ensembles.bag.recipe import Bag
from combinator.ensembles.class_checks import check_classes
from combinator.ensembles.merged import Merged
from combinator.ensembles.stack.model import StackModel
from combinator.ensembles.stack.sampling import Sampler, sample_of
from combinator.ensembles.stack.steps import combine, needed
from combinator.errors import FitError, SpecError, located, warn


@attrs.frozen(eq=False, slots=False)
class Averaged(Merged, Repeats):
    """The mean of one learner's fits, which are named by their part: "0", "1", and so on."""

    stored_name = "combinator.Averaged"
    restored_by_recipe = False
    held_out = None

    fits: tuple[Fitted, ...]
    combination: Combination

    def _named(self) -> tuple[tuple[str, ...], Mapping[str, Fitted]]:
        members = {str(number): fitted for number, fitted in enumerate(self.fits)}
        return tuple(members), members

    def repeats(self) -> tuple[int, str]:
        return len(self.fits), "part"


@attrs.frozen(eq=False)
class PartFits:
    """One member's fits on some parts, and the sums of their held-out predictions and votes."""

    models: tuple[Fitted, ...] = ()
    predictions: Floats | float = 0.0
    votes: Floats | float = 0.0
    seconds: float = 0.0
    failure: str = ""
    n_rows: int = 0

    def __add__(self, other: "PartFits") -> "PartFits":
        return PartFits(
            self.models + other.models,
            self.predictions + other.predictions,
            self.votes + other.votes,
            self.seconds + other.seconds,
            self.failure or other.failure,
            self.n_rows + other.n_rows,
        )

    def __sizeof__(self) -> int:
        """By this a worker knows to put them on disk while they wait for their turn."""
        return np.asarray(self.predictions).nbytes + np.asarray(self.votes).nbytes

    def mean(self, learner: Learner, like: Data) -> Fitted:
        if (count := len(self.models)) == 1:
            return self.models[0]
        model = Averaged(self.models, Weighted(np.full(count, 1 / count)))
        return Fitted.of(model, Bag(learner, size=count), like.x, like.target)


@attrs.frozen(eq=False)
class PartWork:
    """What is done on each part.

    samples : for a member that learns from a sample, on how many parts, and how many rows of each.
    """

    recipes: Mapping[str, Learner]
    samples: Mapping[str, tuple[int, int]]
    count: int
    cv: Any
    may_drop: bool
    omit_wild: bool
    seed: int
    threads: int

    def __call__(self, number: int, data: Data, held: Data | None = None) -> dict[str, PartFits]:
        names = [name for name in self.recipes if self._is_on(name, number)]
        data = folds_of(self.cv).ordered(data)
        data = without_wild_rows(data)[0] if self.omit_wild else data
        with running(self.seed, self.threads) as context:
            own = context.child(f"part {number}")
            return {name: self._fit(name, data, held, own) for name in names}

    def _is_on(self, name: str, number: int) -> bool:
        """Samples start at a part that the member's name picks, so that no part bears them all."""
        if name not in self.samples:
            return True
        first = Context(self.seed).child(name).seed
        return (number - first) % self.count < self.samples[name][0]

    def _fit(self, name: str, data: Data, held: Data | None, context: Context) -> PartFits:
        started = time.perf_counter()
        if name in self.samples and (most := self.samples[name][1]) < len(data):
            sampler = Sampler(data, context.child("sample"))
            data = sample_of(data, sampler.of(np.arange(len(data)), most))
        # Intervals are the stack's. A member's own held-out rows would outweigh its model.
        own = context.child(name).replace(is_kept=False)
        try:
            with located("members", name):
                fitted = own.fit(self.recipes[name], data)
                fits = PartFits((fitted,), seconds=time.perf_counter() - started, n_rows=len(data))
                if held is None:
                    return fits
                predictions = fitted.predict(held.x)
                if not fitted.prediction.has_votes:
                    return attrs.evolve(fits, predictions=predictions)
                votes = fitted.votes(held.x) if ability(fitted, Votes) else predictions
                return attrs.evolve(fits, predictions=predictions, votes=votes)
        except FitError as error:
            if not self.may_drop:
                raise
            return PartFits(failure=error.message)


def stacked(
    work: PartWork,
    parts: Parts,
    combiner: Combiner,
    loss: Loss,
    limits: tuple[float, float] | None,
    keep_all: bool,
    second_layer: Sequence[str],
    context: Context,
) -> tuple[StackModel, dict[str, str]]:
    """The model, and what each of its members was fitted on."""
    by_fold, held, folds, is_refitted = parts.hold_out(work, merged)
    fits, dropped = without_failed(merged(by_fold))
    held, own = folds_of(work.cv).ordered(held), context.child("combiner")
    seconds = {name: member.seconds for name, member in sorted(fits.items())}
    names = tuple(name for name in work.recipes if name in fits)
    collected = {name: held_out([own[name] for own in by_fold], folds) for name in names}
    judging, made_by = own.child("cross-fit"), folds if len(by_fold) > 1 else None
    combination, record = combine(
        names, collected, combiner, held, loss, own, judging, fits=made_by, limits=limits
    )
    used = needed(names, work.recipes, combination, keep_all)
    if is_refitted:
        context.report(0.5)
        recipes = {name: work.recipes[name] for name in used}
        fits = parts.on_all_rows(attrs.evolve(work, recipes=recipes, may_drop=False), merged)
        seconds |= {name: seconds[name] + fits[name].seconds for name in used}
    fitted = {name: fits[name].mean(work.recipes[name], held) for name in used}
    model = StackModel(
        names, fitted, combination, record, dropped, limits=limits, fit_seconds=seconds
    )
    check_classes(model, fitted, record, held)
    context.report(1.0)
    last = by_fold[0] | (fits if is_refitted else {})
    fitted_on = {name: described(last[name], name in work.samples) for name in names}
    lacking = "".join(f"; without the second layer {name}" for name in second_layer)
    return model, fitted_on | {"ensemble": f"{len(held):,} held-out rows{lacking}"}


def held_out(by_fold: Sequence[PartFits], folds: Ints) -> HeldOutFit:
    """For each row, the mean over the parts of its own fold."""
    models, places = by_fold[0].models, (folds, np.arange(len(folds)))
    predictions = np.array([own.predictions for own in by_fold])[places] / len(models)
    if not models[0].prediction.has_votes:
        return HeldOutFit(predictions, None)
    votes = np.array([own.votes for own in by_fold])[places] / len(models)
    return HeldOutFit(predictions, None, votes)


def merged(results: Sequence[Mapping[str, PartFits]]) -> dict[str, PartFits]:
    names = dict.fromkeys(name for result in results for name in result)
    return {
        name: functools.reduce(PartFits.__add__, (own[name] for own in results if name in own))
        for name in names
    }


def samples_of(most_rows: Mapping[str, int], n_rows: int, count: int) -> dict[str, tuple[int, int]]:
    """Every part is a random sample, so a member's own comes from as few as hold enough rows."""
    needed = {name: math.ceil(most * count / n_rows) for name, most in most_rows.items()}
    return {
        name: (needed[name], most // needed[name])
        for name, most in most_rows.items()
        if most < n_rows
    }


def without_failed(fits: Mapping[str, PartFits]) -> tuple[dict[str, PartFits], dict[str, str]]:
    """The members that failed on no part, and why each of the others did."""
    dropped = {name: own.failure for name, own in fits.items() if own.failure}
    for name, why in dropped.items():
        if len(dropped) == len(fits):
            raise FitError(f"{why} Every other member failed too.", "members", name)
        warn(f'The member "{name}" was dropped: {why}')
    return {name: own for name, own in fits.items() if name not in dropped}, dropped


def described(fits: PartFits, is_sample: bool) -> str:
    parts = f" in {len(fits.models):,} parts, averaged" if len(fits.models) > 1 else ""
    return "a sample of " * is_sample + f"{fits.n_rows:,} rows{parts}"


def check_folds(cv: Any) -> None:
    match folds_of(cv):
        case KFolds() | OneSplit() | TimeFolds(window=None, start=None):
            return
    raise SpecError(
        'on a table in parts, one set of rows is held out. Use "auto", or folds in time with no '
        "window or start.",
        "cv",
    )
