"""The one import of a plugin author: the contracts, and the ways to fit other learners."""

import pkgutil
from typing import TYPE_CHECKING, Any

from combinator.arrays import Array, Floats, Ints
from combinator.bundled.libraries.boosting import BoostingLearner, BoostingModel, Objective
from combinator.bundled.libraries.library import LibraryLearner
from combinator.compiling import kernel
from combinator.contracts.abilities import (
    Comparable,
    CountsFits,
    Decides,
    DependsOnSize,
    Evidence,
    HasCurve,
    HasEvidence,
    HasIntervals,
    HasMembers,
    HasParts,
    HasQuantiles,
    HasStages,
    HasSummary,
    HasTerms,
    HeldOutFit,
    HoldsOut,
    Leaves,
    LimitsClasses,
    Prepares,
    Refitter,
    Repeats,
    Request,
    Split,
    Summable,
    Votes,
    WrapsMembers,
    ability,
)
from combinator.contracts.booster import Booster, BoosterTraits, Round, Stage
from combinator.contracts.combiner import (
    Blends,
    Combination,
    Combiner,
    CombinerTraits,
    HeldOut,
    Outputs,
    Replays,
    Weighted,
)
from combinator.contracts.context import Context
from combinator.contracts.draws import Draws, DrawsFit, FitsDraws
from combinator.contracts.explaining import Additive, Explains
from combinator.contracts.exporting import Exportable, Exports, Terms, Traced
from combinator.contracts.fields import Bounds, Count, NonNegative, Positive, Share
from combinator.contracts.forests.descent import Descends, Descent
from combinator.contracts.forests.forest import Forest, HasForest
from combinator.contracts.forests.nodes import Nodes, float32_threshold, forest_from_nodes
from combinator.contracts.forests.tree import TreeModel
from combinator.contracts.forwarding import Ability, forwarded
from combinator.contracts.learner import Learner, Model, Traits
from combinator.contracts.lightening import Lightens, Regroups
from combinator.contracts.loss import Link, Loss, RelativeLoss
from combinator.contracts.metric import Metric
from combinator.contracts.parts import FitsParts, Parts
from combinator.contracts.recipe import Adapted, Parameter
from combinator.contracts.trials import Trial, Trials
from combinator.data.column import Column, encoding, text_of
from combinator.data.dataset import Data, Problem
from combinator.data.error_covariance import ErrorCovariance
from combinator.data.features import Features
from combinator.data.predictions import Prediction, Probabilities, Readout
from combinator.data.private_text import LevelHash
from combinator.data.source import as_series, rows_of
from combinator.data.targets import EVERY_TASK, Classes, Target, Values
from combinator.data.text_columns import free_text_columns, has_rich_text, text_columns
from combinator.data.training import Training
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import as_learner, as_members, check
from combinator.engine.members.parts import walk
from combinator.engine.registry.hooks import hookimpl
from combinator.engine.resampling.cv import ordered_by
from combinator.engine.resampling.splits import average_over_folds, hold_out_split, inner_splits
from combinator.ensembles.record import HasRecord, Record
from combinator.ensembles.spread.posterior import error_quantiles
from combinator.ensembles.stack.haste import WrapsWhole
from combinator.ensembles.wrappers.change import Change
from combinator.ensembles.wrappers.cross_fitted import CrossFitted
from combinator.ensembles.wrappers.reduction import Reduction
from combinator.ensembles.wrappers.wrapper import Wrapper
from combinator.errors import (
    CombinatorError,
    CombinatorWarning,
    DataError,
    FitError,
    LeakWarning,
    Place,
    SpecError,
    about_target,
    located,
    suggest,
    warn,
    warning_once,
)
from combinator.estimators.partitions import by_partition
from combinator.estimators.stand_in import StandIn
from combinator.stateful import State, Stateful

if TYPE_CHECKING:
    from combinator.data.reading import Reading as Reading
    from combinator.data.vectors import read_columns as read_columns
    from combinator.data.vectors import read_periods as read_periods
    from combinator.estimators.base import Estimator as Estimator
    from combinator.estimators.class_sets import conformal_sets as conformal_sets
    from combinator.estimators.in_parts import FitInParts as FitInParts
    from combinator.tools.reporting.charts import Chart as Chart
    from combinator.tools.reporting.headline import Figure as Figure
    from combinator.tools.reporting.kinds import TargetReport as TargetReport
    from combinator.tools.reporting.own_page import Page as Page
    from combinator.tools.reporting.own_page import Section as Section

# These load scikit-learn and most of the library, which a plugin's import must not.
_ON_FIRST_USE = {
    "Chart": "combinator.tools.reporting.charts:Chart",
    "Estimator": "combinator.estimators.base:Estimator",
    "Figure": "combinator.tools.reporting.headline:Figure",
    "FitInParts": "combinator.estimators.in_parts:FitInParts",
    "Page": "combinator.tools.reporting.own_page:Page",
    "Reading": "combinator.data.reading:Reading",
    "Section": "combinator.tools.reporting.own_page:Section",
    "TargetReport": "combinator.tools.reporting.kinds:TargetReport",
    "read_columns": "combinator.data.vectors:read_columns",
    "read_periods": "combinator.data.vectors:read_periods",
    "conformal_sets": "combinator.estimators.class_sets:conformal_sets",
    "testing": "combinator.testing",
}

__all__ = [
    "EVERY_TASK",
    "Ability",
    "Adapted",
    "Additive",
    "Array",
    "Blends",
    "Booster",
    "BoosterTraits",
    "BoostingLearner",
    "BoostingModel",
    "Bounds",
    "Change",
    "Classes",
    "Column",
    "Combination",
    "CombinatorError",
    "CombinatorWarning",
    "Combiner",
    "CombinerTraits",
    "Comparable",
    "Context",
    "Count",
    "CountsFits",
    "CrossFitted",
    "Data",
    "DataError",
    "Decides",
    "DependsOnSize",
    "Descends",
    "Descent",
    "Draws",
    "DrawsFit",
    "ErrorCovariance",
    "Evidence",
    "Explains",
    "Exportable",
    "Exports",
    "Features",
    "FitError",
    "FitsDraws",
    "FitsParts",
    "Fitted",
    "Floats",
    "Forest",
    "HasCurve",
    "HasEvidence",
    "HasForest",
    "HasIntervals",
    "HasMembers",
    "HasParts",
    "HasQuantiles",
    "HasRecord",
    "HasStages",
    "HasSummary",
    "HasTerms",
    "HeldOut",
    "HeldOutFit",
    "HoldsOut",
    "Ints",
    "LeakWarning",
    "Learner",
    "Leaves",
    "LevelHash",
    "LibraryLearner",
    "Lightens",
    "LimitsClasses",
    "Link",
    "Loss",
    "Metric",
    "Model",
    "Nodes",
    "NonNegative",
    "Objective",
    "Outputs",
    "Parameter",
    "Parts",
    "Place",
    "Positive",
    "Prediction",
    "Prepares",
    "Probabilities",
    "Problem",
    "Readout",
    "Record",
    "Reduction",
    "Refitter",
    "Regroups",
    "RelativeLoss",
    "Repeats",
    "Replays",
    "Request",
    "Round",
    "Share",
    "SpecError",
    "Split",
    "Stage",
    "StandIn",
    "State",
    "Stateful",
    "Summable",
    "Target",
    "Terms",
    "Traced",
    "Training",
    "Traits",
    "TreeModel",
    "Trial",
    "Trials",
    "Values",
    "Votes",
    "Weighted",
    "Wrapper",
    "WrapsMembers",
    "WrapsWhole",
    "ability",
    "about_target",
    "as_learner",
    "as_members",
    "as_series",
    "average_over_folds",
    "by_partition",
    "check",
    "encoding",
    "error_quantiles",
    "float32_threshold",
    "forest_from_nodes",
    "forwarded",
    "free_text_columns",
    "has_rich_text",
    "hold_out_split",
    "hookimpl",
    "inner_splits",
    "kernel",
    "located",
    "ordered_by",
    "rows_of",
    "suggest",
    "text_columns",
    "text_of",
    "walk",
    "warn",
    "warning_once",
]


def __getattr__(name: str) -> Any:
    if name in _ON_FIRST_USE:
        return pkgutil.resolve_name(_ON_FIRST_USE[name])
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
