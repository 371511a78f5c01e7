"""Job and attribution directories with planted values, in the current scoring revision."""

import numpy as np
import pandas as pd

from rppg.evaluation.revisions import REVISION
from rppg.files import compute_digest, write_json, write_yaml
from rppg.results.attribution import AttributionResult
from rppg.results.job import JobResult, compute_job_metrics
from rppg.results.tables import write_csv
from tests.support.commands import STORED_DIRECTORY

WINDOW_DEFAULTS = {
    "condition": "", "reference_bpm": 80.0, "reason": "", "unscored": "", "baseline_bpm": np.nan,
    "constant_bpm": np.nan,
}  # fmt: skip
SCORE_DEFAULTS = {"condition": "", "reason": "", "skin_source": ""} | dict.fromkeys(
    ("coverage", "error_bpm", "waveform_r", "snr_db"), np.nan
)


def _add_missing_columns(table, defaults):
    return table.assign(**{name: value for name, value in defaults.items() if name not in table})


def write_job(directory, windows, variant="variant", **config_changes):
    """Write a finished job. `windows` needs `subject`, `recording`, `start_s` and `hr_bpm`."""
    template = JobResult(STORED_DIRECTORY / "job")
    windows = _add_missing_columns(windows, WINDOW_DEFAULTS | {"end_s": windows.start_s + 10})
    config = template.config | {"revision": REVISION} | config_changes
    config["job"] = config["job"] | {"id": compute_digest(str(directory)), "variant": variant}
    config["subjects"] = {"test": sorted(set(windows.subject))}
    write_yaml(directory / "config.yaml", config)
    write_csv(directory / "windows.csv", windows)
    write_json(directory / "cost.json", template.cost)
    write_json(
        directory / "metrics.json",
        template.metrics | compute_job_metrics(windows, config["protocol"]),
    )
    for recording in set(windows.recording):
        JobResult(directory).write_predictions(recording, {})


def write_explanation(directory, scores, width=4, **config_changes):
    """Write a finished attribution result. `width` is model.width, which separates variants."""
    template = AttributionResult(STORED_DIRECTORY / "explanation")
    config = template.config | {"revision": REVISION} | config_changes
    config["explanation"]["id"] = compute_digest(str(directory))
    config["trained"]["model"]["width"] = width
    config["trained"]["dataset"] = config["dataset"]
    scores = _add_missing_columns(scores, SCORE_DEFAULTS | {"start_s": 10 * scores["clip"]})
    write_yaml(directory / "config.yaml", config)
    for (recording, clip), _ in scores.groupby(["recording", "clip"]):
        AttributionResult(directory).write_clip(recording, clip, [], {})
    write_csv(directory / "scores.csv", scores)


def read_report_table(report, name):
    return pd.read_csv(report.directory / "tables" / f"{name}.csv")
