"""SIGTERM and SIGHUP as exceptions, so that they unwind the stack as Ctrl-C does."""

import math
import os
import signal
import stat
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from pathlib import Path

TERMINATION_SIGNALS = [s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP")]
# systemd and `timeout` send two signals in a row. The second must not interrupt the cleanup.
CLEANUP_TIMEOUT_S = 10.0


class SignalInterrupt(KeyboardInterrupt):
    """A termination signal. Code that cleans up after Ctrl-C handles it in the same way."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(f"Received {signal.Signals(signal_number).name}.")
        self.signal_number = signal_number


def get_exit_status(interrupt: KeyboardInterrupt) -> int:
    """Return the shell's exit status for the signal of `interrupt`: 128 plus its number."""
    return 128 + getattr(interrupt, "signal_number", signal.SIGINT)


@contextmanager
def raise_on_termination() -> Generator[None]:
    """Raise `SignalInterrupt` in the main thread on SIGTERM or SIGHUP.

    A signal that is ignored (nohup) or already has a handler (submitit) is left unchanged.
    """
    raised_at_s = -math.inf

    def handle_signal(signal_number: int, frame: object) -> None:
        nonlocal raised_at_s
        if signal_number != signal.SIGTERM:
            _detach_terminal()
        if time.monotonic() - raised_at_s > CLEANUP_TIMEOUT_S:
            raised_at_s = time.monotonic()
            raise SignalInterrupt(signal_number)

    is_main_thread = threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        for signal_number in TERMINATION_SIGNALS:
            if is_main_thread and signal.getsignal(signal_number) == signal.SIG_DFL:
                stack.callback(signal.signal, signal_number, signal.SIG_DFL)
                signal.signal(signal_number, handle_signal)
        yield


def _detach_terminal() -> None:
    """Discard console output: after SIGHUP, a write to a terminal or pipe aborts the cleanup."""
    with Path(os.devnull).open("wb") as null_device:
        for descriptor in (1, 2):
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                os.dup2(null_device.fileno(), descriptor)
