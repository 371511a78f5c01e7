"""The default simulation must not be easier than real video."""

import numpy as np

from rppg.simulate.dataset import Simulation


def test_rendered_pulse_has_a_realistic_amplitude():
    simulation = Simulation(duration_s=4, motion=0, noise_levels=0)
    frames = np.array(list(simulation.simulate_recording(0, 0).frames))
    cheek_rgb = frames[:, 105:115, 60:75].mean(axis=(1, 2))
    chroma = cheek_rgb[:, 1] / cheek_rgb[:, 0]
    assert 0.001 < np.ptp(chroma) / chroma.mean() < 0.005


def test_default_settings_include_disturbances():
    simulation = Simulation()
    assert simulation.pulse_share <= 0.005
    assert simulation.motion > 0
    assert simulation.noise_levels > 0
