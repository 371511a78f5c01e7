"""The reference heart rate of each window, and whether the protocol scores that window."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from rppg.datasets.recording import Labels
from rppg.dsp.artefacts import detect_bursts
from rppg.dsp.filters import band_pass_segments
from rppg.dsp.ppg import PPG_BAND_BPM, PPG_FILTER_ORDER, measure_window_rates
from rppg.errors import UserError
from rppg.preprocessing import timeline
from rppg.preprocessing.timeline import BVP_HZ, STRIDE_S, TIMESTAMP_RESOLUTION_S, WINDOW_S

REFERENCES = ("waveform", "oximeter")
# Stored in the `unscored` column.
UNSCORED_MARGIN = "margin"
UNSCORED_ARTEFACT = "reference artefact"
UNSCORED_NO_REFERENCE = "no reference"
CHUNK_WINDOW_COUNT = 2048  # the spectra of a 24 h recording would take gigabytes


class ReferenceMeasurement(NamedTuple):
    """Per-window results (windows,). A rate is NaN if it is unreliable or has an artefact."""

    rates_bpm: np.ndarray
    has_artefact: np.ndarray


@dataclass(frozen=True)
class WindowLabeller:
    """Assigns reference heart rates to windows, as a protocol specifies.

    Attributes:
        reference: the preferred signal: `waveform` (the contact PPG) or `oximeter` (its rate).
        margin_s: windows that are closer than this to either end of a recording are not scored.
        trains_on_artefacts: keep clips with a PPG artefact, as the published protocols do.
    """

    reference: str
    margin_s: float
    trains_on_artefacts: bool = False

    def __post_init__(self) -> None:
        if self.reference not in REFERENCES:
            raise UserError(f"protocol.reference is {self.reference!r}; use waveform or oximeter.")

    def select_reference(self, labels: Labels) -> str:
        """Return `reference` if `labels` has that signal, and otherwise the other signal's name."""
        signals = {"waveform": labels.ppg, "oximeter": labels.rate_bpm}
        return next(name for name in (self.reference, *REFERENCES) if signals[name])

    def label_windows(
        self,
        labels: Labels,
        get_ppg_measurement: Callable[[], ReferenceMeasurement] | None = None,
    ) -> pd.DataFrame:
        """Return a row per window: `start_s`, `end_s`, `reference_bpm` and `unscored`.

        `unscored` is the reason why the window is not scored, or empty.

        Args:
            get_ppg_measurement: a cached equivalent of `measure_reference_ppg(labels)`.
        """
        starts_s = timeline.compute_window_starts_s(labels.frame_times_s)
        if self.select_reference(labels) == "oximeter":
            rates_bpm = compute_oximeter_rates_bpm(labels)
            has_artefact = np.zeros(len(starts_s), bool)
        elif get_ppg_measurement:
            rates_bpm, has_artefact = get_ppg_measurement()
        else:
            rates_bpm, has_artefact = measure_reference_ppg(labels)
        duration_s = timeline.compute_duration_s(labels.frame_times_s)
        latest_start_s = duration_s - self.margin_s - WINDOW_S + TIMESTAMP_RESOLUTION_S
        is_in_margin = (starts_s < self.margin_s) | (starts_s > latest_start_s)
        unscored = np.select(
            [is_in_margin, has_artefact, np.isnan(rates_bpm)],
            [UNSCORED_MARGIN, UNSCORED_ARTEFACT, UNSCORED_NO_REFERENCE],
            "",
        )
        times = {"start_s": starts_s, "end_s": starts_s + WINDOW_S}
        return pd.DataFrame(times | {"reference_bpm": rates_bpm, "unscored": unscored})


def filter_reference_ppg(labels: Labels) -> np.ndarray:
    """Return the band-passed PPG at `compute_sample_times_s`; NaN where missing or constant."""
    times_s = timeline.compute_sample_times_s(labels.frame_times_s)
    if labels.ppg is None:
        return np.full(len(times_s), np.nan)
    ppg = labels.ppg.mask_constant_runs()
    return band_pass_segments(
        ppg, times_s, BVP_HZ, PPG_BAND_BPM, PPG_FILTER_ORDER, min_duration_s=WINDOW_S / 2
    )


def measure_reference_ppg(labels: Labels) -> ReferenceMeasurement:
    """Measure the heart rate and detect artefacts in each window of the contact PPG."""
    window_count = len(timeline.compute_window_starts_s(labels.frame_times_s))
    rates_bpm, has_artefact = np.full(window_count, np.nan), np.zeros(window_count, bool)
    ppg = filter_reference_ppg(labels)
    windows = timeline.cut_windows(ppg)[:window_count]
    is_burst = timeline.cut_windows(detect_bursts(ppg, BVP_HZ))
    for start in range(0, len(windows), CHUNK_WINDOW_COUNT):
        is_complete = np.isfinite(windows[start : start + CHUNK_WINDOW_COUNT]).all(axis=1)
        rows = start + np.flatnonzero(is_complete)
        rates_bpm[rows], is_distorted = measure_window_rates(windows[rows], BVP_HZ)
        has_artefact[rows] = is_distorted | is_burst[rows].any(axis=1)
    return ReferenceMeasurement(np.where(has_artefact, np.nan, rates_bpm), has_artefact)


def locate_artefacts(has_artefact: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """Return a mask of the `times_s` for which all covering windows have `has_artefact` set."""
    if not len(has_artefact):
        return np.zeros(len(times_s), bool)
    last_indices = (times_s // STRIDE_S).astype(int)
    first_indices = last_indices + 1 - round(WINDOW_S / STRIDE_S)
    first_indices, last_indices = np.clip([first_indices, last_indices], 0, len(has_artefact) - 1)
    clean_counts = np.cumsum(np.r_[0, ~has_artefact])
    return clean_counts[last_indices + 1] == clean_counts[first_indices]


def compute_oximeter_rates_bpm(labels: Labels) -> np.ndarray:
    """Return the oximeter's mean rate (windows,); NaN unless most of a window has a reading."""
    times_s = labels.frame_times_s
    starts_s = timeline.compute_window_starts_s(times_s)
    rates_bpm = np.full(len(starts_s), np.nan)
    if labels.rate_bpm is not None:
        frame_rates_bpm = labels.rate_bpm.interpolate_short_gaps(times_s)
        bounds = np.searchsorted(times_s, np.add.outer(starts_s, [0, WINDOW_S]) - 1e-9)
        for index, (start, stop) in enumerate(bounds):
            if 2 * np.isfinite(frame_rates_bpm[start:stop]).sum() > stop - start:
                rates_bpm[index] = np.nanmean(frame_rates_bpm[start:stop])
    return rates_bpm
