"""Detection of heart rate estimates that are caused by illumination, head motion or the codec.

Each check measures the tone (the sinusoidal component) at the estimated rate in a control signal
that cannot contain a pulse.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rppg.dsp.tones import Tone, ToneAnalyser, find_strongest_tone
from rppg.inference.neighbourhood import Neighbourhood
from rppg.preprocessing.inputs.rgb_traces import RGB_TRACE_HZ
from rppg.preprocessing.recording import PreprocessedRecording
from rppg.preprocessing.scene import SceneWindows, iterate_scene_windows
from rppg.preprocessing.timeline import MIN_FPS

REPEATED_FRAMES = "repeated frames"
FLICKER = "flickering light"
PERIODIC_MOTION = "periodic head motion"
PERIODIC_CHANGE = "periodic keyframes or motion"
BACKGROUND_NOISE = "no stronger than the background"

# Green, then two colour differences, which cancel changes of brightness.
COLOUR_AXES = np.array([[0, 1, 0], [-1, 1, 0], [-0.5, 1, -0.5]], np.float32)
# A window is also rejected if this fraction of its neighbourhood fails the same check. Unlike
# noise, a disturbance spans many windows.
MIN_VOTE_FRACTION = 0.3

# Amplitudes are in percent. A ratio is relative to the amplitude of the skin's green.
# In a close-up, background patches that include skin have up to half of a real pulse's amplitude.
MIN_FLICKER_RATIO, MIN_FLICKER_SNR = 0.75, 10.0
MAX_UNIFORM_DEVIATION, MIN_UNIFORM_SNR = 0.2, 30.0
# A codec can remove the chroma of a weak pulse, but not of a pulse with this amplitude.
MIN_COLOURLESS_AMPLITUDE = 0.25
# Ballistocardiographic head motion in real video is below these thresholds.
MIN_MOTION_SNR, MIN_LARGE_MOTION_AMPLITUDE, MIN_LARGE_MOTION_SNR = 70.0, 0.3, 15.0
MIN_CHANGE_SNR = 25.0
# If less than this fraction of a tone remains after `_remove_spikes`, the spikes caused the tone.
MIN_DESPIKED_RATIO = 0.3
FROZEN_UPDATE_HZ = 1.0  # a video whose image changes less often counts as frozen
MAX_NOISE_AMPLITUDE, MAX_NOISE_CONFIDENCE = 0.06, 0.85
# Thresholds for accepting a tone as a pulse although a control signal has the same tone.
MIN_PULSE_AMPLITUDE, MIN_PULSE_SNR, MAX_PULSE_BACKGROUND_RATIO = 0.04, 10.0, 0.65
BLOOD_CHROMA_RANGE = (0.2, 1.2)  # green minus red, as a ratio
MIN_ROI_RATIO, MIN_IN_PHASE_FRACTION = 0.25, 0.8
MIN_DISTURBANCE_AMPLITUDE, MIN_DISTURBANCE_SNR = 0.2, 200.0


def find_artefacts(
    recording: PreprocessedRecording, estimates: pd.DataFrame, neighbourhood: Neighbourhood
) -> pd.DataFrame:
    """Return a row per window, with a boolean column for each reason to reject its rate.

    Args:
        estimates: `hr_bpm` and `confidence` of each window; NaN where there are none.
        neighbourhood: the windows that vote on each window.
    """
    rates_bpm = estimates.hr_bpm.to_numpy()
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # from all-NaN signals
        chunks = [
            pd.DataFrame(_check_windows(scene, rates_bpm[window_slice]))
            for window_slice, scene in iterate_scene_windows(recording)
        ]
    votes = pd.concat(chunks, ignore_index=True)
    valid_votes = np.where(np.isnan(rates_bpm)[:, None], np.nan, votes)
    rejections = votes | (neighbourhood.compute_mean("artefacts", valid_votes) >= MIN_VOTE_FRACTION)
    # A weak pulse with a noisy background also fails this check, but has a high confidence.
    rejections[BACKGROUND_NOISE] &= estimates.confidence < MAX_NOISE_CONFIDENCE
    return rejections


@dataclass(frozen=True)
class SceneTones:
    """The estimated rate's tone in each signal of `SceneWindows`."""

    skin: Tone  # in each of COLOUR_AXES
    despiked_skin: Tone
    skin_rois: Tone
    other_rois: Tone
    background: Tone
    mean_background: Tone
    motion: Tone
    change: Tone

    @classmethod
    def from_scene(cls, scene: SceneWindows, rates_bpm: np.ndarray) -> SceneTones:
        signals = {
            "skin": COLOUR_AXES @ scene.skin,
            "despiked_skin": COLOUR_AXES @ _remove_spikes(scene.skin, scene.change),
            "skin_rois": scene.skin_rois,
            "other_rois": scene.other_rois,
            "background": scene.background,
            "mean_background": np.nanmean(scene.background, axis=1, keepdims=True),
            "motion": scene.motion,
            "change": scene.change[:, None],
        }
        analyser = ToneAnalyser(rates_bpm, scene.skin.shape[-1], RGB_TRACE_HZ)
        return cls(**{name: analyser.measure_tone(values) for name, values in signals.items()})

    def compute_ratios(self, tone: Tone) -> np.ndarray:
        """Return the complex amplitudes (windows, signals) of `tone` over the skin's green."""
        return tone.amplitude / self.skin.amplitude[:, :1]

    @cached_property
    def patch_ratio(self) -> np.ndarray:
        """(windows,) median magnitude of the background patches' ratios."""
        return np.nanmedian(np.abs(self.compute_ratios(self.background)), axis=1)

    @cached_property
    def is_coherent(self) -> np.ndarray:
        """(windows,) whether the tone is in phase over most of the skin."""
        ratios = self.compute_ratios(self.skin_rois).real
        in_phase_count = (ratios > MIN_ROI_RATIO).sum(axis=1)
        return in_phase_count >= MIN_IN_PHASE_FRACTION * np.isfinite(ratios).sum(axis=1)


def _check_windows(scene: SceneWindows, rates_bpm: np.ndarray) -> dict[str, np.ndarray]:
    """Return each reason's votes (windows,), in the order of precedence."""
    tones = SceneTones.from_scene(scene, rates_bpm)
    is_in_spikes = tones.compute_ratios(tones.despiked_skin)[:, 0].real < MIN_DESPIKED_RATIO
    is_undersampled = (scene.update_hz < MIN_FPS) & is_in_spikes
    motion_snr = tones.motion.peak_snr
    is_large_motion = (np.abs(tones.motion.amplitude) > MIN_LARGE_MOTION_AMPLITUDE) & (
        motion_snr > MIN_LARGE_MOTION_SNR
    )
    is_periodic_change = tones.change.peak_snr[:, 0] > MIN_CHANGE_SNR
    if not scene.has_pixels:  # `change` then comes from the traces, where a pulse is periodic too
        is_periodic_change &= is_in_spikes
    # Each heartbeat moves the head, and the heart rate can equal the keyframe rate.
    is_pulse = _is_pulse(tones)
    is_periodic_motion = (is_large_motion | (motion_snr > MIN_MOTION_SNR)).any(axis=1) & ~is_pulse
    # A strong disturbance also causes tones at other rates, by intermodulation with the frame rate
    # and the landmark rate. Unlike a pulse, these tones differ in phase between ROIs.
    is_incoherent = ~tones.is_coherent
    is_weak = np.abs(tones.skin.amplitude[:, 0]) < MAX_NOISE_AMPLITUDE
    return {
        REPEATED_FRAMES: is_undersampled | (scene.update_hz < FROZEN_UPDATE_HZ),
        PERIODIC_MOTION: is_periodic_motion | (is_incoherent & _has_strong_tone(scene.motion)),
        PERIODIC_CHANGE: is_periodic_change & ~is_pulse,
        FLICKER: _is_flicker(tones) | (is_incoherent & _has_strong_tone(scene.background)),
        BACKGROUND_NOISE: is_incoherent & is_weak & (tones.patch_ratio > 1),
    }


def _has_strong_tone(signals: np.ndarray) -> np.ndarray:
    """Return whether `signals` (windows, signals, samples) oscillate strongly at any rate."""
    amplitude, snr = find_strongest_tone(signals, RGB_TRACE_HZ)
    return (amplitude > MIN_DISTURBANCE_AMPLITUDE) & (snr > MIN_DISTURBANCE_SNR)


def _is_flicker(tones: SceneTones) -> np.ndarray:
    """Return whether the tone is as strong outside the skin, or is strong and achromatic."""
    is_in_background = (tones.compute_ratios(tones.mean_background).real > MIN_FLICKER_RATIO) & (
        tones.mean_background.snr > 2 * MIN_FLICKER_SNR
    )
    # A rolling shutter gives each row its own phase, so the patches' mean can cancel.
    is_in_patches = (tones.patch_ratio > MIN_FLICKER_RATIO) & (
        np.nanmedian(tones.background.snr, axis=1) > MIN_FLICKER_SNR
    )
    # Light on the face alone also reaches the hair and the eyes, in phase with the skin.
    deviation = np.nanmedian(np.abs(tones.compute_ratios(tones.other_rois) - 1), axis=1)
    is_in_other_rois = (deviation < MAX_UNIFORM_DEVIATION) & (
        np.nanmedian(tones.other_rois.snr, axis=1) > MIN_UNIFORM_SNR
    )
    is_colourless = (
        (np.abs(tones.compute_ratios(tones.skin)[:, 1:]).max(axis=1) < BLOOD_CHROMA_RANGE[0])
        & (np.abs(tones.skin.amplitude[:, 0]) > MIN_COLOURLESS_AMPLITUDE)
        & (tones.skin.snr[:, 0] > MIN_UNIFORM_SNR)
    )
    return is_in_background[:, 0] | is_in_patches | is_in_other_rois | is_colourless


def _is_pulse(tones: SceneTones) -> np.ndarray:
    """Return whether the tone has a high SNR and blood's chroma, and is coherent on skin only."""
    green, green_minus_red = tones.despiked_skin.amplitude[:, :2].T
    chroma = (green_minus_red / green).real
    background_ratio = np.nan_to_num(tones.compute_ratios(tones.mean_background)[:, 0].real)
    return (
        (tones.despiked_skin.peak_snr.max(axis=1) > MIN_PULSE_SNR)
        & (np.abs(green) > MIN_PULSE_AMPLITUDE)
        & (chroma > BLOOD_CHROMA_RANGE[0])
        & (chroma < BLOOD_CHROMA_RANGE[1])
        & tones.is_coherent
        & (background_ratio < MAX_PULSE_BACKGROUND_RATIO)
    )


def _remove_spikes(differences: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Set `differences` (windows, 3, n) to their mean at outliers of `change` (windows, n).

    A codec's error accumulates slowly and is reset at each keyframe. Without that spike the error
    is a drift, whereas a pulse keeps most of its amplitude.
    """
    median, upper = np.quantile(change, [0.5, 0.8], axis=1, keepdims=True)
    deviation = np.median(np.abs(change - median), axis=1, keepdims=True)
    is_spike = (change > np.maximum(upper, median + 6 * deviation))[:, None]
    return np.where(
        is_spike, differences.mean(axis=-1, where=~is_spike, keepdims=True), differences
    )
