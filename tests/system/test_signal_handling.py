"""A signal unwinds a command and its workers, which then leave no temporary file."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from tests.support.commands import ROOT
from tests.support.faults import find_temporary_files
from tests.support.processes import wait_until
from tests.support.tasks import WORKER_COUNT


def restore_default_handlers():
    """A background shell ignores SIGINT, and nohup ignores SIGHUP."""
    for signal_number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(signal_number, signal.SIG_DFL)


@contextmanager
def start_blocking_command(location, directory):
    process = subprocess.Popen(
        [sys.executable, "-m", "tests.support.tasks", location, directory],
        cwd=ROOT,
        start_new_session=True,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=restore_default_handlers,
    )
    try:
        expected_count = WORKER_COUNT if location == "workers" else 1
        wait_until(lambda: len(find_temporary_files(directory)) == expected_count, timeout_s=120)
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
@pytest.mark.parametrize(
    ("location", "send_signal"), [("main", os.kill), ("workers", os.kill), ("workers", os.killpg)]
)
def test_signal_unwinds_every_process(tmp_path, signal_number, location, send_signal):
    with start_blocking_command(location, tmp_path) as process:
        send_signal(process.pid, signal_number)
        _, stderr = process.communicate(timeout=60)
    assert process.returncode == 128 + signal_number
    assert "Traceback" not in stderr
    assert not list(tmp_path.iterdir())


def test_workers_of_a_killed_command_delete_their_temporary_files(tmp_path):
    with start_blocking_command("workers", tmp_path) as process:
        process.kill()
        process.communicate(timeout=60)  # the workers keep the pipe open until they exit
    assert not list(tmp_path.iterdir())
