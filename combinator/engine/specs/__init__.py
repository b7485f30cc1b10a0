"""Recipes from names and tables, and back."""
