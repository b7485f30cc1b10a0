"""Running the trials that an estimator supplies, and dividing what they predicted."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from combinator.arrays import Floats, Ints
from combinator.contracts.trials import Trials
from combinator.engine.members.guards import guarded
from combinator.errors import SpecError
from combinator.evaluation.outer_folds import FoldPredictions, Question, without_rounding


def run_trials(
    trials: Trials, questions: Mapping[str, Question], levels: Sequence[float]
) -> FoldPredictions:
    """In the order of `trials.data`, with all the answers as if from one fit."""
    count = len(trials.data)
    predictions: dict[str, Floats] = {}
    answers: dict[str, Floats] = {}
    quantiles: dict[str, Floats] = {}

    def enter(found: dict[str, Floats], name: str, entries: Ints, values: Floats) -> None:
        if name not in found:
            found[name] = np.full((count, *values.shape[1:]), np.nan)
        found[name][entries] = values

    for trial in trials.runs:
        for name, own in trial.predictions.items():
            enter(predictions, name, trial.entries, own)
        for name, own in (trial.quantiles(levels) if levels else {}).items():
            enter(quantiles, name, trial.entries, own)
        for name, ask in questions.items():
            with guarded("predicting"):
                answer = ask(trial.model, trial.x)
            if answer is not None:
                enter(answers, name, trial.entries, np.asarray(answer))
    if levels and not quantiles:
        raise SpecError("there are no quantiles to score, in any of the trials.", "metrics")
    rows, fits = np.arange(count), np.zeros(count, np.intp)
    return FoldPredictions(
        trials.data, rows, without_rounding(predictions), fits, (), (), [answers], levels, quantiles
    )


def parts_of(trials: Trials) -> Iterator[tuple[str | int, Ints]]:
    """The label and the entries of the whole, and then of each part."""
    yield "all", np.arange(len(trials.data))
    if trials.parts:
        for part in np.unique(trials.parts[1]).tolist():
            yield part, np.flatnonzero(trials.parts[1] == part)


def on_entries(
    judged: FoldPredictions, entries: Ints, unit: Floats | None = None
) -> FoldPredictions:
    """unit : for every entry, what its target and its predictions are divided by."""
    data = judged.data.take(entries)
    predictions = {name: own[entries] for name, own in judged.predictions.items()}
    if unit is not None:
        data = data.replace(y=data.y / unit[entries])
        predictions = {name: own / unit[entries] for name, own in predictions.items()}
    [answers] = judged.answers
    taken = {name: own[entries] for name, own in answers.items() if own is not None}
    rows = np.arange(len(entries))
    quantiles = {name: own[entries] for name, own in judged.quantiles.items()}
    fits = judged.fits[entries]
    return FoldPredictions(data, rows, predictions, fits, (), (), [taken], judged.levels, quantiles)
