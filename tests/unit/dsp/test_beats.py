import numpy as np

from rppg.dsp.beats import compute_variability


def test_noisy_pulse_has_no_variability():
    indices = np.arange(120)
    intervals_s = 0.9 + 0.05 * np.sin(indices * 1.3) + 0.03 * np.sin(indices * 0.5)
    beat_counts = np.interp(np.arange(3000) / 30, np.cumsum(intervals_s) - 0.9, indices)
    pulse = np.sin(2 * np.pi * beat_counts) + np.random.default_rng(1).normal(0, 1.2, 3000)
    assert "too noisy" in compute_variability(pulse, 30, np.full(3000, 66.7)).reason
