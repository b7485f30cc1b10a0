"""What a learner, combiner, booster and loss must do, and what each may add."""
