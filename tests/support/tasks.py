"""A command that blocks while it has temporary files open: `python -m tests.support.tasks`.

The arguments are `main` or `workers`, for the process that blocks, and a directory.
"""

import sys
import threading
from functools import partial
from pathlib import Path

from rppg.commands.main import run_command
from rppg.files import write_atomically
from rppg.parallel import run_tasks

WORKER_COUNT = 2


def block_while_writing(path):
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("incomplete")
        threading.Event().wait()


def block_in_workers(directory):
    tasks = {name: partial(block_while_writing, directory / name) for name in "abcd"}
    run_tasks(tasks, "Blocking", workers=WORKER_COUNT)


if __name__ == "__main__":
    location, directory = sys.argv[1], Path(sys.argv[2])
    if location == "workers":
        run_command(lambda _: block_in_workers(directory), None, [])
    else:
        run_command(lambda _: block_while_writing(directory / "a"), None, [])
