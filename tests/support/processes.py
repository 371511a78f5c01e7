"""Child processes for tests that need signals, exit statuses or process-wide state."""

import multiprocessing
import os
import signal
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

# A fork of a server that has imported these starts in milliseconds. A new interpreter takes 6 s.
PRELOADED_MODULES = ["rppg.jobs.sweep", "rppg.jobs.training", "torch._dynamo", "wandb", __name__]


def wait_until(condition, timeout_s=600, interval_s=0.02):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s, f"The condition is still false after {timeout_s} s."
        time.sleep(interval_s)


def call_command(command, arguments):
    """Call the entry point of `command`, such as "train", in the current process."""
    import_module(f"rppg.commands.{command}").main(list(arguments))


class ForkedProcess:
    """Run `function(*arguments)` in a new process group, with the interface of `subprocess.Popen`.

    The process gets the caller's working directory and environment variables, and none of its
    monkeypatches. `function` must be importable. Its stdout and stderr go to `log_path`.
    """

    def __init__(self, function, *arguments, log_path, environment=None):
        self.log_path = Path(log_path)
        self.log_path.touch()
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(PRELOADED_MODULES)
        variables = os.environ | (environment or {})
        variables.pop("WANDB_SERVICE", None)  # the caller's W&B service would outlive a kill
        self._process = context.Process(
            target=_run_child, args=(function, arguments, self.log_path, variables)
        )
        self._process.start()
        self.pid = self._process.pid
        wait_until(self._has_process_group, interval_s=0.002)

    @property
    def returncode(self):
        return self._process.exitcode

    @property
    def log(self):
        return self.log_path.read_text()

    def poll(self):
        return self.returncode

    def wait(self, timeout=900):
        self._process.join(timeout)
        if self.returncode is None:
            self.kill()
            raise TimeoutError(f"Process {self.pid} still ran after {timeout} s:\n{self.log}")
        return self.returncode

    def send_signal(self, signal_number):
        os.kill(self.pid, signal_number)

    def kill(self):
        """Send SIGKILL to the process and its descendants."""
        with suppress(ProcessLookupError):  # all have exited
            os.killpg(self.pid, signal.SIGKILL)
        self._process.join()

    def _has_process_group(self):
        try:
            return os.getpgid(self.pid) == self.pid or self.returncode is not None
        except ProcessLookupError:
            return True


def _run_child(function, arguments, log_path, variables):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    with log_path.open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    os.environ.clear()
    os.environ.update(variables)
    os.setsid()
    function(*arguments)
