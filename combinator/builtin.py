"""The recipes that the core itself registers."""
