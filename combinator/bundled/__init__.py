"""The bundled losses, metrics, combiners and boosters, and bases for wrapping a library."""
