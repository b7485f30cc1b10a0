"""The bundled boosters."""
