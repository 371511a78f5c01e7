"""The physiology, head pose and illumination of one recording, independent of the camera."""

from dataclasses import dataclass

import numpy as np

from rppg.simulate.randomised.heart import CardiacSignals, sample_cardiac_signals
from rppg.simulate.randomised.sampling import RandomSampler

MOTION_PROBABILITIES = {"still": 0.4, "restless": 0.25, "talking": 0.2, "periodic": 0.15}
BLOOD_TINT = np.array([0.43, 1.0, 0.65])  # the mean RGB absorption of blood, relative to green


@dataclass(frozen=True)
class SceneSignals:
    """Time series at the sampler's `times_s`. Colour changes are relative, in RGB.

    Attributes:
        skin_tone: from 0 (light) to 1 (dark).
        absorption: (frames, 3), the darkening of well-perfused skin by the BVP.
        pose: (frames, 6): x and y in face widths, the log scale, then roll, yaw and pitch.
        log_illumination: (frames, 3), from lamps, screens and the camera's automatic gain.
        mouth_opening: (frames,), from 0 to 1.
    """

    cardiac: CardiacSignals
    skin_tone: float
    absorption: np.ndarray
    pose: np.ndarray
    log_illumination: np.ndarray
    mouth_opening: np.ndarray


def sample_scene(
    sampler: RandomSampler,
    hr_bpm: tuple[float, float],
    skin_tone: float,
    motion: str,
    has_pulse: bool,
) -> SceneSignals:
    """Return the random signals of one recording, with a heart rate within `hr_bpm`.

    `motion` is a key of MOTION_PROBABILITIES. Without `has_pulse`, only the PPG has a pulse.
    """
    cardiac, rng = sample_cardiac_signals(sampler, hr_bpm), sampler.rng
    melanin_gain = 1 - 0.55 * skin_tone  # melanin attenuates the BVP
    amplitude = has_pulse * sampler.sample_log_uniform(0.0012, 0.006) * melanin_gain
    tint = BLOOD_TINT * np.exp(np.array([0.35, 0, 0.22]) * rng.standard_normal(3))
    speech_envelope = (motion == "talking") * sampler.sample_events(0.4, 2, 0.1)
    mouth_opening = (speech_envelope * np.abs(sampler.sample_noise(3, 2)) / 2).clip(0, 1)
    pose = _sample_pose(sampler, motion)
    axis_gains = np.array([0.5, 1, 0.2, 0.7, 0.7, 1.5]) * rng.standard_normal(6)
    cardiac_motion = has_pulse * sampler.sample_log_uniform(0.0001, 0.0012, 0.9) * axis_gains
    respiratory_motion = sampler.sample_log_uniform(0.0005, 0.008) * rng.permutation(axis_gains)
    pose += np.outer(cardiac.ballistocardiogram, cardiac_motion)
    pose += np.outer(cardiac.respiration, respiratory_motion)
    absorption = amplitude * np.outer(cardiac.bvp, tint)
    log_illumination = _sample_log_illumination(sampler)
    return SceneSignals(cardiac, skin_tone, absorption, pose, log_illumination, mouth_opening)


def _sample_pose(sampler: RandomSampler, motion: str) -> np.ndarray:
    is_still = motion == "still"
    sway_amplitude = sampler.sample_log_uniform(*((0.001, 0.015) if is_still else (0.006, 0.05)))
    bursts = sampler.sample_events(0.03 if is_still else 0.2, 1.0, 0.2)
    slope, burst_amplitude = (
        sampler.sample_uniform(1.7, 2.5),
        sampler.sample_log_uniform(0.003, 0.03),
    )
    axes = [
        sway_amplitude * sampler.sample_noise(0.08, slope)
        + burst_amplitude * bursts * sampler.sample_noise(0.7, 2.5)
        for _ in range(6)
    ]
    pose = np.transpose(axes) * [1, 0.7, 0.4, 1, 2, 2]
    if motion == "periodic":  # walking or cycling
        oscillation = sampler.sample_oscillation(
            frequency_hz=sampler.sample_log_uniform(0.6, 3.2),
            variation=sampler.sample_log_uniform(0.005, 0.08),
            harmonic_amplitude=sampler.sample_uniform(0, 0.5),
        )
        axis_gains = sampler.sample_log_uniform(0.004, 0.05) * np.array(
            [0.5, 1, 0.3, 0.5, 0.7, 1.5]
        )
        pose += np.outer(oscillation, axis_gains * sampler.rng.standard_normal(6))
    return pose


def _sample_log_illumination(sampler: RandomSampler) -> np.ndarray:
    sample_log_uniform, sample_noise = sampler.sample_log_uniform, sampler.sample_noise
    mains_flicker = sampler.sample_oscillation(  # aliased by the frame rate
        frequency_hz=sample_log_uniform(0.6, 8),
        variation=sample_log_uniform(0.0005, 0.02),
        harmonic_amplitude=sampler.sample_uniform(0, 0.3),
    )
    # Each source is a time series and the standard deviation of its tint.
    sources = [
        (sample_log_uniform(0.0005, 0.01) * sample_noise(0.05, sampler.sample_uniform(1, 2)), 0.2),
        (sample_log_uniform(0.0003, 0.01, 0.12) * mains_flicker, 0.08),
        (
            sample_log_uniform(0.002, 0.03, 0.3)
            * sampler.sample_steps(0.15, sample_log_uniform(0.01, 0.4)),
            0.2,
        ),
        (
            sample_log_uniform(0.001, 0.01, 0.25)
            * sampler.sample_steps(0.15, sample_log_uniform(0.01, 0.4)),
            1.5,
        ),
        (sample_log_uniform(0.0001, 0.001, 0.5) * sample_noise(20, 1), 0.3),
    ]
    return np.sum([np.outer(values, sampler.sample_tint(sd)) for values, sd in sources], axis=0)
