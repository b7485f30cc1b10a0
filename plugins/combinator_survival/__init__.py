"""Times to an event, some of them censored: `cb.Survival` and its learners."""
