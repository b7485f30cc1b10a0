"""The core's fitted classes, under the names that files know them by, and checks on their fields.

These names and the classes' fields are part of the format.
"""

import functools
import typing
from typing import Any

import numpy as np

from combinator.bundled.combiners.base_rate import Rescaled
from combinator.bundled.combiners.by_learner import LearntCombination
from combinator.bundled.combiners.fixed_rules import Majority, Middle, MiddleOfPresent
from combinator.bundled.combiners.linear_pool import Mixture
from combinator.bundled.combiners.log_pool import Pooled
from combinator.bundled.combiners.online import OnlineWeights
from combinator.bundled.combiners.tree_on_votes import VoteTree
from combinator.bundled.combiners.weighted_median import WeightedMiddle
from combinator.bundled.forecast_column import ForecastColumnModel, LabelColumn, ProbabilityColumns
from combinator.contracts.booster import Stage
from combinator.contracts.combiner import Weighted
from combinator.contracts.fields import conform, options_of
from combinator.contracts.forests.forest import Forest
from combinator.contracts.forests.tree import TreeModel
from combinator.data.all_levels import AllLevels
from combinator.data.column import Column
from combinator.data.lineage import Encoding, Lineage, Selection
from combinator.data.predictions import Prediction, Probabilities
from combinator.data.profile import Profile
from combinator.data.quantiles import Quantiles, ValueQuantiles
from combinator.data.roles import ARGUMENTS, RoleColumns
from combinator.data.schema import Schema
from combinator.data.targets import Classes, Values
from combinator.engine.members.constant import ConstantModel
from combinator.engine.members.fitted import Fitted
from combinator.ensembles.bag.model import BagModel
from combinator.ensembles.boost.model import BoostModel, Path
from combinator.ensembles.record import Record
from combinator.ensembles.spread.amounts import AmountSpread
from combinator.ensembles.spread.model import Spread
from combinator.ensembles.stack.model import StackModel
from combinator.ensembles.wrappers.change import NewColumns
from combinator.ensembles.wrappers.wrapped import Wrapped
from combinator.errors import SpecError
from combinator.estimators.result import Result
from combinator.evaluation.history import History
from combinator.stateful import State

RECORDS: dict[str, type] = {
    "all_levels": AllLevels,
    "amount_spread": AmountSpread,
    "bag": BagModel,
    "boost": BoostModel,
    "classes": Classes,
    "column": Column,
    "constant": ConstantModel,
    "encoding": Encoding,
    "fitted": Fitted,
    "forest": Forest,
    "held_out": Record,
    "history": History,
    "learnt": LearntCombination,
    "lineage": Lineage,
    "majority": Majority,
    "middle": Middle,
    "middle_of_present": MiddleOfPresent,
    "mixture": Mixture,
    "new_columns": NewColumns,
    "number": Prediction,
    "online": OnlineWeights,
    "outside": ForecastColumnModel,
    "outside_labels": LabelColumn,
    "outside_probabilities": ProbabilityColumns,
    "path": Path,
    "pooled": Pooled,
    "probabilities": Probabilities,
    "profile": Profile,
    "quantiles": Quantiles,
    "rescaled": Rescaled,
    "result": Result,
    "roles": RoleColumns,
    "schema": Schema,
    "selection": Selection,
    "spread": Spread,
    "stack": StackModel,
    "stage": Stage,
    "tree": TreeModel,
    "value_quantiles": ValueQuantiles,
    "values": Values,
    "vote_tree": VoteTree,
    "weighted": Weighted,
    "weighted_middle": WeightedMiddle,
    "wrapped": Wrapped,
}
NAMES = {kind: name for name, kind in RECORDS.items()}
# Many members refer to one of these, so each is written once.
SHARED = (AllLevels, Lineage, NewColumns, Schema)
# The place in the recipe that a field stands for, to name in errors.
PLACES = {
    ("stack", "fitted"): ("members",),
    ("stack", "combination"): ("combiner",),
    ("bag", "draws"): ("learner",),
    ("path", "fitted"): ("learner",),
    ("path", "start"): ("start",),
}
MOST_CODES = 1_000_000


def build_record(name: str, fields: State) -> Any:
    kind = RECORDS[name]
    try:
        for key, value in fields.items():
            # Levels may be whole numbers of any size.
            if key != "levels" and type(value) not in _plain_types(kind, key):
                conform(value, _annotations(kind)[key])
    except SpecError as error:
        raise TypeError(f"{name}.{key}: {error}") from error
    record = kind(**fields)
    if not _agrees_with_itself(record):
        raise ValueError(f'the fields of a "{name}" contradict each other')
    return record


@functools.cache
def _annotations(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)


@functools.cache
def _plain_types(kind: type, key: str) -> frozenset[Any]:
    """The types of which any value suits the field. Most values pass by this quick check."""
    options = options_of(_annotations(kind)[key])
    bases = (typing.get_origin(option) or option for option in options)
    return frozenset(b for b in bases if isinstance(b, type)) - {int, tuple, list, dict}


def _agrees_with_itself(record: Any) -> bool:
    """Covers what becomes an index in a kernel, or is read outside a member's guard."""
    match record:
        case Selection(positions=positions):
            return min(positions) >= 0
        case AllLevels(positions=positions, columns=columns):
            return len(positions) == len(columns) and min(positions) >= 0
        case Lineage(schema=schema, steps=steps):
            kinds = AllLevels, Encoding, NewColumns, Selection
            return isinstance(schema, Schema | None) and all(type(step) in kinds for step in steps)
        case Fitted(taught=seen, calibration=calibration, encoding=encoding):
            count = sum(record.prediction.shape)
            return (
                callable(getattr(record.model, "predict", None))
                and all(0 <= code < count for code in seen or ())
                and (calibration is None or calibration.shape == (count + 1, count))
                and (encoding is None or _is_encoding(encoding))
            )
        case Result(kind=kind, n_rows=n_rows):
            shape = record.fitted.prediction.shape
            has_labels = record.index is None or len(record.index) == n_rows
            is_distinct = len(set(record.schema.names)) == len(record.schema.names)
            fits = kind.prediction.shape == shape and len(kind.names) == sum(shape)
            fits = fits and n_rows > 0 and _has_its_roles(record) and _has_its_profiles(record)
            return fits and record.positive in (None, 0, 1) and has_labels and is_distinct
        case Column(levels=levels, span=span, reach=reach):
            return len(set(levels)) == len(levels) and (span is not None or reach is None)
        case Spread(basis=basis, errors=errors):
            count = len(basis)
            shapes = basis.shape, record.slopes.shape, record.intercepts.shape, record.weight.shape
            is_whole = errors.size > 0 and record.predictions.shape == errors.shape
            return is_whole and shapes == ((count, 4), (count, 2), (2,), (errors.size,))
        case AmountSpread(powers=powers, zero_odds=odds):
            return powers.shape == (3,) and (odds is None or odds.shape == (3,))
        case Record(fits=fits, y=y) if fits is not None and fits.shape != y.shape[:1]:
            return False
        case Record(stretches=runs, stretch_starts=starts, y=y) if runs is not None and not (
            runs.shape == (len(y),) and 0 <= runs.min() <= runs.max() < len(starts)
        ):
            return False
        case Record(clusters=clusters, y=y) if clusters is not None:
            return clusters.shape == (len(y),) and 0 <= clusters.min() <= clusters.max() < len(y)
        case Profile():
            return record.is_whole()
        case Schema():
            count = len(record.columns)
            return count > 0 and all(0 <= position < count for position in record.read_as_text)
    return True


def _has_its_roles(result: Result) -> bool:
    roles, exposure = result.roles, result.exposure
    width = len(result.schema.columns) + len(roles.taken)
    return (
        roles.names.keys() == roles.positions.keys() <= roles.given.keys() <= ARGUMENTS.keys()
        and all(0 <= position < width for position in roles.taken)
        and ("exposure" in roles.positions) == (exposure is not None)
        and (exposure is not None or result.amount_spread is None)
        and (exposure is None or (exposure.shape == (result.n_rows,) and result.kind.is_number))
    )


def _has_its_profiles(result: Result) -> bool:
    columns, predictions = result.column_profile, result.prediction_profiles
    entries = 1 if result.kind.readout(None) else len(result.kind.names) or 1
    return (columns is None or columns.suits(result.schema.columns)) and all(
        own.positions.tolist() == list(range(entries)) for own in predictions
    )


def _is_encoding(encoding: Any) -> bool:
    sources, rules, values = encoding.T
    codes = np.concatenate([sources, values[rules == 2]])
    return bool(np.all((codes >= 0) & (codes < 2**31)) and np.all(values[rules == 2] < MOST_CODES))
