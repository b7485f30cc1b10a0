"""A fitted model as a page to read, and its plots."""

from combinator.tools.reporting import plots

__all__ = ["plots"]
