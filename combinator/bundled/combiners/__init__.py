"""The bundled combiners."""
