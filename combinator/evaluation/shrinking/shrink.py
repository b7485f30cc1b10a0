"""`shrink`: the cheapest model whose held-out loss is near that of a given one."""

import copy
import itertools
import numbers
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import attrs
import numpy as np

from combinator.arrays import known_rows
from combinator.contracts.context import Context
from combinator.contracts.fields import NonNegative, conform
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.data.training import read_training
from combinator.engine.execution.threads import native_limits
from combinator.engine.members.fitted import Fitted
from combinator.engine.resampling.cv import ordered_by
from combinator.engine.specs.building import kind_of
from combinator.ensembles.record import Record, record_of
from combinator.errors import CombinatorWarning, DataError, SpecError, located
from combinator.estimators.base import Estimator
from combinator.evaluation.shrinking.candidates import (
    Candidate,
    Frame,
    frame_around,
    frame_of,
    lighter,
    members_of,
)
from combinator.evaluation.shrinking.on_sample import taught_by
from combinator.evaluation.shrinking.same_rows import check_outcomes, check_table
from combinator.evaluation.shrinking.search import Ledger, Team, teams_within
from combinator.evaluation.shrinking.size import size_of
from combinator.evaluation.shrinking.student import STUDENT, student_of

Fit = TypeVar("Fit", bound=Estimator)
# Asking one more member about a row takes about as long as reading this many bytes of state.
MEMBER_BYTES = 20_000
MOST_REFITS = 4


def shrink(
    model: Fit,
    X: Any,
    y: Any,
    tolerance: float = 0.02,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
) -> Fit:
    """Find the cheapest model whose held-out loss is within `tolerance` of this one's.

    It tries fewer members with new weights, one fit in place of the folds' models, fewer rounds
    and draws, and a small boost that the ensemble teaches. Cost is the size of a model's state,
    so the same seed gives the same result.

    Parameters
    ----------
    model : Estimator
        A fitted or loaded estimator. It is left as it is. Without a whole number as its
        `random_state`, it is fitted once more, so that every candidate meets the same folds.
    X, y : table and array-like
        The rows of its fit, in their order. If it was fitted in parts, a random sample in memory,
        on which only the taught boost is tried.
    tolerance : float, default 0.02
        The share by which the held-out loss may rise, after an allowance for choosing among many
        candidates. With several targets, it holds for each.
    sample_weight, groups, time : array-like of shape (rows,), optional
        As they were given to `fit`.

    Returns
    -------
    Estimator
        A fitted one with the same settings, whose `learner` is the smaller recipe; or a copy of
        the model, if nothing cheaper is good enough. Its `shrinking_` compares the two.

    Raises
    ------
    DataError
        If these are not the rows of the fit, or none of them can be held out.
    SpecError
        If the model is a forecaster, or no estimator.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[row] for row in range(40)], [3 * row + row % 3 for row in range(40)]
    >>> model = cb.Regressor(cb.Stack(["linear", "tree"], "mean"), random_state=0).fit(X, y)
    >>> cb.shrink(model, X, y).weights_
    {'linear': 1.0}
    """
    with located("tolerance"):
        tolerance = conform(tolerance, NonNegative)
    if not isinstance(model, Estimator):
        raise SpecError(f"shrink takes a fitted estimator, not a {type(model).__name__}.")
    if type(model).fit_training is not Estimator.fit_training:
        raise SpecError(
            f"A {type(model).__name__} cannot be shrunk, since it holds rows out in its own way. "
            "Fit it with fewer members."
        )
    result = model.fitted_result()
    # The fit has said all that there is to say about these rows.
    with warnings.catch_warnings(action="ignore", category=CombinatorWarning):
        arguments = X, y, sample_weight, groups, time
        if "ensemble" in result.fitted_on:
            return _on_sample(model, arguments, tolerance)
        bench = _Bench(model, arguments)
        kept, figures = _smallest(model, bench, tolerance)
    own = attrs.evolve(kept.fitted_result(), reading=result.reading, shrinking=figures)
    shrunk = _like(model, kept.learner, random_state=kept.random_state)
    return shrunk.adopt(own)


def _on_sample(model: Fit, arguments: tuple[Any, ...], tolerance: float) -> Fit:
    """For a model that was fitted in parts."""
    given = model.fitted_result()
    kept, excess = taught_by(model, arguments, tolerance) or (given, 0.0)
    figures = {
        name: _row(own.fitted.model.fitted, own.fitted, added)
        for name, own, added in (("given", given, 0.0), ("kept", kept, excess))
    }
    shrunk = _like(model, model.learner if kept is given else kept.fitted.learner)
    return shrunk.adopt(attrs.evolve(kept, shrinking=figures))


class _Bench:
    """Fits other recipes on the model's rows. Members that two fits share are fitted once."""

    def __init__(self, model: Estimator, arguments: tuple[Any, ...]) -> None:
        X, y, weight, groups, time = self._arguments = arguments
        stand_in = model.stand_in_for(y)
        kind = stand_in.kind if stand_in else model.target_kind()
        training = read_training(X, y, kind, weight, groups, time, model.roles)
        check_table(model.fitted_result(), training)
        self.as_given, data = training.data, ordered_by(model.recipe(), training.data)
        self.problems: list[Data] = [*stand_in.problems(data).values()] if stand_in else [data]
        if len(fits := _fits_of(model)) != len(self.problems):
            raise DataError(f"The fit had {len(fits)} target(s), but y has {len(self.problems)}.")
        for fitted, own in zip(fits, self.problems, strict=True):
            if record := record_of(fitted):
                check_outcomes(record, own)
        self.is_seeded = isinstance(model.random_state, numbers.Integral)
        seed = model.random_state if self.is_seeded else 0
        self.context = Context(int(seed) % 2**31).child("shrinking")
        self._estimator = _like(model, None, random_state=seed, warm_start=True)

    def fit(self, recipe: Learner) -> Estimator:
        return copy.copy(self._estimator.set_params(learner=recipe).fit(*self._arguments))


def _smallest(
    model: Estimator, bench: _Bench, tolerance: float
) -> tuple[Estimator, dict[str, dict[str, Any]]]:
    data = bench.problems[0]
    frame, judged = _judged(model, bench)
    ledgers = [
        Ledger(own, record, {})
        for own, record in zip(bench.problems, _records(judged), strict=True)
    ]
    combiner, members = frame.combiner(data), frame.ensemble.first_layer()
    candidates = {name: Candidate(recipe, name) for name, recipe in members.items()}
    sizes = _enter(judged, candidates, ledgers)
    # A member of weight 0 has no model yet, and is worth one if it would do alone.
    new = {
        name: candidates[name]
        for name in members.keys() - sizes.keys()
        if all(
            name in own.record.names and own.excess(own.record.by_name[name]) <= tolerance
            for own in ledgers
        )
    }
    for fitted in _fits_of(judged):
        for name, member in members_of(fitted, members).items():
            if name in sizes and not any(own.source == name for own in new.values()):
                new |= lighter(name, members[name], member, data)
    new = {name: new[name] for name in sorted(new) if name not in sizes}
    if new:
        sizes |= _enter(bench.fit(frame.holding(new, combiner, keep_all=True)), new, ledgers)
        candidates |= new

    given = _figures(model, ledgers, [0.0] * len(ledgers))

    def search() -> list[tuple[Team, float]]:
        teams = teams_within(tolerance, ledgers, sizes, combiner, bench.context)
        with native_limits(1):  # the same choice at any number of threads
            return [*itertools.islice(teams, MOST_REFITS)]

    finalists = search()
    # The student is fitted anew in every fold, with a teacher that has not seen that fold.
    teachers = {name: candidates[name] for name in finalists[-1][0]}
    budget = sum(sizes[name] - MEMBER_BYTES for name in finalists[0][0])
    if STUDENT not in candidates and (own := student_of(frame, teachers, combiner, data, budget)):
        candidates |= (new := {STUDENT: own})
        sizes |= _enter(bench.fit(frame.holding(new, combiner)), new, ledgers)
        finalists = search()
    for team, allowance in finalists:
        small = bench.fit(frame.holding({name: candidates[name] for name in team}, combiner))
        pairs = zip(ledgers, _records(small), strict=True)
        excess = [ledger.excess(record.ensemble) + allowance for ledger, record in pairs]
        kept = _figures(small, ledgers, excess)
        if max(excess) <= tolerance and kept["kilobytes"] < given["kilobytes"]:
            return small, {"given": given, "kept": kept}
    return model, {"given": given, "kept": given}


def _judged(model: Estimator, bench: _Bench) -> tuple[Frame, Estimator]:
    """The model's ensemble, and a fit of it that has held-out predictions of its members."""
    if frame := frame_of(model.recipe(), bench.as_given):
        names, records = frame.ensemble.first_layer().keys(), map(record_of, _fits_of(model))
        # Without the seed, candidates would meet other folds, whose luck can exceed the tolerance.
        if bench.is_seeded and all(own and names & {*own.names} for own in records):
            return frame, model
        fit = bench.fit(frame.comparable())
        if all(own and names & {*own.names} for own in map(record_of, _fits_of(fit))):
            return frame, fit
    frame = frame_around(model.recipe(), bench.as_given)
    return frame, bench.fit(frame.comparable())


def _enter(
    fit: Estimator, candidates: Mapping[str, Candidate], ledgers: list[Ledger]
) -> dict[str, float]:
    """Notes the held-out predictions of the candidates that have models, and gives their cost."""
    records = _records(fit)
    found = [members_of(fitted, candidates) for fitted in _fits_of(fit)]
    sizes = {}
    for name in candidates:
        own = [size_of(members[name]) for members in found if name in members]
        if own and all(name in record.names for record in records):
            sizes[name] = float(np.mean(own)) + MEMBER_BYTES
            for ledger, record in zip(ledgers, records, strict=True):
                ledger.said[name] = record.by_name[name]
    return sizes


def _fits_of(estimator: Estimator) -> list[Fitted]:
    """The model of each target."""
    fitted, stand_in = estimator.fitted_result().fitted, estimator.stand_in()
    return [*stand_in.models(fitted).values()] if stand_in else [fitted]


def _records(estimator: Estimator) -> list[Record]:
    records = [record_of(fitted) for fitted in _fits_of(estimator)]
    usable = [own for own in records if own and known_rows(own.ensemble).any()]
    if len(usable) < len(records):
        raise DataError("There are too few rows, groups or periods to judge a smaller model on.")
    return usable


def _figures(estimator: Estimator, ledgers: list[Ledger], excess: list[float]) -> dict[str, Any]:
    recipe, fits = estimator.recipe().for_task(estimator.task), _fits_of(estimator)
    names = [kind_of(recipe)]
    if frame := frame_of(recipe, ledgers[0].data):
        every = frame.ensemble.parameters().get("members", {})
        names = [name for name in every if any(name in members_of(own, every) for own in fits)]
    return _row(names, estimator.fitted_result().fitted, float(max(excess)))


def _row(names: Iterable[str], fitted: Fitted, excess: float) -> dict[str, Any]:
    return {"members": ", ".join(names), "kilobytes": size_of(fitted) / 1000, "added_loss": excess}


def _like(model: Fit, learner: Any, **changes: Any) -> Fit:
    """An unfitted estimator with the model's settings."""
    return type(model)(**model.get_params(deep=False) | {"learner": learner} | changes)
