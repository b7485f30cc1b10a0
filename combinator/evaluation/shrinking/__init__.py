"""A cheaper model that predicts nearly as well."""
