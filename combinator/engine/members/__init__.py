"""Fitting any learner as a member: what `context.fit` and `context.hold_out` do.

`cb.Context` is exported from here, so that even a bare one has these calls.
"""

from combinator.contracts.context import Context
from combinator.engine.members import calls

__all__ = ["Context"]

Context.member_calls = calls
