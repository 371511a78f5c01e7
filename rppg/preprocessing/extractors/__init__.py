"""Extractors: what is computed from the frames of a recording and stored in the cache."""
