"""A BVP with a known, slowly varying heart rate."""

import numpy as np

from rppg.dsp.sampling import Signal

SAMPLE_RATE_HZ = 60.0


def sample_smooth_noise(
    times_s: np.ndarray, band_hz: tuple[float, float], rng: np.random.Generator
) -> np.ndarray:
    """Return the mean of three random sinusoids in `band_hz`, which lies within ±1."""
    frequencies_hz, phases = rng.uniform(*band_hz, 3), rng.uniform(0, 2 * np.pi, 3)
    return np.sin(2 * np.pi * np.outer(times_s, frequencies_hz) + phases).mean(axis=1)


def simulate_bvp(
    duration_s: float, mean_bpm: float, swing_bpm: float, rng: np.random.Generator
) -> tuple[Signal, Signal]:
    """Return the BVP, from 0 to 1, and its instantaneous rate, within `mean_bpm` ± `swing_bpm`."""
    times_s = np.arange(0, duration_s, 1 / SAMPLE_RATE_HZ)
    drift = sample_smooth_noise(times_s, (0.01, 0.04), rng)
    respiration = sample_smooth_noise(times_s, (0.2, 0.3), rng)
    rate_bpm = mean_bpm + swing_bpm * (0.8 * drift + 0.2 * respiration)
    phase = 2 * np.pi * (rng.random() + np.cumsum(rate_bpm) / 60 / SAMPLE_RATE_HZ)
    # The harmonics give a steep systolic rise and a slow decay with a dicrotic shoulder.
    bvp = np.sin(phase) + rng.uniform(0.25, 0.45) * np.sin(2 * phase) + 0.1 * np.sin(3 * phase)
    return Signal(times_s, (bvp - bvp.min()) / np.ptp(bvp)), Signal(times_s, rate_bpm)
