"""Learners for smooth signal: a neural net, a kernel with a learnt metric, a Gaussian process."""

import combinator.plugin as cb
from combinator_smooth.gp import GaussianProcess
from combinator_smooth.metric_kernel import MetricKernel
from combinator_smooth.net import Net


@cb.hookimpl
def combinator_learners() -> dict[str, type[cb.Learner]]:
    return {"gp": GaussianProcess, "metric_kernel": MetricKernel, "net": Net}
