"""Fitting any learner safely, and spreading that work over threads."""
