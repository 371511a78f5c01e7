"""The stored result of one job, and the pooled folds of one variant and seed."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rppg.config.mapping import ConfigMapping
from rppg.config.schema import JobSpec
from rppg.evaluation.metrics import select_scored_windows, summarise_windows
from rppg.evaluation.protocols import compute_protocol_metrics
from rppg.files import (
    compute_digest,
    read_arrays,
    read_json,
    translate_parse_error,
    write_atomically,
    write_json,
    write_yaml,
)
from rppg.results.directory import FORMAT, JobDirectory, OutputDirectory
from rppg.results.tables import read_csv, read_windows, write_csv

EMPTY_ERROR_MESSAGE = "The job failed, and could not write its error. The disk may be full."
UNFINISHED_MESSAGE = "The job did not finish. Run the same command again to resume it."
FOLD_SPECIFIC_KEYS = ("fold", "subjects", "job")


def compute_job_metrics(windows: pd.DataFrame, protocol: ConfigMapping) -> dict[str, Any]:
    """Return the entries of metrics.json that derive from `windows`, averaged as in `protocol`."""
    metrics = summarise_windows(windows)
    if published := protocol["published"]:
        metrics |= compute_protocol_metrics(select_scored_windows(windows), published["mean_over"])
    return metrics | {"protocol": protocol}


def summarise_recordings(used_count: int, excluded: dict[str, str]) -> dict[str, Any]:
    """Return the `recordings` entry of metrics.json. `excluded` maps recordings to reasons."""
    return {"expected": used_count + len(excluded), "used": used_count, "excluded": excluded}


@dataclass(frozen=True)
class JobResult:
    """The files in the job directory `path`. Each is read and validated on first use."""

    path: Path

    @property
    def directory(self) -> JobDirectory:
        return JobDirectory(self.path)

    @cached_property
    def config(self) -> ConfigMapping:
        """The content of config.yaml; empty if `path` belongs to another kind of run."""
        return self.directory.read_config()

    @cached_property
    def spec(self) -> JobSpec:
        with translate_parse_error(self.directory.config_path):
            return JobSpec.from_mapping(self.config)

    @property
    def id(self) -> str:
        return self.spec.job.id

    @property
    def variant_id(self) -> str:
        return self.spec.job.variant

    @property
    def seed(self) -> int | None:
        """None for a job that trains nothing."""
        return self.spec.seed

    @property
    def fold(self) -> int:
        """The fold index; 0 for a job of evaluate.py, which has no folds."""
        fold = self.spec.data.fold
        return fold if isinstance(fold, int) else 0

    @property
    def is_finished(self) -> bool:
        return self.directory.is_finished

    @property
    def error_message(self) -> str | None:
        """None if the job has finished without an error."""
        match self.directory.status:
            case "finished":
                return None
            case "failed":
                message = self.directory.error_path.read_text(encoding="utf-8")
                return message.strip() or EMPTY_ERROR_MESSAGE
            case _:
                return UNFINISHED_MESSAGE

    @cached_property
    def windows(self) -> pd.DataFrame:
        path = self.directory.windows_path
        windows = read_windows(path)
        # A copy that was truncated at a row boundary parses, and would give wrong metrics.
        if self.is_finished and len(windows) != (row_count := self.metrics["windows"]["expected"]):
            with translate_parse_error(path):
                raise ValueError(f"{len(windows)} rows, but the job's metrics count {row_count}")
        return windows

    @cached_property
    def metrics(self) -> dict[str, Any]:
        path = self.directory.metrics_path
        metrics = read_json(path)
        if missing_keys := {"windows", "recordings"} - metrics.keys():
            with translate_parse_error(path):
                raise ValueError(f"the keys {sorted(missing_keys)} are missing")
        return metrics

    @property
    def reader_notes(self) -> dict[str, list[str]]:
        """The dataset reader's repairs and assumptions, by recording. Revision 0 has none."""
        return self.metrics.get("notes", {})

    @cached_property
    def cost(self) -> dict[str, Any]:
        """The model's parameter count and latencies."""
        return read_json(self.directory.cost_path)

    @property
    def history(self) -> pd.DataFrame:
        """A row per epoch; empty for a job that trains nothing."""
        path = self.directory.history_path
        return read_csv(path) if path.exists() else pd.DataFrame()

    def read_predictions(self, recording: str) -> dict[str, np.ndarray]:
        return read_arrays(self.directory.get_predictions_path(recording))

    def write_predictions(self, recording: str, arrays: dict[str, np.ndarray]) -> None:
        with write_atomically(self.directory.get_predictions_path(recording)) as temporary_path:
            np.savez(temporary_path, allow_pickle=False, **arrays)


def find_job_results(root: Path) -> list[JobResult]:
    """Return each job under `root` once, finished or not. A finished copy takes precedence."""
    candidates = (JobResult(path.parent) for path in OutputDirectory(root).find_config_paths())
    jobs = sorted((job for job in candidates if job.config), key=lambda job: job.is_finished)
    return list({job.id: job for job in jobs}.values())


@dataclass(frozen=True)
class PooledResult:
    """The folds of one variant and seed.

    Attributes:
        folds: the finished jobs, at least one, in order of fold.
        unfinished_folds: the jobs that were requested and have not finished.
    """

    folds: list[JobResult]
    unfinished_folds: list[JobResult]

    @property
    def config(self) -> ConfigMapping:
        """The config of the first fold."""
        return self.folds[0].config

    @property
    def spec(self) -> JobSpec:
        """The spec of the first fold."""
        return self.folds[0].spec

    @property
    def shared_config(self) -> ConfigMapping:
        return {key: value for key, value in self.config.items() if key not in FOLD_SPECIFIC_KEYS}

    @property
    def id(self) -> str:
        return compute_digest([job.id for job in self.folds])

    @property
    def variant_id(self) -> str:
        return self.folds[0].variant_id

    @property
    def seed(self) -> int | None:
        return self.folds[0].seed

    @cached_property
    def windows(self) -> pd.DataFrame:
        """The windows of all folds, with a `fold` column."""
        tables = [job.windows.assign(fold=job.fold) for job in self.folds]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        used_count = 0
        excluded: dict[str, str] = {}
        notes: dict[str, list[str]] = {}
        for job in self.folds:
            used_count += job.metrics["recordings"]["used"]
            excluded |= job.metrics["recordings"]["excluded"]
            notes |= job.reader_notes
        return compute_job_metrics(self.windows, self.config["protocol"]) | {
            "recordings": summarise_recordings(used_count, excluded),
            "notes": notes,
            "folds": [job.fold for job in self.folds],
        }

    def find_fold(self, recording: str) -> JobResult:
        """Return the job that tested `recording`."""
        return next(job for job in self.folds if (job.windows.recording == recording).any())

    def write(self, directory: JobDirectory) -> None:
        identity = {
            "pooled": {"format": FORMAT, "id": self.id},
            "jobs": [job.path.name for job in self.folds],
        }
        write_yaml(directory.config_path, self.shared_config | identity)
        write_csv(directory.windows_path, self.windows)
        write_json(directory.metrics_path, self.metrics)


def pool_folds(jobs: Iterable[JobResult]) -> list[PooledResult]:
    """Group jobs by variant, seed and scoring revision, omitting groups with no finished job."""
    groups: dict[tuple[str, int | None, int], list[JobResult]] = {}
    for job in sorted(jobs, key=lambda job: job.fold):
        key = job.variant_id, job.seed, job.spec.provenance.revision
        groups.setdefault(key, []).append(job)
    pooled_results = []
    for group in groups.values():
        if finished := [job for job in group if job.is_finished]:
            unfinished = [job for job in group if job not in finished]
            pooled_results.append(PooledResult(finished, unfinished))
    return pooled_results
