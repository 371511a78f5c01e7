"""Datasets with a planted pulse in every layout. Frames are uniform, so no face is tracked."""

from functools import cache
from pathlib import Path

import numpy as np

from rppg.commands.composition import compose_job_config
from rppg.datasets.io.traces import read_traces
from rppg.datasets.recording import SimulatedRecording
from rppg.dsp.sampling import Signal
from rppg.inference.estimator import create_estimator
from rppg.models.fourier_peak import FourierPeak
from rppg.preprocessing.cache import Cache
from rppg.preprocessing.labels import WindowLabeller
from rppg.preprocessing.loading import list_recordings
from rppg.preprocessing.recording import PreprocessedRecording
from rppg.preprocessing.validation import validate_labels
from rppg.simulate.dataset import LAYOUTS
from tests.support.traces import SKIN_RGB

ALL_LAYOUTS = [*LAYOUTS, "traces"]
TIMESTAMPED_LAYOUTS = [name for name in LAYOUTS if LAYOUTS[name].has_timestamps] + ["traces"]
# The other layouts have one frame rate by definition. UBFC-rPPG's header always states 30 fps.
ANY_FPS_LAYOUTS = [*TIMESTAMPED_LAYOUTS, "ubfc1", "ubfc_phys", "cohface"]
PLANTED_BPM = 84


def make_pulse_function(hr_bpm, harmonic_amplitude=0.3):
    """Return a function of time in seconds that rises faster than it falls."""
    return lambda times_s: (
        np.sin(np.pi * hr_bpm / 30 * times_s)
        + harmonic_amplitude * np.sin(np.pi * hr_bpm / 15 * times_s)
    )


def make_frame_times(layout, duration_s):
    fps = (layout != "traces" and LAYOUTS[layout].fps) or 30
    return np.arange(round(duration_s * fps)) / fps


def write_layout(
    layout, root, times_s, bvp_function=None, ppg_function=None, recording_indices=((0, 0),)
):
    """Write a recording for each (subject, condition) of `recording_indices`, and return `root`.

    `bvp_function` and `ppg_function` map times in seconds to the pulse in the frames and in the
    reference. By default, both are a pulse at PLANTED_BPM.
    """
    bvp_function = bvp_function or make_pulse_function(PLANTED_BPM)
    ppg_times_s = np.arange(0, times_s[-1] + 0.01, 1 / 60)
    ppg_values = (
        ppg_function(ppg_times_s) if ppg_function else 500 + 100 * bvp_function(ppg_times_s)
    )
    ppg = Signal(ppg_times_s, ppg_values)
    rate_bpm = Signal(ppg_times_s, np.full(len(ppg_times_s), float(PLANTED_BPM)))
    skin_rgb = SKIN_RGB * (1 - np.outer(bvp_function(times_s), [0.02, 0.05, 0.03]))
    root.mkdir(parents=True, exist_ok=True)
    manifest_rows = ["subject,traces"]
    for subject, condition in recording_indices:
        rgb = skin_rgb + subject + 3 * condition
        if layout == "traces":
            name = f"s{subject}-{condition}.npz"
            np.savez(root / name, time_s=times_s, rgb=rgb, ppg=ppg.interpolate(times_s))
            manifest_rows.append(f"s{subject},{name}")
        else:
            frames = (np.full((16, 16, 3), colour.round(), np.uint8) for colour in rgb)
            acceleration = np.zeros((len(times_s), 3))
            recording = SimulatedRecording(
                subject, condition, times_s, frames, ppg, rate_bpm, acceleration, 0.0
            )
            LAYOUTS[layout].write_recording(root, recording)
    if layout == "traces":
        (root / "manifest.csv").write_text("\n".join(manifest_rows))
    else:
        LAYOUTS[layout].finalise_dataset(root)
    return root


@cache
def _compose_dataset_config(name, overrides):
    return compose_job_config(f"dataset={name}", *overrides).data.dataset


def list_layout(layout, root, *overrides):
    """List the recordings under `root` as a command does. `overrides` are `dataset.KEY=VALUE`."""
    name = {"traces": "manifest", "ubfc1": "ubfc"}.get(layout, layout)
    dataset = _compose_dataset_config(name, overrides).replace(root=str(root))
    return list_recordings(dataset, Cache(Path()))


def preprocess_labels(source, media_times_s, arrays=None):
    """Return the PreprocessedRecording of `source`; without `arrays`, it has only labels."""
    labels = validate_labels(source.read_labels(media_times_s))
    return PreprocessedRecording(source, labels, arrays or {}, WindowLabeller("waveform", 0))


def load_layout(layout, root):
    """Preprocess each recording as a command does, with a frame's mean colour as its only ROI."""
    recordings = []
    for source in list_layout(layout, root).recordings:
        if source.is_traces:
            arrays = read_traces(source.media)
        else:
            samples = [(time_s, image.mean(axis=(0, 1))) for time_s, image in source.read_frames()]
            times_s, colours = map(np.array, zip(*samples, strict=True))
            arrays = {"time_s": times_s, "rgb": colours[:, None] * np.ones(3)}
        recordings.append(preprocess_labels(source, arrays["time_s"], arrays))
    return recordings


def read_frames_and_labels(source):
    times_s, frames = zip(*source.read_frames(), strict=True)
    return np.array(frames), validate_labels(source.read_labels(np.array(times_s)))


def estimate_green_rates(recording):
    """Return the recording's windows, with `hr_bpm` from the green channel's spectral peak."""
    estimator = create_estimator(FourierPeak("green", (40, 200)))
    return recording.windows.join(estimator.predict_recording(recording).windows)


def assert_planted_rate(recording):
    windows = estimate_green_rates(recording)
    assert windows.hr_bpm.notna().all()
    assert windows.reference_bpm.notna().any()
    assert (windows[["hr_bpm", "reference_bpm"]] - PLANTED_BPM).abs().max().max() < 1
