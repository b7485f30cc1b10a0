"""What people use around a model: the command line, the report and the plugin kit."""
