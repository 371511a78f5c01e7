"""Uploading an offline run with the W&B CLI, in a subprocess that can be killed at any time.

`wandb.init(mode="online")` is not used: several of its calls block on the server with no timeout,
and none reports a failed upload.
"""

import json
import os
import runpy
import subprocess
import sys
import tempfile
import threading
from collections.abc import Generator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path

UPLOAD_TIMEOUT_S = 300
# By default W&B retries for hours. Variables that the user has set take precedence.
RETRY_ENVIRONMENT = {
    "WANDB_X_GRAPHQL_TIMEOUT_SECONDS": "15",
    "WANDB_X_FILE_STREAM_TIMEOUT_SECONDS": "30",
    **{
        f"WANDB_X_{client}_RETRY_{name}": value
        for client in ("GRAPHQL", "FILE_STREAM", "FILE_TRANSFER")
        for name, value in {"MAX": "2", "WAIT_MIN_SECONDS": "1", "WAIT_MAX_SECONDS": "2"}.items()
    },
}


class UploadError(Exception):
    """The upload failed or is incomplete."""


class RunDeletedError(UploadError):
    """The run was deleted on the server, which never accepts its id again."""


def clear_synced_marker(run_directory: Path) -> None:
    """Delete the marker that makes `wandb sync` skip a run. Incomplete uploads also write it."""
    for marker in run_directory.glob("*.wandb.synced"):
        marker.unlink(missing_ok=True)


@contextmanager
def stream_run(run_directory: Path) -> Generator[None]:
    """Upload a run while the block writes it. Errors are ignored; `upload_run` reports them."""
    with _start_cli(["beta", "sync", "--live", str(run_directory)], {}):
        yield


def upload_run(run_directory: Path) -> None:
    """Upload a finished run, or raise `UploadError` and leave it for a later `wandb sync`."""
    is_uploaded = False
    try:
        arguments = ["sync", str(run_directory)]
        with _start_cli(arguments, RETRY_ENVIRONMENT) as (process, log_directory):
            with suppress(subprocess.TimeoutExpired):
                process.wait(UPLOAD_TIMEOUT_S)
            _check_logs(log_directory)
            if process.returncode is None:
                raise UploadError(f"the upload did not finish in {UPLOAD_TIMEOUT_S} s")
            if not any(run_directory.glob("*.wandb.synced")):
                console_lines = _read_lines(log_directory / "console.txt")
                raise UploadError(console_lines[-1] if console_lines else "wandb sync failed")
            is_uploaded = True
    finally:
        if not is_uploaded:
            clear_synced_marker(run_directory)


def _check_logs(log_directory: Path) -> None:
    """Raise the first error in the logs of `wandb sync`, whose exit status is 0 after a failure."""
    entries = []
    for path in log_directory.rglob("debug-sync*.log"):
        for line in _read_lines(path):
            with suppress(ValueError):  # the last line may be incomplete
                entries.append(json.loads(line))
    # "api:" errors are single requests. If one is fatal, its component logs a further error.
    errors = [
        ": ".join(str(entry[key]) for key in ("msg", "error") if key in entry)
        for entry in entries
        if entry["level"].startswith("ERROR") and not entry["msg"].startswith("api:")
    ]
    if errors:
        has_conflict = any(entry.get("status") == HTTPStatus.CONFLICT for entry in entries)
        is_deleted = has_conflict and any("failed to init run" in error for error in errors)
        raise (RunDeletedError if is_deleted else UploadError)(" ".join(errors[0].split()))


def _read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8", errors="replace").strip().splitlines()


@contextmanager
def _start_cli(
    arguments: list[str], default_environment: dict[str, str]
) -> Generator[tuple[subprocess.Popen[bytes], Path]]:
    """Start the W&B CLI with `arguments`. Yield its process and its temporary log directory."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        environment = default_environment | os.environ
        environment |= {"WANDB_MODE": "online", "WANDB_DIR": directory, "TMPDIR": directory}
        environment.pop("WANDB_SERVICE", None)  # the CLI must start and stop its own service
        with (
            Path(directory, "console.txt").open("wb") as console,
            subprocess.Popen(
                [sys.executable, "-m", __name__, *arguments],
                stdin=subprocess.PIPE,  # for _exit_with_parent; also prevents a login prompt
                stdout=console,
                stderr=console,
                env=environment,
            ) as process,
        ):
            try:
                yield process, Path(directory)
            finally:
                process.kill()


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns at end of file, when the parent process exits
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    runpy.run_module("wandb", run_name="__main__")
