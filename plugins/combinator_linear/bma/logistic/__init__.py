"""The average of logistic regressions, which `linear_bma` fits to two classes."""
