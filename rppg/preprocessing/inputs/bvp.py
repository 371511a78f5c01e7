"""The input of spectral models: the band-passed BVP of each ROI, in 10 s windows."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.signal import detrend

from rppg.dsp.filters import apply_band_pass, standardise
from rppg.dsp.projections import PROJECTIONS
from rppg.dsp.sampling import Signal
from rppg.errors import UserError
from rppg.preprocessing import timeline
from rppg.preprocessing.extractors.traces import TraceExtractor
from rppg.preprocessing.inputs.spec import InputKind, InputSpec
from rppg.preprocessing.inputs.windows import WindowInputs, sample_noisy_sinusoid, select_reasons
from rppg.preprocessing.recording import PreprocessedRecording

FILTER_ORDER = 4
MIN_BVP_SD = 1e-9  # relative to skin brightness; a real BVP has about 1e-3


@dataclass(frozen=True)
class BVPInputSpec(InputSpec[WindowInputs]):
    """`WindowInputs.pulse` is the standardised BVP (windows, rois, 600), at 60 Hz.

    Attributes:
        projection: a key of `rppg.dsp.projections.PROJECTIONS`.
        n_regions: the exact number of ROIs that the model requires; None for any number.
    """

    kind: ClassVar[InputKind] = "bvp"
    projection: str
    band_bpm: tuple[float, float]
    n_regions: int | None = None

    def __post_init__(self) -> None:
        if self.projection not in PROJECTIONS:
            raise UserError(
                f"model.projection is {self.projection!r}; choose from {', '.join(PROJECTIONS)}."
            )

    def create_extractor(self, landmark_interval: int) -> TraceExtractor:
        return TraceExtractor(landmark_interval)

    def find_incompatibility(self, recording: PreprocessedRecording) -> str | None:
        if recording.is_grey and self.projection != "green":
            return (
                f"The recording is greyscale, but model.projection={self.projection} requires "
                "colour. Use model.projection=green."
            )
        if self.n_regions not in (None, roi_count := recording.arrays["rgb"].shape[1]):
            return (
                f"The recording has {roi_count} ROI(s), but this model requires {self.n_regions}. "
                "Choose a model that accepts any number of ROIs."
            )
        return None

    def build_inputs(self, recording: PreprocessedRecording) -> WindowInputs:
        times_s = timeline.compute_sample_times_s(recording.labels.frame_times_s)
        traces, window_count = recording.get_roi_traces(), recording.window_count
        bvps = [
            self.compute_roi_bvp(trace.mask_constant_runs(), recording.fps, times_s)
            for trace in traces
        ]
        # Only the gaps matter here, so the timestamps serve as scalar values.
        coverage = [
            trace.interpolate_short_gaps(times_s, lambda part: Signal(part.times_s, part.times_s))
            for trace in traces
        ]

        def find_finite_windows(roi_signals: list[np.ndarray]) -> np.ndarray:
            return timeline.cut_windows(np.isfinite(roi_signals))[:, :window_count].min(axis=-1).T

        is_visible, mask = find_finite_windows(coverage), find_finite_windows(bvps)
        has_required_rois = np.all if self.n_regions else np.any
        reason = select_reasons(
            is_missing=~has_required_rois(is_visible, axis=1),
            is_flat=~has_required_rois(mask, axis=1),
        )
        windows = timeline.cut_windows(np.nan_to_num(np.array(bvps, np.float32)))
        return WindowInputs(windows[:, :window_count].swapaxes(0, 1), mask, reason)

    def create_example_inputs(self, window_count: int, roi_count: int) -> dict[str, np.ndarray]:
        generator = np.random.default_rng(roi_count)
        mask = np.ones((window_count, self.n_regions or roi_count), bool)
        bvp = sample_noisy_sinusoid(generator, (*mask.shape, timeline.BVP_WINDOW_SAMPLES))
        return {"pulse": bvp.astype(np.float32), "mask": mask}

    def compute_roi_bvp(self, trace: Signal, fps: float, times_s: np.ndarray) -> np.ndarray:
        """Return the BVP at `times_s` of one ROI's RGB `trace` (frames, 3).

        Each contiguous segment is standardised separately. Long gaps and constant segments are NaN.
        """

        def project_segment(segment: Signal) -> Signal:
            uniform = segment.resample(fps)
            bvp = PROJECTIONS[self.projection](uniform.values, fps)
            bvp = detrend(apply_band_pass(bvp, fps, self.band_bpm, FILTER_ORDER))
            scale = 1 if bvp.std() > MIN_BVP_SD else np.nan
            return Signal(uniform.times_s, standardise(bvp) * scale)

        return trace.interpolate_short_gaps(times_s, project_segment, timeline.WINDOW_S / 2)
