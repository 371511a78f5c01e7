"""Planning, identifying, launching and running jobs."""
