"""Names for recipes, supplied by plugins."""
