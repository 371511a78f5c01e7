"""A command's W&B runs: one per job, one per variant and seed, and one per sweep."""

import json
import logging
import re
import shlex
import time
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rppg.config.mapping import ConfigMapping
from rppg.config.schema import LoggerConfig
from rppg.errors import UserError
from rppg.evaluation.revisions import REVISION
from rppg.files import compute_digest
from rppg.loggers.wandb_content import RunWriter
from rppg.loggers.wandb_store import LogFunction, StoredRun
from rppg.report.variant_names import name_variants
from rppg.results.job import JobResult, PooledResult

if TYPE_CHECKING:
    from pytorch_lightning.loggers import Logger

logger = logging.getLogger(__name__)

# Uploads pause this long after a failure, so that an outage does not delay every job.
UPLOAD_BACKOFF_S = 300


def validate_logger_config(config: LoggerConfig) -> None:
    """Raise for a value that W&B would reject. During a job, that error would be only a warning."""
    if not config.is_enabled:
        return
    if not re.fullmatch(r"[^/\\#?%:]{1,128}", config.project):
        raise UserError(
            f"logger.project is {config.project!r}, which W&B does not accept. Use 1 to 128 "
            "characters, without / \\ # ? % or :."
        )
    if not all(1 <= len(tag) <= 64 for tag in config.tags):
        raise UserError(
            f"logger.tags is {config.tags}, which W&B does not accept. Use 1 to 64 characters "
            "per tag."
        )


@dataclass(frozen=True)
class JobRun:
    """The open W&B run of a job. Without `stored_run`, nothing is logged."""

    stored_run: StoredRun | None = None

    def log_history(self, history: list[dict[str, float]]) -> None:
        """Log the rows of `history`, one per epoch, that the run does not have yet."""
        if self.stored_run:
            self.stored_run.log(partial(RunWriter.log_history, history=history))

    def create_lightning_logger(self) -> Logger | None:
        """Return a logger that sends `LightningModule.log` values to this run, if it is open."""
        if not (self.stored_run and self.stored_run.writer):
            return None
        from rppg.loggers.wandb_lightning import StoredRunLogger

        return StoredRunLogger(self.stored_run, self.stored_run.writer.run)


@dataclass
class _ProcessState:
    """The mutable state that copies of a `WandbRunFactory` share within one process."""

    run_identities: list[str] = field(default_factory=list)  # pooled, summary and attribution runs
    next_upload_s: float = 0.0  # on the monotonic clock


@dataclass(frozen=True)
class WandbRunFactory:
    """Writes W&B runs under `output_directory`, and uploads them in online mode.

    Attributes:
        group: the sweep's name, which is the default W&B group.
        variant_names: the display name of each job's variant, by variant id.
    """

    output_directory: Path
    group: str
    config: LoggerConfig
    variant_names: dict[str, str] = field(default_factory=dict)
    state: _ProcessState = field(default_factory=_ProcessState)

    def __post_init__(self) -> None:
        validate_logger_config(self.config)

    def to_json(self) -> str:
        config = self.config.to_mapping()
        return json.dumps([str(self.output_directory), self.group, config, self.variant_names])

    @classmethod
    def from_json(cls, text: str) -> Self:
        output_directory, group, config, variant_names = json.loads(text)
        return cls(Path(output_directory), group, LoggerConfig.from_mapping(config), variant_names)

    def is_logged(self, identity: str) -> bool:
        """Return whether nothing remains to be written or uploaded for `identity`, a job id."""
        return not self.config.is_enabled or self._load_run(identity).is_complete

    @contextmanager
    def open_job_run(self, result: JobResult) -> Generator[JobRun]:
        """Open the job's run while the block trains and tests it, then log `result`."""
        if not self.config.is_enabled:
            yield JobRun()
            return
        config = {key: value for key, value in result.config.items() if key != "subjects"}
        config["variant"] = self.variant_names[result.variant_id]
        run = self._load_run(result.id)
        init_arguments = self._build_init_arguments("job", result.path.name, config)
        log_content = partial(RunWriter.log_result, result=result)
        if result.is_finished:
            yield JobRun()
        else:
            is_training_job = result.spec.training is not None
            with run.open(init_arguments, stream=run.is_online and is_training_job):
                yield JobRun(run)
                run.log(log_content)
        self._complete_run(run, init_arguments, log_content)

    def log_sweep(self, results: list[PooledResult], report_directory: Path | None) -> None:
        """Log one run per result, which pools the folds of one variant and seed.

        If `report_directory` is given, one more run holds the report.
        """
        names = name_variants({result.variant_id: result.config for result in results})
        for result in results:
            variant, seed = names[result.variant_id], result.seed
            self._log_run(
                identity=compute_digest("pooled", self.group, result.id),
                kind="pooled",
                name=variant if seed is None else f"{variant} seed {seed}",
                config=result.shared_config | {"variant": variant},
                log_content=partial(RunWriter.log_result, result=result),
            )
        if report_directory:
            result_ids = sorted(result.id for result in results)
            self._log_run(
                identity=compute_digest("summary", self.group, result_ids),
                kind="summary",
                name=f"{self.group} summary",
                config={"variants": sorted(names.values())},
                log_content=partial(RunWriter.log_report, path=report_directory),
            )

    def log_attribution(
        self, names: list[str], config: ConfigMapping, report_directory: Path | None
    ) -> None:
        """Log the report of the attribution results `names`. The run has no other content."""
        if not report_directory:
            return
        self._log_run(
            identity=compute_digest("explanation", names),
            kind="explanation",
            name=names[0] if len(names) == 1 else f"{len(names)} explanations",
            config=config,
            log_content=partial(RunWriter.log_report, path=report_directory),
        )
        self.warn_incomplete_runs([])

    def warn_incomplete_runs(self, job_ids: Iterable[str]) -> None:
        """Warn if a run of `job_ids` or of `state.run_identities` is not written or uploaded.

        The jobs may have run in a launcher's workers, so their status is read from disk.
        """
        identities = dict.fromkeys([*job_ids, *self.state.run_identities])
        runs = [self._load_run(identity) for identity in identities if not self.is_logged(identity)]
        if not runs:
            return
        cause = next((f" ({run.state.error})" for run in runs if run.state.error), "")
        if all(run.is_written for run in runs):
            wandb_directory = shlex.quote(str(runs[0].wandb_directory))
            action, alternative = "uploaded", f", or: wandb sync {wandb_directory}/offline-run-*"
        else:
            action, alternative = "logged", "."
        logger.warning(
            f"{len(runs)} of {len(identities)} W&B runs were not {action}{cause}. The local "
            f"results are complete. To retry without training, run the same command again"
            f"{alternative}"
        )

    def _load_run(self, identity: str) -> StoredRun:
        return StoredRun(self.output_directory, identity, self.config)

    def _log_run(
        self, identity: str, kind: str, name: str, config: ConfigMapping, log_content: LogFunction
    ) -> None:
        self.state.run_identities.append(identity)
        if not self.is_logged(identity):
            init_arguments = self._build_init_arguments(kind, name, config)
            self._complete_run(self._load_run(identity), init_arguments, log_content)

    def _complete_run(
        self, run: StoredRun, init_arguments: dict[str, Any], log_content: LogFunction
    ) -> None:
        """Write `run` unless it is finished on disk, then upload it in online mode."""
        if not run.finished_directory:
            run.write(init_arguments, log_content)
        if run.is_written and run.is_online and time.monotonic() >= self.state.next_upload_s:
            run.upload(init_arguments, log_content)
            if not run.is_complete:
                self.state.next_upload_s = time.monotonic() + UPLOAD_BACKOFF_S

    def _build_init_arguments(self, kind: str, name: str, config: ConfigMapping) -> dict[str, Any]:
        """Return the arguments of `wandb.init` that describe a run."""
        keys = {"project", "entity", "group", "notes"}
        return {
            "group": self.group,
            **self.config.model_dump(include=keys, exclude_none=True),
            "name": name,
            "job_type": kind,
            "tags": [kind, *self.config.tags],
            "config": config | {"kind": kind, "sweep": self.group, "revision": REVISION},
        }
