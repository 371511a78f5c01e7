"""One W&B run on disk: its id, its offline directory and its upload status.

Every run is written offline, so that no job blocks on a server. W&B errors become warnings.
"""

import logging
import os
import secrets
import shutil
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rppg.config.schema import LoggerConfig
from rppg.errors import UserError
from rppg.files import compute_digest, read_json, remove_temporary_files, write_json
from rppg.loggers.wandb_content import RunWriter
from rppg.loggers.wandb_upload import RunDeletedError, clear_synced_marker, stream_run, upload_run
from rppg.results.directory import OutputDirectory

logger = logging.getLogger(__name__)

type LogFunction = Callable[[RunWriter], None]


@dataclass
class RunState:
    """The content of a run's state file.

    Attributes:
        run_id: random, so that one job in two output directories is two runs on the server.
        settings_digest: the digest of the logger config that the finished run was written with.
    """

    run_id: str
    settings_digest: str | None = None
    is_uploaded: bool = False
    error: str | None = None


class StoredRun:
    """The W&B run of `identity` under `output_directory`, for the logger `config`.

    To write or upload the run, the caller must hold the lock of the result that is logged.
    """

    def __init__(self, output_directory: Path, identity: str, config: LoggerConfig) -> None:
        self.wandb_directory = OutputDirectory(output_directory).wandb_directory
        self.is_online = config.mode == "online"
        self.writer: RunWriter | None = None  # set while the run is open
        self._config_digest = compute_digest(config.model_dump(exclude={"mode"}))
        key = compute_digest(identity, config.project, config.entity)
        self._state_path = self.wandb_directory / "logged" / f"{key}.json"
        self.state = RunState(_generate_run_id())
        with suppress(OSError, UserError):
            self.state = RunState(**read_json(self._state_path))

    @property
    def is_written(self) -> bool:
        return self.state.settings_digest == self._config_digest

    @property
    def is_complete(self) -> bool:
        return self.is_written and (self.state.is_uploaded or not self.is_online)

    @property
    def finished_directory(self) -> Path | None:
        directories = self.wandb_directory.glob(f"offline-run-*-finished-{self.state.run_id}")
        return max(directories, default=None) if self.is_written else None

    @contextmanager
    def open(self, init_arguments: dict[str, Any], stream: bool = False) -> Generator[None]:
        """Open the run for `log`. It starts empty, because an offline run cannot be appended to.

        Args:
            init_arguments: passed to `wandb.init`.
            stream: whether to upload the run while it is open.
        """
        self.state, exit_code = RunState(self.state.run_id), 1
        try:
            with ExitStack() as stack:
                with self._record_error():
                    self._save_state()
                    self._remove_directories(keep_finished=True)
                    self.writer = RunWriter(self._start_run(init_arguments))
                    if stream:
                        stack.enter_context(stream_run(Path(self.writer.run.dir).parent))
                yield
                exit_code = 1 if self.state.error else 0
        finally:
            writer, self.writer = self.writer, None
            if writer:
                with self._record_error():
                    self._finish_run(writer.run, exit_code)
            if self.state.error:  # the service may be dead, so the next run must start a new one
                with suppress(Exception):
                    import wandb

                    wandb.teardown()

    def log(self, log_content: LogFunction) -> None:
        """Call `log_content` on the open run. After the first error, further calls do nothing."""
        if self.writer and not self.state.error:
            with self._record_error():
                log_content(self.writer)

    def write(self, init_arguments: dict[str, Any], log_content: LogFunction) -> None:
        with self.open(init_arguments):
            self.log(log_content)

    def upload(self, init_arguments: dict[str, Any], log_content: LogFunction) -> None:
        """Upload the finished run. If it was deleted on the server, `write` it under a new id."""
        with self._record_error():
            try:
                self._upload_directory()
            except RunDeletedError:
                deleted_id, self.state.run_id = self.state.run_id, _generate_run_id()
                logger.warning(
                    f"W&B run {deleted_id} was deleted on the server. Its new id is "
                    f"{self.state.run_id}."
                )
                self.write(init_arguments, log_content)
                if self.is_written:  # `wandb sync` would retry the deleted id indefinitely
                    for directory in self.wandb_directory.glob(f"offline-run-*-{deleted_id}*"):
                        shutil.rmtree(directory)
                self._upload_directory()

    def _upload_directory(self) -> None:
        if directory := self.finished_directory:
            upload_run(directory)
            self.state.is_uploaded, self.state.error = True, None
            self._save_state()

    def _start_run(self, init_arguments: dict[str, Any]) -> Any:
        # W&B stages tables in this directory until `wandb sync`.
        os.environ["WANDB_DATA_DIR"] = str(self.wandb_directory)
        import wandb

        settings = wandb.Settings(
            silent=True, console="off", disable_git=True, symlink=False, x_save_requirements=False
        )
        return wandb.init(
            **init_arguments,
            mode="offline",
            dir=self.wandb_directory.parent,
            id=self.state.run_id,
            settings=settings,
            reinit="create_new",
        )

    def _finish_run(self, wandb_run: Any, exit_code: int) -> None:
        directory = Path(wandb_run.dir).parent
        wandb_run.finish(exit_code)
        # A `wandb sync` of the incomplete run has written its synced marker, or is about to.
        # Renaming the directory keeps a late marker out of it.
        status = "failed" if exit_code else "finished"
        prefix = directory.name.partition(self.state.run_id)[0]
        renamed_directory = directory.with_name(f"{prefix}{status}-{self.state.run_id}")
        self._remove_directories(keep_finished=bool(exit_code), current_directory=directory)
        clear_synced_marker(directory.rename(renamed_directory))
        if not exit_code:
            self.state.settings_digest = self._config_digest
            # W&B raises no error when a full disk truncates its file, but this write then fails.
            self._save_state()

    def _remove_directories(
        self, keep_finished: bool, current_directory: Path | None = None
    ) -> None:
        """Delete the directories of earlier attempts to write this run."""
        for directory in self.wandb_directory.glob(f"offline-run-*-{self.state.run_id}*"):
            is_protected = keep_finished and "-finished-" in directory.name
            if directory != current_directory and not is_protected:
                shutil.rmtree(directory)

    def _save_state(self) -> None:
        remove_temporary_files(self._state_path.parent, self._state_path.stem)
        write_json(self._state_path, asdict(self.state))

    @contextmanager
    def _record_error(self) -> Generator[None]:
        """Catch any exception, log it as a warning and store it in the state file."""
        try:
            yield
        except Exception as error:  # W&B raises many types besides wandb.Error
            self.state.error = str(error) or type(error).__name__
            logger.warning(f"W&B run {self.state.run_id} failed: {self.state.error}")
            with suppress(OSError, UserError):
                self._save_state()


def _generate_run_id() -> str:
    return secrets.token_hex(8)
