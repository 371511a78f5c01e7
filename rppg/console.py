"""Console output: the logging handler of the `rppg` loggers, and progress bars."""

import logging
import os
import sys
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from pathlib import Path

STDERR_DESCRIPTOR = 2


class ConsoleHandler(logging.Handler):
    """Write info records to `sys.stdout`, and warnings and errors to `sys.stderr` with a prefix.

    `logging.StreamHandler` binds its stream once. W&B, Rich and pytest replace both streams at run
    time, so this handler looks them up for each record.
    """

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR:
            stream, prefix = sys.stderr, "Error: "
        elif record.levelno >= logging.WARNING:
            stream, prefix = sys.stderr, "Warning: "
        else:
            stream, prefix = sys.stdout, ""
        # Flushed, because a cluster's log file is block-buffered.
        print(prefix + self.format(record), file=stream, flush=True)


def configure_logging() -> None:
    """Send the records of the `rppg` loggers, from INFO up, to the console. Idempotent."""
    logger = logging.getLogger("rppg")
    if not any(isinstance(handler, ConsoleHandler) for handler in logger.handlers):
        logger.addHandler(ConsoleHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False  # a root handler that a library installs would repeat every record


def track_progress[Item](
    items: Iterable[Item], description: str, total: int | None = None
) -> Iterable[Item]:
    """Yield `items` with a progress bar on stderr. `total` defaults to `len(items)`."""
    from rich.console import Console  # imported here, because --help imports this module
    from rich.progress import track

    return track(items, description, total, console=Console(stderr=True))


@contextmanager
def suppress_stderr() -> Generator[None]:
    """Discard what C++ libraries write to the stderr descriptor. Their errors still raise."""
    saved_descriptor = os.dup(STDERR_DESCRIPTOR)
    with Path(os.devnull).open("wb") as null_device:
        os.dup2(null_device.fileno(), STDERR_DESCRIPTOR)
    try:
        yield
    finally:
        os.dup2(saved_descriptor, STDERR_DESCRIPTOR)
        os.close(saved_descriptor)
