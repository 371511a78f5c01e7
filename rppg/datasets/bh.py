"""BH-rPPG: 35 subjects under three illuminations, at a variable frame rate of about 15 fps.

A recording `S_C` contains `S_C/Frame_00000.png` onwards (or `S_C.avi`), `timestamps.csv`,
`wave.csv` and `sensor.csv`. The last two have no timestamps. The PPG is sampled at 60 Hz from the
first frame, and the oximeter's heart rates are spaced evenly over the video.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rppg.datasets.io.discovery import (
    check_consecutive_frames,
    find_directories,
    find_entry,
    find_video,
)
from rppg.datasets.io.headers import NoTableError, find_table
from rppg.datasets.io.lengths import count_matched_frames, is_length_plausible
from rppg.datasets.io.series import read_series
from rppg.datasets.io.timestamps import read_frame_times
from rppg.datasets.recording import Labels, Listing, Recording, SimulatedRecording
from rppg.dsp.sampling import Signal

CONDITIONS = ("low", "medium", "high")
RATE_COLUMN_PATTERN = r"(hr|pr|pulse|bpm|(heart|pulse)_?rate)(_?bpm)?"
# Inferred from the 105 real recordings: at this rate the PPG agrees with the BVP of their video,
# whereas stretching it over the video makes it 1.8 % too slow.
PPG_HZ = 60
MIN_OXIMETER_SAMPLE_HZ = 0.8  # the oximeter reports a heart rate every second


@dataclass(frozen=True)
class BHRecording(Recording):
    published_fps = 20
    reference_shortfall = 0.04  # the 105 real files end up to 3.5 % before their videos

    def read_labels(self, media_times_s: np.ndarray | None) -> Labels:
        directory = self.media.parent
        check_consecutive_frames(self.media)
        timestamps_path = find_entry(directory, "timestamps.csv", "timestamp.csv")
        times_s = read_frame_times(timestamps_path)
        duration_s = times_s[-1]
        times_s = times_s[: count_matched_frames(times_s, media_times_s, timestamps_path)]
        samples = read_series(find_entry(directory, "wave.csv"), "wave")
        ppg = Signal(np.arange(len(samples)) / PPG_HZ, samples)
        is_aligned = is_length_plausible(len(samples) / PPG_HZ, duration_s)
        rates_bpm = _read_rates_bpm(find_entry(directory, "sensor.csv"))
        if (
            len(rates_bpm) < MIN_OXIMETER_SAMPLE_HZ * duration_s
        ):  # the PPG is then the only reference
            note = f"sensor.csv is not used: it has {len(rates_bpm)} rates for {duration_s:.1f} s"
            return Labels(times_s, ppg, notes=(note,), is_aligned=is_aligned)
        rate = Signal(np.linspace(0, duration_s, len(rates_bpm)), rates_bpm)
        return Labels(times_s, ppg, rate, is_aligned=is_aligned)


def _read_rates_bpm(path: Path) -> np.ndarray:
    """Return the oximeter's heart rates; empty without the file, its rate column or any value."""
    if path.exists():
        with suppress(NoTableError):
            table = find_table(path, ["sp_?o2.*", RATE_COLUMN_PATTERN], "SpO2 and heart rate")
            (rates_bpm,) = table.read_samples(RATE_COLUMN_PATTERN)
            if np.isfinite(rates_bpm).any():
                return rates_bpm
    return np.empty(0)


def read_bh(root: Path) -> Listing:
    """List the recordings under `root`. The condition is the illumination level."""
    recordings: list[Recording] = []
    for directory in find_directories(root, _has_recording_name, "BH-rPPG's 0_0, 0_1, …"):
        name = directory.name
        media = directory / name if (directory / name).is_dir() else find_video(directory, name)
        recordings.append(BHRecording(name[:-2], name, CONDITIONS[int(name[-1])], media))
    return Listing(recordings, {})


def _has_recording_name(directory: Path) -> bool:
    return bool(re.fullmatch(r"\d+_[012]", directory.name))


def write_bh(root: Path, recording: SimulatedRecording) -> None:
    from rppg.video.encode import write_images

    name = f"{recording.subject_index}_{recording.condition_index}"
    directory, times_s = root / name, recording.frame_times_s
    image_paths = (directory / name / f"Frame_{index:05}.png" for index in range(len(times_s)))
    write_images(image_paths, recording.frames)
    np.savetxt(directory / "timestamps.csv", 1000 * times_s, fmt="%.2f")
    # Independent of the reader's constants: the CMS50E oximeter samples at 60 Hz, and the real
    # files have 57.9 to 60.3 samples per second of video.
    rng = np.random.default_rng([recording.subject_index, recording.condition_index])
    ppg = recording.ppg.resample(60.0).values[: round(rng.uniform(57.9, 60.3) * times_s[-1])]
    np.savetxt(directory / "wave.csv", ppg, fmt="%.0f", header="Wave", comments="")
    rates_bpm = recording.rate_bpm.interpolate(np.linspace(0, times_s[-1], round(times_s[-1])))
    np.savetxt(directory / "sensor.csv", rates_bpm, fmt="98,%.0f", header="SPO2,PULSE", comments="")
