"""Folds and bootstrap draws that respect groups, time order and copies of a row."""
