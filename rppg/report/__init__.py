"""HTML reports of stored results, with their tables and figures."""
