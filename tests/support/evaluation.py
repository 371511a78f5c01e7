"""Window tables and waveforms with planted errors, for tests of `rppg.evaluation`."""

import numpy as np
import pandas as pd

from rppg.evaluation.metrics import select_scored_windows
from rppg.evaluation.protocols import WaveformProtocol
from rppg.evaluation.waveforms import RecordingWaveforms
from rppg.files import read_yaml
from rppg.paths import CONF_DIR
from rppg.simulate.pulse import simulate_bvp


def create_windows(noise_seed=0, noise_sd_bpm=2.0, low_light_sd_bpm=0.0):
    """Return 960 windows: 12 subjects, the conditions `low` and `high`, and 40 start times.

    `low_light_sd_bpm` is added to the standard deviation of the error in the condition `low`.
    """
    levels = [[f"s{index}" for index in range(12)], ["low", "high"], np.arange(40) / 2]
    index = pd.MultiIndex.from_product(levels, names=["subject", "condition", "start_s"])
    table = index.to_frame(index=False)
    reference_bpm = np.random.default_rng(0).uniform(50, 140, len(table))
    sd_bpm = noise_sd_bpm + low_light_sd_bpm * (table.condition == "low")
    hr_bpm = reference_bpm + np.random.default_rng([1, noise_seed]).normal(0, sd_bpm)
    return table.assign(
        recording=table.subject + table.condition,
        reference_bpm=reference_bpm,
        hr_bpm=hr_bpm,
        reason="",
        unscored="",
        baseline_bpm=hr_bpm,
        constant_bpm=90.0,
        seed=0,
    )


def create_scored_rows(*arguments, **options):
    return select_scored_windows(create_windows(*arguments, **options))


def load_waveform_protocol(name):
    return WaveformProtocol(**read_yaml(CONF_DIR / "protocol" / f"{name}.yaml")["published"])


def simulate_waveforms(
    subject="a",
    hr_bpm=70,
    lag_frames=0,
    frame_count=2560,
    variation_bpm=10,
    fps=50,
    clip_frames=256,
    condition="",
):
    """Return a recording whose prediction is its label, delayed by `lag_frames`."""
    rng = np.random.default_rng(hr_bpm)
    bvp, _ = simulate_bvp(frame_count / fps + 4, hr_bpm, variation_bpm, rng)
    label, prediction = (
        bvp.interpolate(2 + (np.arange(frame_count) - lag) / fps) for lag in (0, lag_frames)
    )
    return RecordingWaveforms(
        subject, condition or subject, condition, prediction, label, label, fps, clip_frames, False
    )
