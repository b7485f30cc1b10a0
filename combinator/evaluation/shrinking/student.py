"""The small boost that an ensemble teaches, and where one may be tried."""

import math
from collections.abc import Mapping
from typing import Any

from combinator.contracts.combiner import Combiner
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.engine.specs.building import learner
from combinator.engine.specs.paths import nested_parameters
from combinator.ensembles.boost.recipe import Boost
from combinator.ensembles.taught import Taught
from combinator.evaluation.shrinking.candidates import Candidate, Frame

STUDENT = "student"
ROUNDS, LEAVES = 120, 32
BYTES_FOR_LEAF = 36
MOST_COLUMNS = 200
# Parameters that promise something of a model, such as a direction or that a column is not read.
PROMISES = ("monoton", "columns", "transformers", "interaction_constraints")


def student_of(
    frame: Frame, teachers: Mapping[str, Candidate], combiner: Combiner, data: Data, budget: float
) -> Candidate | None:
    """None if it would cost more than `budget`, or could break a promise of its teachers."""
    scores = math.prod(data.prediction_shape)
    if (1 if scores == 2 else scores) * ROUNDS * LEAVES * BYTES_FOR_LEAF >= budget:
        return None
    if not may_imitate(frame.ensemble, data):
        return None
    teacher: Learner = Frame(frame.ensemble, lambda bare: bare).holding(teachers, combiner)
    if teacher.parameters().get("wrapper"):  # the student stands inside that wrapper already
        teacher = teacher.replace(wrapper=None)
    return Candidate(Taught(student_boost(ROUNDS), teacher), "")


def student_boost(rounds: int) -> Boost:
    tree = learner("tree", max_leaves=LEAVES, min_leaf=10)
    return Boost(tree, rounds=rounds, learning_rate=0.2 * math.sqrt(ROUNDS / rounds))


def may_imitate(ensemble: Any, data: Data) -> bool:
    """Whether a boost suits the table, and could break no promise of the ensemble's members."""
    if data.x.is_sparse or len(data.x.columns) > MOST_COLUMNS:
        return False
    return not any(
        value is not None and path.rpartition("__")[2].startswith(PROMISES)
        for path, value in nested_parameters(ensemble.first_layer())
    )
