"""Fitted models as files: a zip of JSON and arrays, described in docs/file-format.md."""
