"""The trees plugin."""
