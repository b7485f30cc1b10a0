"""Reading and writing the data files of the command line."""
