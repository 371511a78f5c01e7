"""Inspect the output directory of a sweep."""


def read_completion_times(directory):
    """Return the modification time of each finished job's metrics.json, by job name."""
    paths = directory.glob("jobs/*/metrics.json")
    return {path.parent.name: path.stat().st_mtime_ns for path in paths}
