"""Stored results: the layout of output directories, and the readers and writers of their files."""
