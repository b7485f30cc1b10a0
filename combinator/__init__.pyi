import combinator_encode
import combinator_forecast.forecaster
import combinator_ordinal.estimator
import combinator_survival.estimator
import combinator_survival.hazards

from . import plugin as plugin
from . import testing as testing
from .arrays import Array as Array
from .arrays import Floats as Floats
from .arrays import Ints as Ints
from .contracts.abilities import HasEvidence as HasEvidence
from .contracts.abilities import HasIntervals as HasIntervals
from .contracts.abilities import HasMembers as HasMembers
from .contracts.abilities import HasQuantiles as HasQuantiles
from .contracts.abilities import HasStages as HasStages
from .contracts.abilities import HasSummary as HasSummary
from .contracts.abilities import HoldsOut as HoldsOut
from .contracts.abilities import Leaves as Leaves
from .contracts.abilities import Prepares as Prepares
from .contracts.abilities import Refitter as Refitter
from .contracts.abilities import Summable as Summable
from .contracts.abilities import Votes as Votes
from .contracts.booster import Booster as Booster
from .contracts.booster import BoosterTraits as BoosterTraits
from .contracts.booster import Round as Round
from .contracts.booster import Stage as Stage
from .contracts.combiner import Combination as Combination
from .contracts.combiner import Combiner as Combiner
from .contracts.combiner import CombinerTraits as CombinerTraits
from .contracts.combiner import HeldOut as HeldOut
from .contracts.combiner import Weighted as Weighted
from .contracts.draws import FitsDraws as FitsDraws
from .contracts.explaining import Additive as Additive
from .contracts.explaining import Explains as Explains
from .contracts.exporting import Exports as Exports
from .contracts.exporting import Traced as Traced
from .contracts.fields import Bounds as Bounds
from .contracts.fields import Count as Count
from .contracts.fields import NonNegative as NonNegative
from .contracts.fields import Positive as Positive
from .contracts.fields import Share as Share
from .contracts.forests.descent import Descends as Descends
from .contracts.forests.descent import Descent as Descent
from .contracts.forests.forest import HasForest as HasForest
from .contracts.learner import Learner as Learner
from .contracts.learner import Model as Model
from .contracts.learner import Traits as Traits
from .contracts.loss import Loss as Loss
from .contracts.metric import Metric as Metric
from .data.dataset import Data as Data
from .data.dataset import Problem as Problem
from .data.features import Features as Features
from .engine.members import Context as Context
from .engine.registry.hooks import hookimpl as hookimpl
from .engine.resampling.cv import folds as folds
from .engine.specs.building import booster as booster
from .engine.specs.building import combiner as combiner
from .engine.specs.building import grid as grid
from .engine.specs.building import learner as learner
from .engine.specs.building import loss as loss
from .engine.specs.building import metric as metric
from .ensembles.bag.recipe import Bag as Bag
from .ensembles.boost.recipe import Boost as Boost
from .ensembles.presets import preset as preset
from .ensembles.stack.recipe import Stack as Stack
from .ensembles.wrappers.by_task import ByTask as ByTask
from .ensembles.wrappers.select import Select as Select
from .ensembles.wrappers.transform.recipe import Transform as Transform
from .errors import CombinatorError as CombinatorError
from .errors import CombinatorWarning as CombinatorWarning
from .errors import DataError as DataError
from .errors import DriftWarning as DriftWarning
from .errors import FitError as FitError
from .errors import LeakWarning as LeakWarning
from .errors import MissingWarning as MissingWarning
from .errors import NewLevelWarning as NewLevelWarning
from .errors import NewRowWarning as NewRowWarning
from .errors import RangeWarning as RangeWarning
from .errors import SpecError as SpecError
from .estimators.base import Estimator as Estimator
from .estimators.classifier import Classifier as Classifier
from .estimators.regressor import Regressor as Regressor
from .evaluation.combine import combine as combine
from .evaluation.cross_fit import cross_fit as cross_fit
from .evaluation.drift import drift as drift
from .evaluation.evaluate import evaluate as evaluate
from .evaluation.explaining.dependence import effect as effect
from .evaluation.explaining.explanation import Explanation as Explanation
from .evaluation.explaining.shapley import explain as explain
from .evaluation.explaining.shuffling import importance as importance
from .evaluation.leaderboard import leaderboard as leaderboard
from .evaluation.shrinking.shrink import shrink as shrink
from .saving.export import to_onnx as to_onnx
from .saving.model_file import load as load
from .saving.model_file import save as save
from .saving.spec_file import from_toml as from_toml
from .saving.spec_file import to_toml as to_toml
from .tools.reporting import plots as plots
from .tools.reporting.page import report as report

Encode = combinator_encode.Encode
"""The learner "encode" of the bundled plugin of that name."""

Forecaster = combinator_forecast.forecaster.Forecaster
"""The estimator of the bundled plugin "forecast"."""

Hazards = combinator_survival.hazards.Hazards
"""The learner "hazards" of the bundled plugin "survival"."""

Ordinal = combinator_ordinal.estimator.Ordinal
"""The estimator of the bundled plugin "ordinal"."""

Survival = combinator_survival.estimator.Survival
"""The estimator of the bundled plugin "survival"."""

__version__: str
