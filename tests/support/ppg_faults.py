"""Contact PPG signals with planted faults, as functions of time, and their audit findings."""

import numpy as np

from tests.support.layouts import make_pulse_function

OUTLIER_TIME_S, PADDING_START_S = 6, 17


def compute_varying_bvp(times_s):
    """A BVP at about 78 bpm, whose rate varies as with respiration and blood pressure waves."""
    offsets_s = 0.3 * np.sin(0.55 * times_s) + 0.08 * np.sin(1.7 * times_s) + np.sin(0.13 * times_s)
    return make_pulse_function(78)(times_s + offsets_s / 2)


def compute_clean_ppg(times_s):
    return 500 + 100 * compute_varying_bvp(times_s)


def compute_ppg_with_burst(times_s):
    """A PPG at 75 bpm, with a motion artefact of ten times its amplitude around 30 s."""
    envelope = 10 * np.exp(-0.5 * ((times_s - 30) / 2) ** 2)
    return make_pulse_function(75)(times_s) + envelope * np.sin(2 * np.pi * 45 / 60 * times_s)


# By name: a faulty version of `compute_clean_ppg`, and a pattern for the expected finding.
# These need 22 s.
WAVEFORM_FAULTS = {
    "flat": (lambda t: np.full(len(t), 500.0), "is flat"),
    "clipped": (lambda t: compute_clean_ppg(t).clip(max=560), "clipped"),
    "padded": (lambda t: compute_clean_ppg(t) * (t < PADDING_START_S), "zero-padded"),
    "overflow": (lambda t: (compute_clean_ppg(t) - 370) % 200, "wraps around"),
    "outlier": (
        lambda t: compute_clean_ppg(t) * np.where(np.isclose(t, OUTLIER_TIME_S), 100, 1),
        "outlier",
    ),
    "inverted": (lambda t: 1000 - compute_clean_ppg(t), "inverted"),
    "harmonic": (lambda t: 500 + 100 * make_pulse_function(46, 1.2)(t), "second harmonic"),
}
# These need 42 s.
DELAY_FAULTS = {
    "late": (lambda t: compute_clean_ppg(t - 3), r"(?:2\.9|3\.0|3\.1) s behind"),
    "early": (lambda t: compute_clean_ppg(t + 4), r"(?:3\.9|4\.0|4\.1) s ahead of"),
}
