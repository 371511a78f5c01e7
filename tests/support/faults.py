"""Fault injection: commands that are killed or run out of disk space, and malicious files."""

import errno
import multiprocessing
import os
import signal
import sys
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from tests.support.processes import ForkedProcess


@dataclass(frozen=True)
class Fault:
    """A fault at one write step of a command.

    Attributes:
        directory: a step is an open for writing, a rename or a mkdir under this directory.
        kill_at_step: the step at which the process group gets SIGKILL.
        disk_full_from_step: the first step that raises ENOSPC.
        max_file_bytes: a limit on the size of files, which also binds workers and C libraries.
    """

    directory: Path
    kill_at_step: int | None = None
    disk_full_from_step: int | None = None
    max_file_bytes: int | None = None

    def install(self, step_counter):
        if self.max_file_bytes:
            import resource  # not available on Windows

            resource.setrlimit(resource.RLIMIT_FSIZE, (self.max_file_bytes,) * 2)

        def handle_audit_event(event, arguments):
            if _is_write(event, arguments) and str(arguments[0]).startswith(str(self.directory)):
                step_counter.value += 1
                if step_counter.value == self.kill_at_step:
                    os.killpg(0, signal.SIGKILL)
                if self.disk_full_from_step and step_counter.value >= self.disk_full_from_step:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(arguments[0]))

        sys.addaudithook(handle_audit_event)


def _is_write(event, arguments):
    if event == "open":
        return bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
    return event == "os.rename" or (event == "os.mkdir" and not Path(arguments[0]).exists())


class CommandProcess(ForkedProcess):
    """A command that runs with a `Fault`, and whose write steps are counted."""

    def __init__(self, command, arguments, fault, log_path):
        self._step_counter = multiprocessing.get_context("forkserver").RawValue("i")
        super().__init__(
            _run_with_fault, command, arguments, fault, self._step_counter, log_path=log_path
        )
        self._start_time_s = time.monotonic()

    @property
    def step_count(self):
        return self._step_counter.value

    def wait_or_kill(self, timeout_s=600):
        """Kill the process group once the command exits or times out; return the exit status."""
        self._process.join(timeout_s)
        self.elapsed_s = time.monotonic() - self._start_time_s
        self.kill()
        return self.returncode


def _run_with_fault(command, arguments, fault, step_counter):
    main = import_module(f"rppg.commands.{command}").main
    fault.install(step_counter)
    main(arguments)


class MaliciousPickle:
    """Creates the directory `path` when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def find_temporary_files(directory):
    return sorted(directory.rglob("*.partial*"))
