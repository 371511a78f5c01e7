"""A recording with its validated labels and its extracted arrays."""

from collections.abc import Callable, Hashable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rppg.datasets.recording import Labels, Recording
from rppg.dsp.sampling import Signal, estimate_sample_rate_hz
from rppg.files import compute_digest
from rppg.preprocessing.fingerprints import (
    Fingerprint,
    compute_signs,
    digest_media_file,
    digest_segments,
)
from rppg.preprocessing.labels import ReferenceMeasurement, WindowLabeller, measure_reference_ppg
from rppg.preprocessing.timeline import compute_window_starts_s

# The duration of the extraction and a path in the cache. Neither affects a prediction.
UNHASHED_ARRAYS = ("elapsed_s", "frames")
MAX_GREY_CHANNEL_SPREAD = 1e-3


@dataclass(frozen=True, eq=False)
class PreprocessedRecording:
    """A recording from which an `InputSpec` builds windows or clips.

    Attributes:
        source: the recording as its reader listed it.
        labels: the result of `validate_labels`.
        arrays: the result of `Extractor.read_entry`; empty if only the labels were read.
    """

    source: Recording
    labels: Labels
    arrays: dict[str, np.ndarray]
    labeller: WindowLabeller
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def subject(self) -> str:
        return self.source.subject

    @cached_property
    def fps(self) -> float:
        return estimate_sample_rate_hz(self.labels.frame_times_s)

    @cached_property
    def window_count(self) -> int:
        return len(compute_window_starts_s(self.labels.frame_times_s))

    def get_signal(self, key: str) -> Signal:
        """Return the per-frame array `arrays[key]` with the frame timestamps."""
        times_s = self.labels.frame_times_s
        return Signal(times_s, self.arrays[key][: len(times_s)])

    def get_rgb_traces(self, key: str = "rgb") -> Signal:
        """Return `arrays[key]` (frames, rois, 3), with NaN where an ROI is not visible."""
        traces = self.get_signal(key)
        # Some trackers write black for a lost ROI.
        is_nonzero = traces.values.any(axis=2, keepdims=True)
        if is_nonzero.all():
            return traces
        return Signal(traces.times_s, np.where(is_nonzero, traces.values, np.nan))

    def get_roi_traces(self) -> list[Signal]:
        """Return `get_rgb_traces` as one signal (frames, 3) per ROI."""
        traces = self.get_rgb_traces()
        return [Signal(traces.times_s, rgb) for rgb in traces.values.swapaxes(0, 1)]

    @cached_property
    def has_face(self) -> np.ndarray:
        """A mask (frames,) of the frames in which any ROI is visible."""
        return np.isfinite(self.get_rgb_traces().values).all(axis=2).any(axis=1)

    @property
    def face_fraction(self) -> float:
        return float(self.has_face.mean())

    @cached_property
    def has_varying_trace(self) -> bool:
        """False for a recording without a face, or with a frozen image."""
        return bool((np.abs(np.diff(self.arrays["rgb"], axis=0)) > 0).any())

    @cached_property
    def is_grey(self) -> bool:
        channel_spread = np.ptp(self.arrays["rgb"], axis=-1)
        return bool(self.has_varying_trace and np.nanmax(channel_spread) < MAX_GREY_CHANNEL_SPREAD)

    @cached_property
    def ppg_measurement(self) -> ReferenceMeasurement:
        """The per-window rates and artefacts of the contact PPG, whatever the protocol prefers."""
        return measure_reference_ppg(self.labels)

    @cached_property
    def windows(self) -> pd.DataFrame:
        """A row per window: `source.columns`, then those of `WindowLabeller.label_windows`."""
        windows = self.labeller.label_windows(self.labels, lambda: self.ppg_measurement)
        return windows.assign(**self.source.columns)[[*self.source.columns, *windows]]

    @cached_property
    def scored_rates_bpm(self) -> np.ndarray:
        """The reference heart rates of the scored windows."""
        return self.windows.reference_bpm[self.windows.unscored == ""].to_numpy()

    def interpolate_reference_bpm(self, times_s: np.ndarray) -> np.ndarray:
        """Interpolate the reference rate between window centres; NaN if no window has a rate."""
        labelled = self.windows.dropna(subset="reference_bpm")
        if labelled.empty:
            return np.full(len(times_s), np.nan)
        return np.interp(times_s, (labelled.start_s + labelled.end_s) / 2, labelled.reference_bpm)

    @cached_property
    def trace_digest(self) -> str:
        """Identifies the extracted traces, independently of the path of the video."""
        return compute_digest(self.arrays["rgb"])

    @cached_property
    def fingerprint(self) -> Fingerprint:
        """Identifies the recording under any name, also trimmed or extracted differently."""
        if not self.has_varying_trace:  # it would match every other recording without a signal
            return Fingerprint()
        rgb = self.arrays["rgb"]
        file_digests = [] if self.source.is_traces else [digest_media_file(self.source)]
        digests = self.trace_digest, *file_digests, *digest_segments(rgb)
        return Fingerprint(digests, *compute_signs(rgb))

    @cached_property
    def content_digest(self) -> str:
        """Identifies every array and label that a job can read."""
        arrays = {
            key: (array.shape, array)
            for key, array in self.arrays.items()
            if key not in UNHASHED_ARRAYS
        }
        return compute_digest(arrays, asdict(self.labels) | {"notes": None})  # notes may name paths

    @cached_property
    def labels_digest(self) -> str:
        """Identifies the names, timestamps and reference signals. Checkpoints store this value."""
        signals = [
            vars(signal) if signal else None for signal in (self.labels.ppg, self.labels.rate_bpm)
        ]
        return compute_digest(*self.source.columns.values(), self.labels.frame_times_s, signals)

    def get_or_compute[Value](
        self, compute: Callable[[PreprocessedRecording], Value], key: Hashable | None = None
    ) -> Value:
        """Return `compute(self)`, memoised for all jobs of a process under `key` or `compute`."""
        key = compute if key is None else key
        if key not in self._memo:
            self._memo[key] = compute(self)
        return self._memo[key]
