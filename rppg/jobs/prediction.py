"""Predicting each input of rppg-predict, and writing its files."""

import logging
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rppg import __version__
from rppg.checkpoints.checkpoint import BUNDLED_CHECKPOINT_PATH
from rppg.config.base import Role
from rppg.config.commands import CAMERA_PREFIX, PredictConfig
from rppg.datasets.io.discovery import list_images
from rppg.dsp.beats import HeartRateVariability
from rppg.errors import UserError
from rppg.files import compute_digest, write_json
from rppg.inference.predictor import WINDOW_COLUMNS, Prediction, Predictor
from rppg.inference.sources import find_input_paths, open_unlabelled_recording
from rppg.jobs.output_validation import DEFAULT_OUTPUT_ROOT, validate_output_directories
from rppg.permissions import inherit_permissions
from rppg.results.directory import FORMAT, PredictionDirectory, format_directory_name
from rppg.results.tables import write_csv

logger = logging.getLogger(__name__)


def predict_inputs(source: str, config: PredictConfig) -> None:
    """Predict `source`, which is a camera, one recording or a directory of recordings.

    One recording writes into the output directory. Each of several gets a subdirectory, and the
    output directory gets a table of all windows. An unreadable recording raises at the end.
    """
    root = Path(source)
    paths = [root] if config.is_camera else find_input_paths(root)
    files = [] if config.is_camera else [file for p in paths for file in list_images(p) or [p]]
    with inherit_permissions(files, config.output or DEFAULT_OUTPUT_ROOT):
        _predict_paths(root, paths, config)


def _predict_paths(root: Path, paths: list[Path], config: PredictConfig) -> None:
    predictor = Predictor(
        checkpoint=config.checkpoint,
        track=config.track,
        abstain=config.abstain,
        device=config.device,
        precision=config.precision,
    )
    config = config.replace(precision=predictor.precision)
    identity = _compute_identity(paths, config)
    default_name = format_directory_name(root.stem, identity["id"])
    directory = PredictionDirectory(config.output or DEFAULT_OUTPUT_ROOT.absolute() / default_name)
    validate_output_directories([root] if root.is_dir() else [], output=directory.path)
    directory.check_available(identity["id"])

    tables, errors = [], []
    for path, name in _name_recordings(paths, root).items():
        try:
            prediction = _predict_recording(predictor, path, config)
        except UserError as error:
            errors.append(str(error))
            continue
        recording_directory = directory if path == root else directory.get_recording_directory(name)
        with directory.reserve(config.to_mapping() | {"prediction": identity}):
            tables.append(_write_prediction(prediction, name, recording_directory, config.plot))
    if tables:
        with directory.lock():
            write_csv(directory.windows_path, pd.concat(tables))
        logger.info("Results: %s", directory.path)
    if errors:
        heading = f"{len(errors)} of {len(paths)} inputs could not be read:"
        raise UserError("\n".join([heading, *errors] if len(paths) > 1 else errors))


def _compute_identity(paths: list[Path], config: PredictConfig) -> dict[str, Any]:
    """Return the `prediction` entry of config.yaml. Every run on a camera gets a new id."""
    statuses = [path.stat() for path in paths if path.exists()]
    file_states = [(status.st_size, status.st_mtime_ns) for status in statuses]
    weights_digest = compute_digest((config.checkpoint or BUNDLED_CHECKPOINT_PATH).read_bytes())
    prediction_id = compute_digest(
        config.select_values(Role.NO_ID),
        time.time() if config.is_camera else file_states,
        weights_digest,
    )
    return {
        "format": FORMAT,
        "id": prediction_id,
        "weights": weights_digest,
        "version": __version__,
    }


def _name_recordings(paths: list[Path], root: Path) -> dict[Path, str]:
    """Use the file names if they are unique, else the directory names, else relative paths."""
    directory_names = [path.parent.name for path in paths]
    # Every video of UBFC-rPPG is named vid.avi.
    stems = [path.parent.name if path.stem.lower() == "vid" else path.stem for path in paths]
    for names in (stems, directory_names):
        if len({name.casefold() for name in names}) == len(paths):
            return dict(zip(paths, names, strict=True))
    return {path: path.relative_to(root).as_posix() for path in paths}


def _predict_recording(predictor: Predictor, path: Path, config: PredictConfig) -> Prediction:
    if not (config.stream or config.is_camera):
        return predictor(path, config.fps, config.timestamps)
    stream, estimates = predictor.stream(), []
    try:
        for time_s, image in _iterate_frames(path, config):
            for estimate in stream.push(image, time_s):
                estimates.append(estimate)
                outcome = estimate.reason or f"{estimate.hr_bpm:.1f} bpm"
                logger.info("%6.1f s  %s", estimate.end_s, outcome)
            if time_s - stream.first_time_s >= (config.seconds or np.inf):
                break
    except (KeyboardInterrupt, UserError) as error:
        # A camera's frames cannot be read again, so their estimates are saved after any stop.
        if not (estimates and config.is_camera):
            raise
        logger.info("Stopped. %s", error)
    else:
        estimates += stream.close()
    return Prediction(pd.DataFrame(map(asdict, estimates), columns=WINDOW_COLUMNS), None)


def _iterate_frames(path: Path, config: PredictConfig) -> Iterator[tuple[float, np.ndarray]]:
    """Return an iterator of the time in seconds and the image of each frame."""
    from rppg.video.decode import read_camera_frames

    if config.is_camera:
        if not (index := str(path).removeprefix(CAMERA_PREFIX)).isdecimal():
            raise UserError(f"input={path} is not a camera. Use camera:0, camera:1 and so on.")
        return read_camera_frames(int(index))
    recording = open_unlabelled_recording(path, config.fps, config.timestamps)
    if recording.is_traces:
        raise UserError(f"{path} contains traces, but stream=true needs frames. Use track=causal.")
    return recording.iterate_timed_frames()


def _write_prediction(
    prediction: Prediction, name: str, directory: PredictionDirectory, writes_plot: bool
) -> pd.DataFrame:
    """Write the files of one recording, log its summary, and return its rows of windows.csv."""
    windows, pulse, variability = prediction.windows, prediction.pulse, prediction.variability
    table = windows.assign(subject=name, recording=name, condition="", reference_bpm=np.nan)
    table = table[["subject", "recording", "condition", *WINDOW_COLUMNS, "reference_bpm"]]
    write_csv(directory.windows_path, table)
    if pulse:
        samples = {"time_s": pulse.times_s, "pulse": pulse.values}
        write_csv(directory.pulse_path, pd.DataFrame(samples))
    if not variability.reason:
        intervals = {"time_s": variability.beats_s[1:], "interval_ms": variability.intervals_ms}
        write_csv(directory.beats_path, pd.DataFrame(intervals))
    timestamps_path = prediction.timestamps_path
    summary = {
        "hr_bpm": prediction.hr_bpm,
        "windows": {
            "expected": len(windows),
            "answered": windows.hr_bpm.count(),
            "excluded": windows.reason[windows.reason != ""].value_counts().to_dict(),
        },
        "clock": timestamps_path and timestamps_path.name,
        "rmssd_ms": variability.rmssd_ms,
        "sdnn_ms": variability.sdnn_ms,
        "no_variability": variability.reason or None,
    }
    write_json(directory.statistics_path, summary)
    description = f"{name}: {_describe_prediction(prediction, variability)}"
    logger.info("%s", description)
    if timestamps_path:
        logger.info("  The frame timestamps are from %s.", timestamps_path)
    if writes_plot:
        from rppg.report.prediction import plot_prediction

        plot_prediction(directory.plot_path, description, windows, pulse)
    return table


def _describe_prediction(prediction: Prediction, variability: HeartRateVariability) -> str:
    windows = prediction.windows
    if windows.empty:
        return "no heart rate (shorter than 10 s)"
    if not (estimate_count := windows.hr_bpm.count()):
        return f"no heart rate ({windows.reason.mode()[0]})"
    text = f"{prediction.hr_bpm:.1f} bpm, from {estimate_count} of {len(windows)} windows"
    if variability.reason:
        return text
    return f"{text}; RMSSD {variability.rmssd_ms:.0f} ms, SDNN {variability.sdnn_ms:.0f} ms"
