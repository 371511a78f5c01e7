"""Running a simulator's tasks in parallel."""

from collections.abc import Mapping

from rppg.errors import UserError
from rppg.parallel import Task, run_tasks


def run_simulation_tasks(tasks: Mapping[str, Task], description: str, workers: int | None) -> None:
    """Run `tasks`, which are keyed by name, and raise `UserError` for the first that failed."""
    for name, message in run_tasks(tasks, description, workers).items():
        raise UserError(f"Simulating {name} failed: {message}")
