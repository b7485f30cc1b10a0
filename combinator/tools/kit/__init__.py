"""The checks behind `cb.testing`."""
