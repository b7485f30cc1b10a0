"""Weights as posterior probabilities."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import attrs
import numpy as np

from combinator.arrays import Floats, softmax
from combinator.bundled.combiners.by_member import check_members, in_order, numbers_of
from combinator.bundled.losses.classes import Log
from combinator.contracts.abilities import Evidence
from combinator.contracts.combiner import Combiner, CombinerTraits, HeldOut, Weighted
from combinator.contracts.context import Context
from combinator.contracts.fields import NonNegative
from combinator.data.dataset import Data
from combinator.data.error_covariance import largest_design_effect
from combinator.errors import SpecError


@attrs.frozen
class Bma(Combiner):
    """Weights ∝ prior × evidence. As rows grow they settle on one member (Minka 2002).

    Parameters
    ----------
    evidence : {"held_out", "bic", "marginal"}, default "held_out"
        "held_out" is the summed log density of the held-out rows, and serves any learner. "bic"
        and "marginal" ask each member for its own BIC or marginal likelihood.
    prior : mapping or sequence of float, optional
        Relative weights, by member name or in the members' order. By default they are equal.
    """

    evidence: Literal["held_out", "bic", "marginal"] = "held_out"
    prior: Mapping[str, NonNegative] | tuple[NonNegative, ...] | None = None

    @property
    def traits(self) -> CombinerTraits:
        held_out = self.evidence == "held_out"
        return CombinerTraits(
            needs_held_out=held_out, needs_evidence=not held_out, non_negative=True
        )

    def check(self, names: Sequence[str], data: Data) -> None:
        if self.prior is not None:
            check_members(self.prior, names, "prior")
            if not any(numbers_of(self.prior)):
                raise SpecError("at least one weight must be above 0.", "prior")

    def fit(self, held_out: HeldOut, context: Context) -> Weighted:
        if self.evidence == "held_out":
            logs = held_out_log_density(held_out)
        else:
            offers = zip(held_out.names, held_out.evidence, strict=True)
            logs = np.array([self._log_evidence(*offer) for offer in offers])
        if self.prior is not None:
            with np.errstate(divide="ignore"):
                logs = logs + np.log(in_order(self.prior, held_out.names))
        return Weighted(softmax(logs))

    def _log_evidence(self, name: str, evidence: Evidence) -> float:
        found = _discounted_marginal(evidence) if self.evidence == "marginal" else evidence.log_bic
        if found is None:
            wanted = "marginal likelihood" if self.evidence == "marginal" else "likelihood"
            raise SpecError(
                f'the member "{name}" gives no {wanted}. evidence="held_out" serves any learner.',
                "evidence",
            )
        return found


def _discounted_marginal(evidence: Evidence) -> float | None:
    """The fit is discounted, but not the charge for parameters, which is taken to be BIC's."""
    if evidence.log_marginal is None or evidence.design_effect == 1:
        return evidence.log_marginal
    count = evidence.n_parameters or 0.0
    fit = evidence.log_marginal + count / 2 * math.log(evidence.n_rows)
    return attrs.evolve(evidence, log_likelihood=fit, n_parameters=count).log_bic


def held_out_log_density(held_out: HeldOut) -> Floats:
    """(members,) up to a constant; for values, Gaussian with each member's own variance."""
    errors = _errors(held_out)
    means, n_rows = held_out.fair_means(errors), len(held_out.data) / design_effect(held_out)
    if held_out.data.target.is_number:
        return np.asarray(-n_rows / 2 * np.log(np.maximum(means, np.finfo(float).tiny)))
    return -n_rows * means


def design_effect(outputs: HeldOut) -> float:
    """How many of these rows tell the members apart as well as one independent row would."""
    errors = _errors(outputs)
    best = errors[:, [outputs.fair_means(errors).argmin()]]
    return largest_design_effect(errors - best, outputs.data)


def _errors(outputs: HeldOut) -> Floats:
    if outputs.data.n_classes:
        return attrs.evolve(outputs, loss=Log()).errors()
    return np.square(outputs.predictions - outputs.data.y[:, None])
