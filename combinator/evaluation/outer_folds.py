"""Fitting a whole recipe in outer folds, and what it and its rivals then predict."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, first_least, known_rows
from combinator.bundled.combiners.combining import fill_gaps, who_spoke
from combinator.bundled.losses.choosing import as_loss, loss_for, loss_label, own_loss
from combinator.contracts.abilities import Comparable, Split, ability
from combinator.contracts.absences import fair_means
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data
from combinator.data.exposure import Exposed, amounts_of
from combinator.data.features import Features
from combinator.data.training import Training, read_training
from combinator.engine.execution.time_limit import in_time
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import guarded
from combinator.engine.resampling.cv import Folds, as_cv, folds_of, ordered_by, splits_with_gap
from combinator.ensembles.record import Record, record_of
from combinator.errors import DataError, FitError, SpecError, Worded, brief
from combinator.estimators.base import Estimator
from combinator.estimators.checks import check_training
from combinator.estimators.settings import context_of, deadline_of
from combinator.evaluation.by_target import SharedFits
from combinator.evaluation.distributions import fold_quantiles

# Predictions this close, as a share of their size, differ only in the order of their sums.
ROUNDING = 1e-12
# Of the rows that stacks hold out inside the outer folds, about this many are kept in all.
MOST_INNER_ROWS = 20_000

# What to ask each fold's model about its held-out rows, besides its predictions.
Question: TypeAlias = Callable[[Fitted, Features], Floats | None]
Fitter: TypeAlias = Callable[[Learner, Context], Fitted]


class InnerPredictions(NamedTuple):
    """What one outer fold's stack held out of its own training `rows`, by rival.

    held_share : how many rows the fold holds out for each that it is fitted on.
    """

    rows: Ints
    predictions: dict[str, Floats]
    held_share: float


_Fold: TypeAlias = tuple[
    dict[str, Floats], dict[str, Floats | None], InnerPredictions | None, dict[str, Floats]
]


class FoldPredictions(NamedTuple):
    """An entry for each time that a row was held out, with NaN where there is no prediction.

    rows : each entry's position in `data`.
    fits : codes shared by the entries that one fit predicted.
    splits : the rows of each fit. Forecasts that were made elsewhere have none.
    answers : for each fit, what its model said to each question.
    quantiles : (entries, `levels`) for the rivals that have any, if they were asked for.
    """

    data: Data
    rows: Ints
    predictions: dict[str, Floats]
    fits: Ints
    inner: Sequence[InnerPredictions] = ()
    splits: Sequence[Split] = ()
    answers: Sequence[Mapping[str, Floats | None]] = ()
    levels: Sequence[float] = ()
    quantiles: Mapping[str, Floats] = {}

    def by_row(self, values: Floats) -> Floats:
        """The mean of each row's entries; NaN if it has none."""
        known = known_rows(values)
        totals = np.zeros((len(self.data), *values.shape[1:]))
        np.add.at(totals, self.rows[known], values[known])
        with np.errstate(invalid="ignore"):
            return np.asarray((totals.T / np.bincount(self.rows[known], None, len(totals))).T)

    def errors(self, name: str, loss: Loss) -> Floats:
        """By row of `data`."""
        known, errors = known_rows(self.predictions[name]), np.full(len(self.rows), np.nan)
        errors[known] = loss.errors(self.data.y[self.rows[known]], self.predictions[name][known])
        return self.by_row(errors)

    @property
    def entries(self) -> Data:
        """A row that was held out several times shares its weight among them."""
        entries = self.data.take(self.rows)
        shared = entries.unit_weight / np.bincount(self.rows)[self.rows]
        return entries.replace(weight=shared, weight_unit=1.0)

    def training(self, fit: int) -> Data:
        """The rows that this fit learnt from."""
        return self.data.take(self.splits[fit].train) if self.splits else self.data


@attrs.frozen(eq=False)
class OuterFolds:
    """A recipe, its rows and the loss, checked against one another but not yet fitted."""

    estimator: Estimator
    learner: Learner
    folds: Folds
    data: Data
    loss: Loss
    loss_name: str
    gap: int
    training: Training
    among: tuple[SharedFits, str] | None = None  # if it is one target of several, and which

    @property
    def exposed(self) -> Exposed | None:
        return self.training.exposed

    @classmethod
    def of(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        cv: Any,
        sample_weight: Any,
        groups: Any,
        time: Any,
        loss: Any = None,
        horizon: int | None = None,
    ) -> "OuterFolds":
        if not isinstance(estimator, Estimator):
            raise SpecError(
                f"expected an estimator such as cb.Regressor, but got {brief(estimator)}. Wrap "
                "it, as in cb.Regressor(learner).",
                "estimator",
            )
        learner, folds = estimator.recipe().for_task(estimator.task), folds_of(as_cv(cv))
        training = estimator.read_training(X, y, sample_weight, groups, time)
        data = folds.ordered(ordered_by(learner, training.data))
        check_training(learner, training._replace(data=data))
        return cls._on(estimator, learner, folds, data, training, loss, horizon)

    @classmethod
    def by_target(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        cv: Any,
        sample_weight: Any,
        groups: Any,
        time: Any,
        loss: Any = None,
        horizon: int | None = None,
    ) -> dict[str, "OuterFolds"]:
        """Those of each target, if a plugin claims `y`; otherwise none."""
        if not isinstance(estimator, Estimator) or not (stand_in := estimator.stand_in_for(y)):
            return {}
        learner, folds = estimator.recipe().for_task(estimator.task), folds_of(as_cv(cv))
        whole = read_training(X, y, stand_in.kind, sample_weight, groups, time, estimator.roles)
        whole = whole._replace(data=folds.ordered(ordered_by(learner, whole.data)))
        shared = SharedFits(stand_in, whole)
        return {
            name: attrs.evolve(
                cls._on(estimator, learner, folds, own.data, own, loss, horizon),
                among=(shared, name),
            )
            for name, own in estimator.checked_problems(stand_in, learner, whole).items()
        }

    @classmethod
    def _on(
        cls,
        estimator: Estimator,
        learner: Learner,
        folds: Folds,
        data: Data,
        training: Training,
        loss: Any,
        horizon: int | None,
    ) -> "OuterFolds":
        if horizon and data.time is None:
            needed = Worded('time= or cv="time".', "--time or --gap.")
            raise SpecError(["it applies only with ", needed], "horizon")
        gap = max(data.gap, (horizon or 1) - 1)
        chosen = as_loss(loss) or own_loss(learner, data.task)
        measure = loss_for(chosen, data)
        name = loss_label(chosen or measure)
        return cls(estimator, learner, folds, data, measure, name, gap, training)

    def run(
        self,
        questions: Mapping[str, Question] = {},
        is_kept: bool = False,
        levels: Sequence[float] = (),
    ) -> FoldPredictions:
        """is_kept : each fold's model is as whole as a user's own, with its intervals.

        levels : those of the quantiles to predict too.
        """
        data = self.data.replace(gap=self.gap)

        def run_fold(number: int) -> _Fold:
            own = context.child(f"outer fold {number}", 1 / len(splits))
            own = own.replace(is_kept=is_kept or bool(levels), deadline=deadline_of(self.estimator))
            try:
                fit = fitters[number] if fitters else None
                fold = self.learner, self.training._replace(data=data), splits[number], self.loss
                return in_time(
                    lambda timed: _predictions(*fold, timed, questions, levels, fit), own
                )
            except (DataError, FitError) as error:
                error.prepend(f"in outer fold {number}, ")
                raise

        with context_of(self.estimator) as context:
            splits: Sequence[Split]
            fitters: Sequence[Fitter] = ()
            if self.among:
                shared, name = self.among
                trials = shared.trials(name, data, self.folds, self.gap, context)
                splits, fitters = zip(*trials, strict=True)
            else:
                splits = splits_with_gap(self.folds, self.data, self.gap, context)
            folds = context.map(run_fold, range(len(splits)))
            results, answers, found, spreads = zip(*folds, strict=True)
        rows = np.concatenate([split.test for split in splits])
        predictions = _joined(data, splits, results)
        inner = [each for each in found if each]
        if self.exposed:
            data, exposure = self.exposed.as_given(data), self.exposed.exposure[data.origin[rows]]
            predictions = {name: amounts_of(rates, exposure) for name, rates in predictions.items()}
            for at, (own, rates, share) in enumerate(inner):
                exposure = self.exposed.exposure[data.origin[own]]
                inner[at] = InnerPredictions(
                    own, {n: amounts_of(r, exposure) for n, r in rates.items()}, share
                )
        fits = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
        quantiles = {
            name: np.full((len(rows), len(levels)), np.nan) for name in predictions if levels
        }
        for fit, spread in enumerate(spreads):
            for name in spread.keys() & quantiles.keys():
                quantiles[name][fits == fit] = spread[name]
        return FoldPredictions(
            data, rows, predictions, fits, inner, splits, answers, levels, quantiles
        )


def _joined(
    data: Data, splits: Sequence[Split], results: Sequence[dict[str, Floats]]
) -> dict[str, Floats]:
    names = dict.fromkeys(name for made in results for name in made)
    stand_ins = [
        made["ensemble"] * (1 if _fits_the_constant(data, split) else np.nan)
        for split, made in zip(splits, results, strict=True)
    ]
    pairs = list(zip(results, stand_ins, strict=True))
    return {
        name: np.concatenate([made.get(name, stand_in) for made, stand_in in pairs])
        for name in sorted(names, key=lambda name: name in ("(mean)", "(best)"))
    }


def _predictions(
    learner: Learner,
    training: Training,
    split: Split,
    loss: Loss,
    context: Context,
    questions: Mapping[str, Question],
    levels: Sequence[float],
    fit: Fitter | None,
) -> _Fold:
    data, ensemble, inner = training.data, ability(learner, Comparable), None
    known = data.take(split.train)
    recipe = ensemble.comparable() if ensemble else learner
    fitted = fit(recipe, context) if fit else context.fit(recipe, known)
    x = data.x.take(split.test)
    predictions = {"ensemble": fitted.predict(x)}
    if ensemble and not _fits_the_constant(data, split):
        members = fitted.predict_members(x)
        filled = fill_gaps(np.stack(list(members.values()), axis=1))
        predictions |= {**members, "(mean)": filled.mean(axis=1)}
        if record := record_of(fitted):
            predictions["(best)"] = filled[:, winner := winner_of(record, loss)]
            inner = _inner(record, getattr(fitted, "weights", None), winner, data, split)
    with guarded("predicting"):
        answers = {name: ask(fitted, x) for name, ask in questions.items()}
    own, new = training._replace(data=known), data.take(split.test)
    quantiles = fold_quantiles(fitted, own, new, levels, context) if levels else {}
    return without_rounding(predictions), answers, inner, quantiles


def _inner(
    record: Record, weights: Any, winner: int, data: Data, split: Split
) -> InnerPredictions | None:
    """None with time, where no later fold's rows have a say in an earlier fold's fit."""
    if data.time is not None:
        return None
    rows = np.searchsorted(data.origin, record.origin)
    units = np.unique(data.units[rows], return_inverse=True)[1]
    kept = units % (1 + len(rows) * len(split.train) // len(split.test) // MOST_INNER_ROWS) == 0
    filled = fill_gaps(record.predictions[kept])
    predictions = dict(zip(record.names, record.predictions[kept].swapaxes(0, 1), strict=True))
    predictions |= {"(mean)": filled.mean(axis=1), "(best)": filled[:, winner]}
    shares = [weights.get(name, 0) for name in record.names] if isinstance(weights, dict) else [0]
    if np.isclose(sum(shares), 1) and min(shares) >= 0:
        predictions["ensemble"] = np.einsum("rm...,m->r...", filled, shares)
    return InnerPredictions(rows[kept], predictions, len(split.test) / len(split.train))


def without_rounding(predictions: dict[str, Floats]) -> dict[str, Floats]:
    """A rival that all but equals the ensemble is made equal, so that no test tells them apart."""
    own = predictions["ensemble"]
    rounding = ROUNDING * np.abs(own[known_rows(own)]).max(initial=0.0)
    return {
        name: own if np.allclose(rival, own, rtol=0, atol=rounding, equal_nan=True) else rival
        for name, rival in predictions.items()
    }


def _fits_the_constant(data: Data, split: Split) -> bool:
    """As on rows of one class, where the ensemble and all its rivals can predict nothing else."""
    return len(data.target.taught(data.y[split.train]) or ()) == 1


def winner_of(record: Record, loss: Loss) -> int:
    record.warn_if_ahead()
    spoke = who_spoke(record.predictions)
    rows = spoke.any(axis=1)
    members = fill_gaps(record.predictions[rows]).swapaxes(0, 1)
    errors = np.column_stack([loss.errors(record.y[rows], member) for member in members])
    return first_least(fair_means(errors, spoke[rows], record.weight[rows]))
