"""Forecasts of series. `hooks` holds what it registers, so that this import costs nothing."""
