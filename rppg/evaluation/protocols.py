"""Published evaluation protocols: their windows, heart rate estimators and averaging."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pandas as pd

from rppg.dsp import postprocess
from rppg.evaluation.correlation import compute_pearson
from rppg.evaluation.metrics import compute_error_metrics, compute_group_metrics
from rppg.evaluation.waveforms import RecordingWaveforms, correlate_clips, fit_lag
from rppg.preprocessing.inputs.clips import MIN_LABEL_SD

# The leading columns of windows.csv, and their types.
WINDOW_COLUMNS = {
    "subject": "str",
    "recording": "str",
    "condition": "str",
    "start_s": float,
    "end_s": float,
    "hr_bpm": float,
    "reference_bpm": float,
    "reason": "str",
    "unscored": "str",
    "baseline_bpm": float,
}
WAVEFORM_METRICS = ("snr_db", "macc", "waveform_r", "unshifted_waveform_r")
JOINED_WINDOW_S = 60


@dataclass(frozen=True)
class WaveformProtocol:
    """The `published` entry of a file in conf/protocol.

    Attributes:
        unit: the window: a whole `recording`, a `clip`, or 60 s of a subject's `joined` clips.
        detrend: the trend that is removed before filtering: `smooth` or `line`.
        band_hz: the passband of the Butterworth filter, and the search range of the heart rate.
        order: the order of that filter.
        estimator: the heart rate estimator: `fft`, `welch` or `peaks`.
        n_fft: the FFT length of the `welch` estimator; None for its default.
        snr_band_hz: the frequency range of the SNR.
        snr_factor: the SNR in dB is `snr_factor` times the log10 of a power ratio.
        mean_over: the unit of averaging: `windows`, `folds`, or `people` for subjects.
    """

    unit: str
    detrend: str
    band_hz: postprocess.Band
    order: int
    estimator: str
    n_fft: int | None
    snr_band_hz: postprocess.Band
    snr_factor: float
    mean_over: str

    def filter_waveforms(self, waveforms: np.ndarray, fps: float) -> np.ndarray:
        """Detrend and band-pass `waveforms` (..., n_frames). NaN samples are treated as 0."""
        return postprocess.filter_waveform(
            np.nan_to_num(waveforms), fps, self.band_hz, self.order, self.detrend
        )

    def estimate_rates(self, waveforms: np.ndarray, fps: float) -> np.ndarray:
        """Return the heart rates (n_windows,) in bpm of `waveforms` (n_windows, n_frames).

        The rate is NaN for a waveform that is constant or contains NaN.
        """
        filtered = self.filter_waveforms(waveforms, fps)
        if self.estimator == "welch":
            rates_bpm = postprocess.estimate_welch_rate_bpm(filtered, fps, self.band_hz, self.n_fft)
        elif self.estimator == "fft":
            rates_bpm = postprocess.estimate_fft_rate_bpm(filtered, fps, self.band_hz)
        else:
            rates_bpm = postprocess.estimate_peak_rate_bpm(filtered, fps)
        return np.where(waveforms.std(axis=1) > MIN_LABEL_SD, rates_bpm, np.nan)

    def score_recordings(self, recordings: Sequence[RecordingWaveforms]) -> pd.DataFrame:
        """Return the rows of windows.csv. A subject's `recordings` must be consecutive."""
        recordings = [recording for recording in recordings if len(recording.label)]
        if self.unit == "joined":
            subjects = groupby(recordings, lambda recording: recording.subject)
            tables = [self._score_joined(list(group)) for _, group in subjects]
        elif self.unit == "clip":
            tables = [
                self.score_windows(recording, recording.clip_frames).assign(
                    **_compute_alignment_columns(recording)
                )
                for recording in recordings
            ]
        else:
            trimmed = (recording.trim_to_label() for recording in recordings)
            tables = [self.score_windows(recording, len(recording.label)) for recording in trimmed]
        tables = [table for table in tables if len(table)]
        return pd.concat(tables or [_create_empty_table()], ignore_index=True)

    def score_windows(self, recording: RecordingWaveforms, window_frames: int) -> pd.DataFrame:
        """Return one row for each non-overlapping window of `window_frames` frames."""
        prediction, label, baseline = (
            recording.split_signal(signal, window_frames)
            for signal in (recording.prediction, recording.label, recording.baseline)
        )
        if not len(label):
            return _create_empty_table()
        fps = recording.fps
        hr_bpm = self.estimate_rates(prediction, fps)
        reference_bpm = self.estimate_rates(label, fps)
        filtered = self.filter_waveforms(prediction, fps)
        power_ratio = postprocess.compute_snr(filtered, fps, reference_bpm, self.snr_band_hz)
        starts_s = np.arange(len(label)) * window_frames / fps
        return pd.DataFrame(
            {
                "subject": recording.subject,
                "recording": recording.recording,
                "condition": recording.condition,
                "start_s": starts_s,
                "end_s": starts_s + window_frames / fps,
                "hr_bpm": hr_bpm,
                "reference_bpm": reference_bpm,
                "reason": np.where(np.isnan(hr_bpm), "no pulse in the waveform", ""),
                "unscored": np.where(np.isnan(reference_bpm), "no reference", ""),
                "baseline_bpm": self.estimate_rates(baseline, fps),
                "snr_db": self.snr_factor
                * np.log10(np.where(power_ratio > 0, power_ratio, np.nan)),
                "macc": postprocess.compute_macc(filtered, self.filter_waveforms(label, fps)),
            }
        )

    def _score_joined(self, recordings: list[RecordingWaveforms]) -> pd.DataFrame:
        """Score one subject's concatenated `recordings`.

        Times are relative to the start of the concatenation. Each window is assigned to the
        recording that contains its centre.
        """
        joined = replace(
            recordings[0],
            prediction=np.concatenate([recording.prediction for recording in recordings]),
            label=np.concatenate([recording.label for recording in recordings]),
            baseline=np.concatenate([recording.baseline for recording in recordings]),
        )
        window_frames = round(JOINED_WINDOW_S * joined.fps)
        table = self.score_windows(joined, window_frames)
        end_frames = np.cumsum([len(recording.label) for recording in recordings])
        centre_frames = window_frames * (table.index + 0.5)
        sources = [recordings[i] for i in np.searchsorted(end_frames, centre_frames, side="right")]
        return table.assign(
            recording=[source.recording for source in sources],
            condition=[source.condition for source in sources],
        )


def compute_protocol_metrics(rows: pd.DataFrame, mean_over: str) -> dict[str, float]:
    """Return the metrics of `rows` as a published protocol averages them; {} if `rows` is empty.

    Args:
        mean_over: see `WaveformProtocol`. Except for `folds`, each metric has a standard error,
            under the key `se_<metric>`.
    """
    if rows.empty:
        return {}
    if mean_over == "folds":
        folds = [group for _, group in rows.groupby("fold")] if "fold" in rows else [rows]
        return pd.DataFrame(map(_compute_fold_metrics, folds)).mean().to_dict()
    absolute_error_bpm = rows.error_bpm.abs()
    samples = rows.filter(WAVEFORM_METRICS).assign(
        mae_bpm=absolute_error_bpm,
        mse=absolute_error_bpm**2,
        mape_percent=100 * absolute_error_bpm / rows.reference_bpm,
    )
    if mean_over == "people":
        samples, ddof = samples.groupby(rows.subject).mean(), 1
    else:  # rPPG-Toolbox treats windows as independent and uses the population SD
        ddof = 0
    means, standard_errors = samples.mean(), samples.sem(ddof=ddof)
    rmse_bpm = np.sqrt(means.mse)
    r = compute_pearson(rows.hr_bpm.to_numpy(), rows.reference_bpm.to_numpy())
    metrics = {
        "mae_bpm": means.mae_bpm,
        "se_mae_bpm": standard_errors.mae_bpm,
        "rmse_bpm": rmse_bpm,
        "se_rmse_bpm": standard_errors.mse / (2 * rmse_bpm) if rmse_bpm else np.nan,
        "mape_percent": means.mape_percent,
        "se_mape_percent": standard_errors.mape_percent,
        "pearson_r": r,
        "se_pearson_r": (
            np.sqrt(max(1 - r**2, 0) / (len(samples) - 2)) if len(samples) > 2 else np.nan
        ),
    }
    for name in WAVEFORM_METRICS:
        if name in means:
            metrics |= {name: means[name], f"se_{name}": standard_errors[name]}
    return metrics


def average_protocol_metrics(rows: pd.DataFrame, mean_over: str) -> dict[str, float]:
    """Return `compute_protocol_metrics`, computed per seed and then averaged."""
    seed_metrics = [compute_protocol_metrics(group, mean_over) for _, group in rows.groupby("seed")]
    return pd.DataFrame(seed_metrics).mean().to_dict()


def compute_protocol_group_metrics(
    rows: pd.DataFrame, column: str, mean_over: str | None
) -> pd.DataFrame:
    """Return `compute_group_metrics`, with each group averaged over `mean_over`, if given."""
    table = compute_group_metrics(rows, column)
    if mean_over:
        metrics = {
            level: compute_protocol_metrics(level_rows, mean_over)
            for level, level_rows in rows.groupby(column, observed=True)
        }
        averaged = pd.DataFrame.from_dict(metrics, orient="index")
        table = table.assign(**averaged.filter(table.columns))
    return table


def _compute_fold_metrics(rows: pd.DataFrame) -> dict[str, float]:
    """Pool one fold's windows, but average Pearson's r over its subjects, as egoPPG does."""
    return compute_error_metrics(rows) | {
        "pearson_r": compute_group_metrics(rows, "subject").pearson_r.mean(),
        "snr_db": rows.snr_db.mean(),
    }


def _compute_alignment_columns(recording: RecordingWaveforms) -> dict[str, np.ndarray | float]:
    """Return the recording's fitted lag, and each clip's correlation with and without that lag."""
    signals = recording.prediction, recording.label, recording.clip_frames
    lag_frames, _ = fit_lag(*signals, recording.fps)
    return {
        "lag_ms": 1000 * lag_frames / recording.fps,
        "waveform_r": correlate_clips(*signals, lag_frames),
        "unshifted_waveform_r": correlate_clips(*signals, 0),
    }


def _create_empty_table() -> pd.DataFrame:
    return pd.DataFrame(columns=list(WINDOW_COLUMNS)).astype(WINDOW_COLUMNS)
