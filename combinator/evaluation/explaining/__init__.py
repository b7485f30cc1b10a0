"""What a fitted model makes of each of the user's columns."""
