"""What every ensemble does around its combiner: gaps, guards, and an honest look at the result."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, cast

import numpy as np

from combinator.arrays import Floats, Mask, known_rows
from combinator.contracts.abilities import ability
from combinator.contracts.combiner import Combination, Combiner, HeldOut, Outputs, Replays
from combinator.contracts.context import Context
from combinator.contracts.exporting import Traced
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import guarded
from combinator.engine.resampling.splits import inner_splits
from combinator.engine.specs.building import kind_of
from combinator.errors import DataError, FitError, Piece, Place, SpecError, located

CROSS_FITS = 10
LARGEST_PREDICTION = 1e120  # its squared error must not overflow


def check_combiner(combiner: Combiner, names: Sequence[str], data: Data) -> None:
    with located("combiner"):
        if data.task not in combiner.traits.tasks:
            raise SpecError(
                f'"{kind_of(combiner)}" serves {" and ".join(combiner.traits.tasks)}, not '
                f'{data.task}. "simplex" serves all.'
            )
        with guarded("checking"):
            combiner.check(names, data)


def check_means(combiner: Combiner, data: Data) -> None:
    """For a combiner that goes by squared errors, which only a mean makes least."""
    if not (kind := data.target.prediction).is_mean:
        raise SpecError(
            f'"{kind_of(combiner)}" goes by squared errors, which cannot judge a {kind.quantity}. '
            '"simplex" lowers any loss.'
        )


def empty_held_out(names: tuple[str, ...], data: Data, loss: Loss) -> HeldOut:
    """No rows at all, for a combiner that learns nothing from them."""
    none = data.take(np.arange(0))
    return HeldOut(names, np.empty((0, len(names), *data.prediction_shape)), none.x, none, loss)


def fit_combiner(combiner: Combiner, held_out: HeldOut, context: Context) -> Combination:
    _refuse_overflow(held_out)
    with located("combiner"):
        with guarded("fitting"):
            combination = combiner.fit(held_out, context.local())
        if not callable(getattr(combination, "predict", None)):
            raise FitError(
                "fit must return a combination, such as Weighted(weights), but returned a "
                f"{type(combination).__name__}."
            )
        weights = getattr(combination, "weights", None)
        if weights is not None and not (
            np.shape(weights) == (len(held_out.names),) and np.isfinite(weights).all()
        ):
            raise FitError(f"it must give one finite weight for each member, but gave {weights}.")
    return combination


def _refuse_overflow(held_out: HeldOut) -> None:
    if (wild := np.abs(held_out.predictions) > LARGEST_PREDICTION).any():
        row, member = np.argwhere(wild)[0, :2]
        message: list[Piece] = [
            "its prediction for ",
            Place(row=int(held_out.data.origin[row])),
            f" is beyond {LARGEST_PREDICTION}. Correct that row's cells, or leave the member out.",
        ]
        raise DataError(message, "members", held_out.names[member])


def combined(combination: Combination, outputs: Outputs) -> Floats:
    shape = (len(outputs.predictions), *outputs.predictions.shape[2:])
    with located("combiner"):
        with guarded("predicting"):
            result = np.asarray(combination.predict(outputs), dtype=np.float64)
        if result.shape != shape:
            raise FitError(f"its predictions have shape {result.shape}, but must have {shape}.")
        if np.isinf(result).any() or np.isnan(result[known_rows(outputs.predictions)]).any():
            raise FitError("it predicted NaN or infinity.")
    return outputs.kind.repair(result)


def who_spoke(predictions: Floats) -> Mask:
    """(rows, members), from predictions whose gaps are not yet filled."""
    return np.asarray(~np.isnan(np.atleast_3d(predictions)).any(axis=2))


def fill_gaps(predictions: Floats) -> Floats:
    """Where a member has no prediction for a row, the mean of those that have one stands in.

    predictions : (rows, members) or (rows, members, classes). A row with none stays NaN.
    """
    return _filled(predictions) if np.isnan(predictions).any() else predictions


def _filled(predictions: Floats) -> Floats:
    gaps: Any = np.isnan(predictions)
    for axis in range(2, predictions.ndim):
        gaps = gaps.any(axis=axis, keepdims=True)
    total = np.where(gaps, 0, predictions).sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        return np.where(gaps, total / (~gaps).sum(axis=1, keepdims=True), predictions)


def cross_fit(combiner: Combiner, held_out: HeldOut, context: Context) -> Floats:
    """Each row combined by a fit that did not see it; NaN where there is no such fit."""
    _refuse_overflow(held_out)
    if not combiner.traits.needs_held_out:
        return combined(fit_combiner(combiner, held_out, context), held_out)
    has_order = held_out.data.time is not None or held_out.data.clusters is None
    if has_order and (replayer := ability(combiner, Replays)):
        with guarded("replaying"):
            return replayer.replay(held_out)
    result = np.full((len(held_out.data), *held_out.data.prediction_shape), np.nan)
    for number, (train, test) in enumerate(inner_splits(held_out.data, CROSS_FITS, context)):
        try:
            combination = fit_combiner(combiner, held_out.take(train), context.child(number))
        except (FitError, ValueError):
            continue  # too few rows for this combiner; the fit on all rows reports any real fault
        result[test] = combined(combination, held_out.take(test))
    return result


def outputs_of(
    members: Mapping[str, Fitted], names: tuple[str, ...], asked: Collection[str], x: Features
) -> Outputs:
    """What the `asked` members say about new rows. The others' entries are 0."""
    kind = next(iter(members.values())).prediction

    def gather(ask: Callable[[Fitted], Floats], among: Collection[str]) -> Floats:
        gathered = np.zeros((len(x), len(names), *kind.shape))
        for position, name in enumerate(names):
            if name in among:
                with located("members", name):
                    gathered[:, position] = ask(members[name])
        return gathered

    predictions, spoke = gather(lambda member: member.predict(x), asked), None
    if np.isnan(predictions).any():  # as at fit, every member has a say in what fills a gap
        predictions = gather(lambda member: member.predict(x), members)
        predictions, spoke = fill_gaps(predictions), who_spoke(predictions)

    def votes() -> Floats:
        if not kind.has_votes:
            return predictions
        return fill_gaps(gather(lambda member: member.votes(x), asked))

    return Outputs(names, predictions, x, kind=kind, get_votes=votes, spoke=spoke)


def traced_outputs(
    members: Mapping[str, Fitted], names: tuple[str, ...], asked: Collection[str], x: Traced
) -> Outputs:
    """`outputs_of` for an export."""
    has_gaps = any(members[name].abstains for name in asked)
    kind = next(iter(members.values())).prediction
    nothing = x.repeated(np.zeros(kind.shape))

    def gather(ask: Callable[[Fitted], Floats], among: Collection[str]) -> Floats:
        gathered = []
        for name in names:
            with located("members", name):
                gathered.append(ask(members[name]) if name in among else nothing)
        return np.stack(gathered, axis=1)

    def filled(gathered: Floats) -> Floats:
        return _filled(gathered) if has_gaps else gathered

    def votes() -> Floats:
        if not kind.has_votes:
            return predictions
        return filled(gather(lambda member: member.export_votes(x), asked))

    given = gather(x.predict, members if has_gaps else asked)
    predictions, gaps = filled(given), np.isnan(given)
    spoke: Any = ~(gaps.any(axis=2) if kind.shape else gaps)
    return Outputs(names, predictions, cast(Features, x), kind=kind, get_votes=votes, spoke=spoke)
