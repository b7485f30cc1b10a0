"""Several targets at once. `hooks` holds what it registers, so that this import costs nothing."""
