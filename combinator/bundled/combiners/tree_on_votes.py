"""A tree on the ranks of the members' votes."""

import attrs
import numpy as np

from combinator.arrays import Floats, first_least
from combinator.contracts.combiner import Combination, Combiner, HeldOut, Outputs
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.data.features import Features
from combinator.engine.members.fitted import Fitted
from combinator.engine.resampling.splits import inner_splits
from combinator.engine.specs.building import learner
from combinator.errors import SpecError

LEAF_COUNTS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 64)


@attrs.frozen(eq=False)
class VoteTree(Combination):
    """seen : (rows, columns) the held-out votes, each column sorted."""

    seen: Floats
    tree: Fitted

    def predict(self, outputs: Outputs) -> Floats:
        return self.tree.predict(_ranks(_vote_columns(outputs), self.seen))

    def export(self, outputs: Outputs) -> Floats:
        raise SpecError(
            "a tree on votes cannot be exported, for rounding would change the ranks that it "
            'reads. Use a combiner such as "simplex".'
        )


@attrs.frozen
class TreeOnVotes(Combiner):
    """A tree fitted on the members' votes, with its size chosen by cross-validation.

    The tree reads the ranks of each member's votes, so their scale does not matter.
    """

    def fit(self, held_out: HeldOut, context: Context) -> VoteTree:
        votes = _vote_columns(held_out)
        seen = np.sort(votes, axis=0)
        data = held_out.data.replace(x=_ranks(votes, seen))
        splits = inner_splits(data, 5, context)

        def held_out_error(tree: Learner) -> float:
            total = 0.0
            for split in splits:
                fitted = context.child("size").fit(tree, data.take(split.train))
                predictions = fitted.predict(data.x.take(split.test))
                errors = held_out.loss.errors(data.y[split.test], predictions)
                total += float(errors @ data.unit_weight[split.test])
            return total

        # For classes, a small penalty keeps a pure leaf from claiming certainty.
        l2 = 0.0 if data.target.is_number else 1.0
        trees = [learner("tree", max_leaves=size, min_leaf=5, l2=l2) for size in LEAF_COUNTS]
        best = trees[first_least([held_out_error(tree) for tree in trees])]
        return VoteTree(seen, context.child("tree").fit(best, data))


def _vote_columns(outputs: Outputs) -> Floats:
    votes = outputs.kind.informative(outputs.votes)
    return votes.reshape(len(votes), int(np.prod(votes.shape[1:])))


def _ranks(votes: Floats, seen: Floats) -> Features:
    ranks = [
        np.searchsorted(known, new, "left") + np.searchsorted(known, new, "right")
        for known, new in zip(seen.T, votes.T, strict=True)
    ]
    return Features.of(np.column_stack(ranks) / 2)
