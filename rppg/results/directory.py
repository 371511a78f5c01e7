"""The layout, locks and ownership of output directories.

No other module spells the name of a result file.
"""

import re
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, NoReturn

from rppg.errors import UserError
from rppg.files import compute_digest, lock_file, read_yaml, remove_temporary_files, write_yaml

FORMAT = 1  # the version of the stored files
MAX_SLUG_LENGTH = 48
SHORT_DIGEST_LENGTH = 10
# A directory with one of these names in it is in use: a new run would overwrite that entry.
RESULT_NAMES = (
    "metrics.json", "windows.csv", "history.csv", "cost.json", "model.ckpt", "last.ckpt",
    "predictions", "jobs", "scores.csv", "maps", "explanations", "recordings", "pulse.csv",
    "beats.csv", "summary.json", "rate.png", "report.html", "summary.txt", "tables", "figures",
)  # fmt: skip
# The subdirectories that a lock covers. Those under jobs/ and explanations/ have their own locks.
LOCKED_SUBDIRECTORY_PATTERNS = (
    "predictions", "maps", "tables", "figures", "searches", "recordings/*", "pooled/*",
    "reports/*", "reports/*/tables", "reports/*/figures",
)  # fmt: skip

type JobStatus = Literal["pending", "trained", "finished", "failed"]


def to_slug(text: str) -> str:
    """Return a short form of `text` that is a valid file name on every platform."""
    return re.sub(r"[^A-Za-z0-9_.=-]+", "-", text).strip("-.=")[:MAX_SLUG_LENGTH]


def to_file_name(recording: str) -> str:
    """Return a valid file name that is unique to the name `recording`."""
    slug = to_slug(recording)
    return slug if slug == recording else f"{slug}-{compute_digest(recording)}"


def format_directory_name(name: str, digest: str) -> str:
    return f"{to_slug(name)}-{digest[:SHORT_DIGEST_LENGTH]}"


@dataclass(frozen=True)
class _RelativePath:
    """A descriptor for the path `name` inside an `OutputDirectory`."""

    name: str

    def __get__(self, directory: OutputDirectory, owner: type | None = None) -> Path:
        return directory.path / self.name


@dataclass(frozen=True)
class OutputDirectory:
    """A directory that a command writes. It need not exist yet."""

    path: Path

    config_path = _RelativePath("config.yaml")
    error_path = _RelativePath("error.txt")
    report_path = _RelativePath("report.html")
    summary_path = _RelativePath("summary.txt")
    tables_directory = _RelativePath("tables")
    figures_directory = _RelativePath("figures")
    wandb_directory = _RelativePath("wandb")
    launcher_directory = _RelativePath("launcher")

    @contextmanager
    def lock(self, wait: bool = True) -> Generator[None]:
        """Exclude other writers, and delete the temporary files that killed writers left.

        Raises:
            filelock.Timeout: `wait` is false and another process holds the lock.
        """
        with lock_file(self.path / ".lock", wait):
            remove_temporary_files(self.path)
            for pattern in LOCKED_SUBDIRECTORY_PATTERNS:
                for subdirectory in self.path.glob(pattern):
                    remove_temporary_files(subdirectory)
            yield

    def get_report_directory(self, name: str, digest: str) -> Path:
        """Return the directory of one of the reports on the runs under this directory."""
        return self.path / "reports" / format_directory_name(name, digest)

    def find_config_paths(self) -> list[Path]:
        """Return the config.yaml of every run in or under this directory, sorted."""
        return sorted(self.path.rglob(self.config_path.name))

    def find_checkpoint_paths(self) -> list[Path]:
        """Return every model.ckpt in or under this directory, sorted."""
        return sorted(self.path.rglob(JobDirectory(self.path).checkpoint_path.name))

    def _contains_results(self) -> bool:
        return any((self.path / name).exists() for name in RESULT_NAMES)

    def _raise_unavailable(self) -> NoReturn:
        raise UserError(
            f"{self.path} contains the results of another job, whose config, data or code differ, "
            "or files with the names of results. Set another output=DIR."
        )


class RunDirectory(OutputDirectory):
    """A directory that belongs to one run.

    Attributes:
        kind: the key of config.yaml that holds the run's `id` and `format`.
    """

    kind: ClassVar[str]

    def read_config(self) -> dict[str, Any]:
        """Return config.yaml, or an empty mapping if that file is not of this `kind` of run."""
        config = read_yaml(self.config_path)
        identity = config.get(self.kind)
        if not (isinstance(identity, dict) and {"id", "format"} <= identity.keys()):
            return {}
        if identity["format"] not in range(1, FORMAT + 1):
            raise UserError(
                f"{self.path} has format {identity['format']}, and this version reads formats up "
                f"to {FORMAT}. Upgrade rppg-lab to read it."
            )
        return config

    def read_run_id(self) -> str | None:
        """Return the id of the run of this `kind` that has reserved the directory, if any."""
        config = self.read_config() if self.config_path.exists() else {}
        return config[self.kind]["id"] if config else None

    def check_available(self, run_id: str) -> None:
        """Raise if the run `run_id` would overwrite the files of another run or of the user."""
        contains_results = self._contains_results()
        if self.config_path.exists():
            owner_id = self.read_run_id()
            # An owner without results may still be running. Only a failed one can be replaced.
            is_abandoned = bool(owner_id) and not contains_results and self.error_path.exists()
            is_available = owner_id == run_id or is_abandoned
        else:
            is_available = not contains_results
        if not is_available:
            self._raise_unavailable()

    @contextmanager
    def reserve(self, config: dict[str, Any], wait: bool = True) -> Generator[None]:
        """Lock the directory for the run `config[kind]["id"]`, and write `config` to config.yaml.

        The reservation outlasts the lock: `check_available` then rejects every other run.
        """
        run_id = config[self.kind]["id"]
        self.check_available(run_id)  # fails without waiting for the other run's lock
        with self.lock(wait):
            self.check_available(run_id)
            write_yaml(self.config_path, config)
            self.clear_error()
            yield

    def clear_error(self) -> None:
        self.error_path.unlink(missing_ok=True)


class JobDirectory(RunDirectory):
    """The files of one job. metrics.json is written last, and marks the job as finished."""

    kind = "job"

    checkpoint_path = _RelativePath("model.ckpt")
    resume_path = _RelativePath("last.ckpt")
    history_path = _RelativePath("history.csv")
    windows_path = _RelativePath("windows.csv")
    cost_path = _RelativePath("cost.json")
    metrics_path = _RelativePath("metrics.json")
    rendezvous_path = _RelativePath(".leader")  # the address of the rank 0 that holds the lock
    predictions_directory = _RelativePath("predictions")
    # Stored with waveforms, for rescoring: a row per recording, and the default protocol's windows.
    recording_index_path = _RelativePath("predictions/recordings.csv")
    default_windows_path = _RelativePath("predictions/grid.csv")

    @property
    def is_trained(self) -> bool:
        return self.checkpoint_path.exists()

    @property
    def is_finished(self) -> bool:
        return self.metrics_path.exists()

    @property
    def status(self) -> JobStatus:
        """The status is `failed` also if an error occurred after metrics.json was written."""
        if self.error_path.exists():
            return "failed"
        if self.is_finished:
            return "finished"
        return "trained" if self.is_trained else "pending"

    def get_predictions_path(self, recording: str) -> Path:
        return self.predictions_directory / f"{to_file_name(recording)}.npz"

    def write_error(self, message: str) -> None:
        """Write error.txt unless it exists: only the first rank to fail has the root cause."""
        with suppress(FileExistsError), self.error_path.open("x", encoding="utf-8") as file:
            file.write(message)


class AttributionDirectory(RunDirectory):
    """The attribution maps and scores of one checkpoint. scores.csv is written last."""

    kind = "explanation"

    scores_path = _RelativePath("scores.csv")
    maps_directory = _RelativePath("maps")

    @property
    def is_finished(self) -> bool:
        return self.scores_path.exists()

    def get_clip_path(self, recording: str, clip_index: int) -> Path:
        return self.maps_directory / f"{to_file_name(recording)}-{clip_index:04}.npz"


class PredictionDirectory(RunDirectory):
    """The output of rppg-predict. With several inputs, each also has a subdirectory."""

    kind = "prediction"

    windows_path = _RelativePath("windows.csv")
    pulse_path = _RelativePath("pulse.csv")
    beats_path = _RelativePath("beats.csv")
    statistics_path = _RelativePath("summary.json")
    plot_path = _RelativePath("rate.png")

    def get_recording_directory(self, recording: str) -> PredictionDirectory:
        return PredictionDirectory(self.path / "recordings" / to_file_name(recording))


class ConversionDirectory(RunDirectory):
    """The output of rppg-convert."""

    kind = "conversion"

    checkpoint_path = _RelativePath("model.ckpt")


class ReportDirectory(RunDirectory):
    """The output of rppg-report when `output` differs from `runs`."""

    kind = "report"


class ExportDirectory(OutputDirectory):
    """The output of rppg-export."""

    onnx_path = _RelativePath("model.onnx")


class AuditDirectory(OutputDirectory):
    """The output of rppg-prepare."""

    audit_path = _RelativePath("audit.csv")
    reference_path = _RelativePath("reference.csv")
    cohort_path = _RelativePath("cohort.json")


class MultiRunDirectory(OutputDirectory):
    """A directory with a subdirectory for each run. Several commands may add runs to it."""

    runs_directory: ClassVar[_RelativePath]

    def reserve(self) -> None:
        """Create `runs_directory`, which makes this directory unavailable to any single run."""
        self._check_available()
        if not self.runs_directory.is_dir():
            with self.lock():
                self._check_available()
                self.runs_directory.mkdir(exist_ok=True)

    def _check_available(self) -> None:
        has_foreign_results = self._contains_results() and not self.runs_directory.is_dir()
        if self.config_path.exists() or has_foreign_results:
            self._raise_unavailable()


class SweepDirectory(MultiRunDirectory):
    """The output of train.py with several jobs."""

    runs_directory = _RelativePath("jobs")

    def get_job_directory(self, name: str) -> JobDirectory:
        return JobDirectory(self.runs_directory / name)

    def get_pooled_directory(self, name: str) -> JobDirectory:
        """Return the directory for the pooled folds of one variant and seed."""
        return JobDirectory(self.path / "pooled" / name)

    def get_trials_path(self, name: str, digest: str) -> Path:
        return self.path / "searches" / f"{format_directory_name(name, digest)}.csv"

    def list_trained_jobs(self) -> list[JobDirectory]:
        directories = (JobDirectory(path) for path in self.runs_directory.iterdir())
        return [directory for directory in directories if directory.is_trained]


class AttributionSweepDirectory(MultiRunDirectory):
    """The output of explain.py with `runs`. scores.csv combines the scores of all checkpoints."""

    runs_directory = _RelativePath("explanations")
    scores_path = _RelativePath("scores.csv")

    def get_attribution_directory(self, name: str) -> AttributionDirectory:
        return AttributionDirectory(self.runs_directory / name)


def is_generated_directory(path: Path) -> bool:
    """Return whether `path` holds the .npz predictions of a job or the maps of an attribution."""
    job, attribution = JobDirectory(path.parent), AttributionDirectory(path.parent)
    array_directories = job.predictions_directory, attribution.maps_directory
    return path in array_directories and job.config_path.exists()
