"""Simulated face video as arrays (frames, height, width, 3), at 30 fps."""

import numpy as np

from rppg.simulate.dataset import Simulation


def simulate_face_frames(skin_tone, duration_s, size_px=192):
    """Return the frames of a subject with a constant heart rate of 70 bpm."""
    simulation = Simulation(
        duration_s=duration_s,
        size_px=size_px,
        skin_tone=[skin_tone] * 2,
        hr_bpm=[70.0] * 2,
        hr_swing_bpm=0.0,
    )
    return np.array(list(simulation.simulate_recording(0, 0).frames))


def remove_face(frames, start, stop):
    """Return a copy in which `frames[start:stop]` show only the background colour."""
    result = frames.copy()
    result[start:stop] = frames[0, 0, 0]
    return result
