"""Fitted models as files: a zip of JSON and arrays, described in docs/saving.md."""
