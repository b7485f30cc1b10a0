"""The linear plugin."""
