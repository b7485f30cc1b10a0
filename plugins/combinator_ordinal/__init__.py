"""Ordered classes, such as ratings and grades, as a kind of target."""
