"""The lightgbm plugin."""
