"""Tracking, 90 % intervals and abstention, from each window's heart rate distribution."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from rppg.dsp.tracking import HMMForwardFilter, compute_posterior
from rppg.errors import UserError
from rppg.inference.artefacts import find_artefacts
from rppg.inference.neighbourhood import NEIGHBOUR_COUNT, Neighbourhood
from rppg.inference.prediction import RateProfile, RecordingPrediction
from rppg.inference.rhythm import analyse_rhythm
from rppg.models.rate import compute_quantile
from rppg.preprocessing.recording import PreprocessedRecording

TRACK_MODES = (True, False, "causal")
QUANTILE_BY_COLUMN = {"hr_bpm": 0.5, "low_bpm": 0.05, "high_bpm": 0.95}
# Smoothing of the tracker's prior. Overlapping windows have correlated errors, so the prior of the
# interval is wider: it may select a peak of the distribution, but must not narrow that peak.
RATE_PRIOR_SD_BPM, INTERVAL_PRIOR_SD_BPM = 1.0, 4.0
Z_90 = 1.645  # half-width of a normal distribution's 90 % interval, in standard deviations
CONFIDENCE_RADIUS_BPM = 5.0
# The confidence threshold is BASE_THRESHOLD + THRESHOLD_MARGIN / n, where the neighbourhood spans n
# non-overlapping windows. Noise can resemble a pulse in one window, but seldom in three.
BASE_THRESHOLD, THRESHOLD_MARGIN = 0.4, 0.3
LOW_CONFIDENCE = "no clear pulse"


@dataclass
class TrackingState:
    """The state that a stream keeps between windows."""

    forward_filter: HMMForwardFilter = field(default_factory=HMMForwardFilter)
    history: dict[str, np.ndarray] = field(default_factory=dict)  # see `Neighbourhood`

    @cached_property
    def detector_state(self) -> TrackingState:
        """The state of the pulse detector that a model without a distribution uses to abstain."""
        return TrackingState()


@dataclass(frozen=True)
class RatePostprocessor:
    """Postprocessing for a model that sets `outputs_distribution`.

    Attributes:
        track: true combines each window with earlier and later windows, `causal` with earlier
            windows only, and false with none.
        abstain: set the rates to NaN where the confidence is low or the rate is an artefact.
    """

    track: bool | str
    abstain: bool

    def __post_init__(self) -> None:
        if self.track not in TRACK_MODES:
            raise UserError(f"track is {self.track!r}; it must be true, false or causal.")

    def process_windows(
        self,
        prediction: RecordingPrediction,
        recording: PreprocessedRecording,
        state: TrackingState | None = None,
    ) -> pd.DataFrame:
        """Return `prediction.windows` with the final `hr_bpm` and `reason`.

        The added columns are `low_bpm`, `high_bpm`, `confidence`, `untracked_bpm` and `tracked`.

        Args:
            state: a stream's state, which is updated in place. With a state, tracking is causal.
        """
        windows = prediction.windows.assign(low_bpm=np.nan, high_bpm=np.nan, confidence=np.nan)
        windows = windows.assign(untracked_bpm=windows.hr_bpm, tracked=bool(self.track))
        if (profile := prediction.profile) is None:  # no window has valid input
            return windows
        neighbourhood = self.create_neighbourhood(state)
        quantiles_bpm = self._compute_quantiles_bpm(profile, neighbourhood, state)
        hr_bpm = quantiles_bpm["hr_bpm"]
        confidence, threshold = _compute_confidence(profile, hr_bpm, neighbourhood)
        windows = windows.assign(**quantiles_bpm, confidence=confidence)

        rhythm = analyse_rhythm(
            windows, prediction.bvp_differences, profile.axis_bpm[0], neighbourhood
        )
        margin_bpm = Z_90 * np.hypot(profile.clock_error * hr_bpm, rhythm.error_bpm)
        for column, sign in {"low_bpm": -1, "high_bpm": 1}.items():
            radius_bpm = (sign * (quantiles_bpm[column] - hr_bpm)).clip(0)
            windows[column] = hr_bpm + sign * np.hypot(radius_bpm, margin_bpm)
        if not self.abstain:
            return windows
        rejections = find_artefacts(recording, windows, neighbourhood)
        rejections[LOW_CONFIDENCE] = confidence < threshold
        return reject_windows(windows, rejections.join(rhythm.rejections))

    def create_neighbourhood(self, state: TrackingState | None) -> Neighbourhood:
        """Return the range of windows that `track` combines. A stream passes its `state`."""
        past_count = NEIGHBOUR_COUNT if self.track else 0
        future_count = past_count if state is None and self.track != "causal" else 0
        return Neighbourhood(past_count, future_count, state.history if state else {})

    def _compute_quantiles_bpm(
        self, profile: RateProfile, neighbourhood: Neighbourhood, state: TrackingState | None
    ) -> dict[str, np.ndarray]:
        """Return each column of QUANTILE_BY_COLUMN, (windows,), after tracking."""
        values, axis_bpm = profile.values, profile.axis_bpm
        rate_posterior = interval_posterior = values
        if self.track:
            step_bpm = axis_bpm[1] - axis_bpm[0]
            forward_filter = state.forward_filter if state else HMMForwardFilter()
            prior = forward_filter.filter_profiles(values, step_bpm)
            if neighbourhood.future_count:
                prior *= HMMForwardFilter().filter_profiles(values[::-1], step_bpm)[::-1]
            rate_posterior = compute_posterior(values, prior, RATE_PRIOR_SD_BPM / step_bpm)
            interval_posterior = compute_posterior(values, prior, INTERVAL_PRIOR_SD_BPM / step_bpm)
        band_bpm, quantiles_bpm = (float(axis_bpm[0]), float(axis_bpm[-1])), {}
        for column, quantile in QUANTILE_BY_COLUMN.items():
            posterior = rate_posterior if column == "hr_bpm" else interval_posterior
            rates_bpm = compute_quantile(torch.from_numpy(posterior + 1e-15), band_bpm, quantile)
            quantiles_bpm[column] = rates_bpm.numpy().clip(*band_bpm)
        return quantiles_bpm


def _compute_confidence(
    profile: RateProfile, hr_bpm: np.ndarray, neighbourhood: Neighbourhood
) -> tuple[np.ndarray, np.ndarray]:
    """Return each window's confidence, and the threshold below which the window is rejected.

    The confidence is the untracked probability within CONFIDENCE_RADIUS_BPM of `hr_bpm`, averaged
    over `neighbourhood`. The tracked posterior is unsuitable: it is narrow for noise too.
    """
    is_near = np.abs(profile.axis_bpm - hr_bpm[:, None]) <= CONFIDENCE_RADIUS_BPM
    probability = (profile.values * is_near).sum(axis=1)
    total, count = neighbourhood.compute_sum("confidence", probability)
    threshold = BASE_THRESHOLD + THRESHOLD_MARGIN / (1 + (count.clip(1) - 1) / NEIGHBOUR_COUNT)
    return total / np.where(np.isnan(probability), np.nan, count), threshold


def reject_windows(windows: pd.DataFrame, rejections: pd.DataFrame) -> pd.DataFrame:
    """Set the rates to NaN in each row of `windows` that has a true value in `rejections`.

    The name of the row's first true column becomes its `reason`.
    """
    is_rejected = rejections.to_numpy().any(axis=1) & windows.hr_bpm.notna().to_numpy()
    if not is_rejected.any():
        return windows
    rate_columns = windows.columns.intersection([*QUANTILE_BY_COLUMN, "untracked_bpm"])
    windows.loc[is_rejected, rate_columns] = np.nan
    return windows.assign(reason=windows.reason.mask(is_rejected, rejections.idxmax(axis=1)))
