"""The pretrained model TabICL as the learner `tabicl`."""

import combinator.plugin as cb
from combinator_tabicl.learner import TabICL


@cb.hookimpl
def combinator_learners() -> dict[str, type[cb.Learner]]:
    return {"tabicl": TabICL}
