"""Learners around one other learner."""
