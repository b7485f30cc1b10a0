"""Leave-one-out and out-of-bag predictions say what they are, so that rankings allow for it."""

import numpy as np
import pytest

import combinator as cb
from combinator.ensembles.stack.sampling import HoldOutPlan, Sampler

RNG = np.random.default_rng(0)
DATA = cb.Data(cb.Features.of(RNG.normal(size=(200, 2))), RNG.normal(size=200))
SPLITS = cb.plugin.inner_splits(DATA, 3, cb.Context())


@pytest.mark.parametrize("kind", ["linear", "spline", "kernel"])
@pytest.mark.parametrize("is_welcome", [True, False])
def test_least_squares_says_when_it_leaves_one_out(kind, is_welcome):
    held = cb.Context().hold_out(kind, DATA, splits=SPLITS, row_by_row=is_welcome)
    assert held.row_by_row == is_welcome


def test_the_constant_says_so_too():
    assert cb.Context().hold_out("constant", DATA, cv="loo").row_by_row


def test_a_fit_on_a_sample_keeps_the_flag():
    plan = HoldOutPlan(data=DATA, cv="auto", splits=SPLITS, row_by_row=True)
    sampler = Sampler(DATA, cb.Context())
    assert plan.on_sample(cb.learner("linear"), 100, sampler, cb.Context()).row_by_row
