"""Flat tree arrays, so that trees predict in one compiled pass whoever grew them."""
