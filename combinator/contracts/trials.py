"""What an estimator gives `evaluate` if plain outer folds cannot judge it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import attrs

from combinator.arrays import Floats, Ints
from combinator.data.dataset import Data


class Trial(NamedTuple):
    """What one fitted model predicted for entries that it had not seen.

    entries : positions in `Trials.data`.
    predictions : raw ones by rival, the "ensemble" first, with NaN where a rival has none.
    model, x : what the `ask` of a metric that needs the model is given.
    quantiles : from levels to (entries, levels), by each rival that has quantiles.
    """

    entries: Ints
    predictions: Mapping[str, Floats]
    model: Any
    x: Any
    quantiles: Callable[[Sequence[float]], Mapping[str, Floats]] = lambda levels: {}


@attrs.frozen(eq=False, kw_only=True)
class Trials:
    """An estimator's own outer folds and rivals, from `Estimator.trials`.

    data : an entry for each prediction to be judged. Its `time`, `gap` and `groups` say which
        entries' errors are related, and its columns are not read.
    runs : the trials, which together predict each entry once. Each is read before the next is
        asked for, so a generator may change one model as it goes.
    subject : words for the table's heading, on what was held out.
    parts : the name of a way to divide the entries, and each entry's part. The table then has
        rows for "all", and for each part.
    loss : the registry name of the loss, unless the user gives one. None leaves it to the kind.
    scaled : a name for that loss, and for each entry what its target and predictions are divided
        by before it is measured. It applies to neither a user's loss nor the metrics.
    """

    data: Data
    runs: Iterable[Trial]
    subject: str
    parts: tuple[str, Ints] | None = None
    loss: str | None = None
    scaled: tuple[str, Floats] | None = None
