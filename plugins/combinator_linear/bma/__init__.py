"""Bayesian model averaging over subsets of the columns: the learner `linear_bma`."""
