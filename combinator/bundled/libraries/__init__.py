"""Bases for learners that wrap another library."""
