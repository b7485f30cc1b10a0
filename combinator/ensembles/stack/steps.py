"""The three steps of a stack. Each returns what the next one needs."""

from collections.abc import Callable, Mapping, Sequence

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, Mask, known_rows
from combinator.bundled.combiners.combining import (
    CROSS_FITS,
    cross_fit,
    empty_held_out,
    fill_gaps,
    fit_combiner,
    who_spoke,
)
from combinator.contracts.abilities import Evidence, HeldOutFit
from combinator.contracts.combiner import Combination, Combiner, HeldOut, weights_of
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data
from combinator.data.ranges import within
from combinator.engine.members.fitted import Fitted
from combinator.engine.resampling.splits import inner_splits
from combinator.ensembles.record import Record
from combinator.ensembles.spread.model import disagreement_of, disagreement_weights
from combinator.ensembles.spread.pending import Pending
from combinator.ensembles.stack.members import Members
from combinator.ensembles.stack.sampling import HoldOutPlan, on_all_rows
from combinator.ensembles.stack.schedule import Schedule
from combinator.errors import DataError


def collect(
    members: Members,
    plan: HoldOutPlan,
    context: Context,
    *,
    with_models: bool = False,
    only: Ints | None = None,
) -> dict[str, HeldOutFit]:
    """Each member's held-out predictions. A shortcut gives its final model too.

    Under a time limit every member is refitted at once, so that the stack can end after any.

    only : the held-out rows, if the predictions are to have no entries for the others.
    """

    def cut(own: HeldOutFit) -> HeldOutFit:
        if only is None:
            return own
        votes = None if own.votes is None else own.votes[only]
        return attrs.evolve(own, predictions=own.predictions[only], votes=votes)

    def hold_out(name: str, own: Context) -> HeldOutFit:
        learner, rows = members.recipes[name], members.rows_for(name)
        if rows < len(members.data):
            return cut(plan.on_sample(learner, rows, members.sampler, own))
        if with_models:
            return cut(plan.with_model(learner, members.data, own))
        return cut(plan.held_out(learner, own))

    if context.deadline:
        collected = {name: cut(own) for name, own in Schedule(members, context, plan).run().items()}
    else:
        collected = members.each(hold_out, members.recipes) if plan.splits or with_models else {}
    members.fitted |= {name: own.model for name, own in collected.items() if own.model is not None}
    if not plan.splits:
        return {}
    if only is None and not (is_held := plan.is_held).all():
        collected = {name: _only_on(is_held, own) for name, own in collected.items()}
    for name, own in collected.items():
        if not known_rows(own.predictions).any():
            raise DataError("it has no prediction for any held-out row.", "members", name)
    return collected


def _only_on(rows: Mask, own: HeldOutFit) -> HeldOutFit:
    """Blanks a shortcut's predictions on rows that no fold holds out, as others have none."""

    def blanked(values: Floats) -> Floats:
        return np.where(rows, values.T, np.nan).T.copy()

    votes = None if own.votes is None else blanked(own.votes)
    return attrs.evolve(own, predictions=blanked(own.predictions), votes=votes)


def combine(
    names: tuple[str, ...],
    collected: Mapping[str, HeldOutFit],
    combiner: Combiner,
    data: Data,
    loss: Loss,
    context: Context,
    judging: Context | None,
    evidence: Callable[[], Sequence[Evidence]] | None = None,
    fits: Ints | None = None,
    row_by_row: tuple[str, ...] = (),
    *,
    kept: Ints | None = None,
    limits: tuple[float, float] | None = None,
) -> tuple[Combination, Record | None]:
    """The fitted combiner, and a record of the held-out rows if any were collected.

    judging : the context in which the combiner is cross-fitted for the record; None skips that.
    fits, row_by_row : how the stack's folds made the predictions, as in `HeldOut`.
    kept : the rows of `data` that `collected` and `fits` have entries for; None for all.
    limits : the least and greatest prediction of the ensemble.
    """
    if not collected:
        nothing = attrs.evolve(empty_held_out(names, data, loss), get_evidence=evidence)
        return fit_combiner(combiner, nothing, context), None
    some = data if kept is None else data.take(kept)
    predictions, rows, held_out = gather(names, collected, some, loss, evidence)
    if kept is not None:
        predictions, rows = on_all_rows(predictions, kept, len(data)), kept[rows]
        if fits is not None:
            of_kept, fits = fits, np.zeros(len(data), np.intp)
            fits[kept] = of_kept
    row_by_row = tuple(name for name in names if name in row_by_row or collected[name].row_by_row)
    held_out = attrs.evolve(
        held_out, fits=None if fits is None else fits[rows], row_by_row=row_by_row
    )
    combination = fit_combiner(combiner, held_out, context)
    ensemble = np.full((len(data), *data.prediction_shape), np.nan)
    if judging:
        ensemble[rows] = within(cross_fit(combiner, held_out, judging), limits)
        if combiner.traits.needs_held_out and not combiner.traits.non_negative:
            # A free combiner learns a base rate of its own in each of its folds.
            fits = np.zeros(len(data), np.intp) if fits is None else fits * CROSS_FITS
            for number, (_, test) in enumerate(inner_splits(held_out.data, CROSS_FITS, judging)):
                fits[rows[test]] += number
    weights = disagreement_weights(weights_of(combination, names), names)
    share = sum(weights.get(name, 0.0) for name in row_by_row) / (sum(weights.values()) or 1.0)
    record = held_out_record(names, predictions, ensemble, combination, data, loss)
    return combination, attrs.evolve(record, fits=fits, row_by_row=float(share))


def gather(
    names: tuple[str, ...],
    collected: Mapping[str, HeldOutFit],
    data: Data,
    loss: Loss,
    evidence: Callable[[], Sequence[Evidence]] | None = None,
) -> tuple[Floats, Ints, HeldOut]:
    """The predictions side by side, the rows that have any, and those as a combiner sees them."""

    def votes() -> Floats:
        own = [collected[name] for name in names]
        return fill_gaps(np.stack([m.predictions if m.votes is None else m.votes for m in own], 1))

    predictions = np.stack([collected[name].predictions for name in names], axis=1)
    filled = fill_gaps(predictions)
    rows = np.flatnonzero(known_rows(filled))
    every_row = HeldOut(names, filled, data.x, data, loss, get_votes=votes, get_evidence=evidence)
    return predictions, rows, attrs.evolve(every_row, spoke=who_spoke(predictions)).take(rows)


def held_out_record(
    names: tuple[str, ...],
    predictions: Floats,
    ensemble: Floats,
    combination: Combination,
    data: Data,
    loss: Loss,
) -> Record:
    def disagreement(rows: Ints) -> Floats:
        weights = disagreement_weights(weights_of(combination, names), names).items()
        each = ((weight, predictions[rows, names.index(name)]) for name, weight in weights)
        return disagreement_of(each, ensemble[rows])

    record = Record.of(data, names, predictions, ensemble, loss)
    return attrs.evolve(record, spread=Pending.of(data, ensemble, disagreement))


def refit(
    members: Members, names: Sequence[str], combination: Combination, keep_all: bool
) -> dict[str, Fitted]:
    """The members that the combination needs, fitted on all rows."""
    used = needed(names, members.recipes, combination, keep_all)
    shown = {own for name in used for own in members.second_layer.get(name, ())}
    return members.refit([name for name in names if name in used or name in shown])


def needed(
    names: Sequence[str], recipes: Mapping[str, Learner], combination: Combination, keep_all: bool
) -> Sequence[str]:
    """Those with any weight; or all, if one may have to stand in for a member that abstains."""
    weights = weights_of(combination, names)
    has_gaps = any(recipe.traits.abstains for recipe in recipes.values())
    if weights and any(weights.values()) and not (keep_all or has_gaps):
        return [name for name in names if weights[name]]
    return names
