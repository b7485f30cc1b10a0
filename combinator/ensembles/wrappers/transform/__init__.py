"""`Transform`, and the scales on which it fits a target."""
