"""The report of attribution results (explain.py)."""
