import os
from functools import partial

from rppg.parallel import run_tasks


def test_death_of_a_worker_fails_only_its_task():
    tasks = {"first": os.getpid, "second": partial(os._exit, 1), "third": os.getpid}
    errors = run_tasks(tasks, "", workers=1)
    assert list(errors) == ["second"]
    assert "died" in errors["second"]
