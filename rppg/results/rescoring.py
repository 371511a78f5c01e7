"""Scoring a job's saved waveforms under another protocol, without the model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from rppg.config.mapping import ConfigMapping
from rppg.errors import UserError
from rppg.evaluation.protocols import WaveformProtocol
from rppg.evaluation.waveforms import RecordingWaveforms
from rppg.results.job import JobResult, compute_job_metrics
from rppg.results.tables import read_csv, read_windows

LABEL_KEYS = ("reference", "margin_s")  # the protocol keys that the default windows depend on


def read_saved_waveforms(result: JobResult) -> list[RecordingWaveforms]:
    index = read_csv(result.directory.recording_index_path)
    return [
        RecordingWaveforms.from_arrays(subject, name, condition, result.read_predictions(name))
        for subject, name, condition in index[["subject", "recording", "condition"]].to_numpy()
    ]


def score_saved_waveforms(result: JobResult, protocol: ConfigMapping) -> pd.DataFrame:
    """Return the windows table under `protocol` of a job that saved waveforms."""
    if not protocol["published"]:
        return read_windows(result.directory.default_windows_path)
    waveform_protocol = WaveformProtocol(**protocol["published"])
    windows = waveform_protocol.score_recordings(read_saved_waveforms(result))
    recordings = read_csv(result.directory.recording_index_path).astype({"constant_bpm": float})
    return windows.merge(recordings.drop(columns=["subject", "condition"]), "left", on="recording")


@dataclass(frozen=True)
class RescoredResult(JobResult):
    """A read-only view of a job whose windows and metrics are computed under `protocol`."""

    protocol: ConfigMapping

    @cached_property
    def config(self) -> ConfigMapping:
        return JobResult(self.path).config | {"protocol": self.protocol}

    @cached_property
    def windows(self) -> pd.DataFrame:
        return score_saved_waveforms(self, self.protocol)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return JobResult(self.path).metrics | compute_job_metrics(self.windows, self.protocol)


def rescore_result(result: JobResult, protocol: ConfigMapping) -> JobResult:
    """Return `result` under `protocol`. An unfinished job is returned unchanged."""
    stored_protocol = result.config["protocol"]
    if stored_protocol == protocol or not result.is_finished:
        return result
    if not result.directory.recording_index_path.exists():
        raise UserError(
            f"protocol={protocol['name']} rescores waveforms, and the job in {result.path} saved "
            "none, because its model predicts heart rates. Omit protocol, or set runs=DIR to jobs "
            "of waveform models."
        )
    changed_keys = [key for key in LABEL_KEYS if stored_protocol[key] != protocol[key]]
    if changed_keys and not protocol["published"]:
        key = changed_keys[0]
        raise UserError(
            f"protocol.{key} is {protocol[key]!r}, and the job in {result.path} used "
            f"{stored_protocol[key]!r}. This change needs the dataset's labels: run evaluate.py "
            "with the job's model or checkpoint."
        )
    return RescoredResult(result.path, protocol)
