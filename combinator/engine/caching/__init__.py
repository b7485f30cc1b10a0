"""Finished work in a folder, and the keys under which it is found again."""
