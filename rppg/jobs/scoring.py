"""The test stage of a job: predict its scored subjects, and write the tables and metrics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rppg.checkpoints.checkpoint import Checkpoint
from rppg.config.schema import JobSpec
from rppg.evaluation.protocols import WINDOW_COLUMNS
from rppg.files import write_json
from rppg.inference.estimator import Estimator, create_estimator
from rppg.inference.latency import measure_latency
from rppg.inference.testing import predict_test_recording
from rppg.jobs.devices import select_device, select_precision
from rppg.models.factory import build_model
from rppg.preprocessing.cohort import Cohort
from rppg.results.job import JobResult, compute_job_metrics, summarise_recordings
from rppg.results.rescoring import score_saved_waveforms
from rppg.results.tables import write_csv

DEFAULT_CONSTANT_BPM = 75.0  # the constant baseline when no other subject has a reference


def score_job(result: JobResult, checkpoint: Checkpoint | None, cohort: Cohort) -> None:
    """Write the job's predictions, windows.csv, cost.json and, last, metrics.json.

    Args:
        checkpoint: the weights to test; None for an untrained model.
        cohort: the cohort that contains the job's scored subjects.
    """
    spec, directory = result.spec, result.directory
    model = checkpoint.build_model() if checkpoint else build_model(spec.model)
    estimator = create_estimator(model, select_device(spec.trainer), select_precision(spec.trainer))
    training_rates_bpm = checkpoint.training_rates_bpm if checkpoint else []
    recordings = cohort.select_subjects(spec.scored_subjects)

    write_csv(
        directory.windows_path, evaluate_subjects(result, estimator, cohort, training_rates_bpm)
    )
    write_json(directory.cost_path, measure_latency(estimator, recordings))

    # The table is read back, so that the metrics can be recomputed exactly from its rounded values.
    windows = result.windows
    reference_kinds = {
        recording.name: recording.labeller.select_reference(recording.labels)
        for recording in recordings
    }
    # A converted checkpoint has no trainer config.
    training_precision = (
        checkpoint.config.get("trainer", {}).get("precision") if checkpoint else None
    )
    metrics = compute_job_metrics(windows, result.config["protocol"]) | {
        "recordings": _count_recordings(spec, cohort, windows),
        "other_reference": {
            name: kind
            for name, kind in reference_kinds.items()
            if kind != spec.data.protocol.reference
        },
        "notes": {
            recording.name: list(recording.labels.notes)
            for recording in cohort.recordings
            if recording.labels.notes
        },
        "training_range_bpm": training_rates_bpm[::2] or None,
        "precision": {"training": training_precision, "testing": estimator.precision},
        "learned": model.get_learned_values(),
    }
    write_json(directory.metrics_path, metrics)


def evaluate_subjects(
    result: JobResult, estimator: Estimator, cohort: Cohort, training_rates_bpm: Sequence[float]
) -> pd.DataFrame:
    """Write the predictions of each scored recording to `result`, and return a row per window.

    Args:
        training_rates_bpm: the minimum, median and maximum reference heart rate of the training
            set; empty if the model has none.
    """
    spec = result.spec
    is_waveform_protocol = spec.data.protocol.published is not None
    tables, index_rows = [], []
    for recording in cohort.select_subjects(spec.scored_subjects):
        table, arrays = predict_test_recording(
            estimator,
            recording,
            track=spec.scoring.track,
            abstain=spec.scoring.abstain,
            is_waveform_protocol=is_waveform_protocol,
            diagnostics=spec.scoring.diagnostics,
            show_faces=spec.scoring.show_faces,
        )
        result.write_predictions(recording.name, arrays)
        if training_rates_bpm:
            minimum_bpm, constant_bpm, maximum_bpm = training_rates_bpm
            training_range = _classify_rates(table.reference_bpm, minimum_bpm, maximum_bpm)
            tables.append(table.assign(constant_bpm=constant_bpm, training_range=training_range))
        else:
            constant_bpm = _compute_held_out_median_bpm(cohort, recording.subject)
            tables.append(table.assign(constant_bpm=constant_bpm))
        index_rows.append({**recording.source.columns, "constant_bpm": constant_bpm})
    windows = pd.concat(tables, ignore_index=True)
    windows = windows[[*WINDOW_COLUMNS, *(name for name in windows if name not in WINDOW_COLUMNS)]]
    if not (estimator.model.outputs_waveform or is_waveform_protocol):
        return windows
    write_csv(result.directory.default_windows_path, windows)
    write_csv(result.directory.recording_index_path, pd.DataFrame(index_rows))
    return score_saved_waveforms(result, result.config["protocol"])


def _classify_rates(rates_bpm: pd.Series, minimum_bpm: float, maximum_bpm: float) -> np.ndarray:
    """Return the `training_range` column, which is empty where `rates_bpm` is NaN."""
    conditions = [rates_bpm < minimum_bpm, rates_bpm > maximum_bpm, rates_bpm.notna()]
    return np.select(conditions, ["below", "above", "within"], "")


def _compute_held_out_median_bpm(cohort: Cohort, subject: str) -> float:
    """Return the constant baseline for `subject`: the median reference of all other subjects."""
    rates_bpm = cohort.get_scored_rates_bpm(set(cohort.subjects) - {subject})
    return float(np.median(rates_bpm)) if len(rates_bpm) else DEFAULT_CONSTANT_BPM


def _count_recordings(spec: JobSpec, cohort: Cohort, windows: pd.DataFrame) -> dict[str, Any]:
    names = [recording.name for recording in cohort.select_subjects(spec.scored_subjects)]
    names_with_windows = set(windows.recording)
    too_short = {
        name: "shorter than one window" for name in names if name not in names_with_windows
    }
    in_training = {
        recording.name: "the person was in training"
        for recording in cohort.select_subjects(spec.subjects.seen)
    }
    excluded = cohort.excluded | in_training | too_short
    return summarise_recordings(len(names) - len(too_short), excluded)
