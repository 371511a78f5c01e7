"""`dataset=synthetic`: simulated video, written in the file layout of any supported dataset."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rppg.config.registry import validate_arguments
from rppg.datasets import (
    bh,
    cohface,
    egoppg,
    ibvp,
    manifest,
    mmpd,
    ncku,
    pure,
    scamps,
    ubfc,
    ubfc_phys,
)
from rppg.datasets.recording import SIMULATION_MARKER, Listing, SimulatedRecording
from rppg.dsp.sampling import Signal
from rppg.errors import UserError
from rppg.files import compute_digest, create_directory_atomically, lock_file, write_json
from rppg.simulate.pulse import simulate_bvp
from rppg.simulate.tasks import run_simulation_tasks
from rppg.source_graph import compute_source_digest

MINIMUM_VALUES = {"n_subjects": 1, "size_px": 64, "fps": 1, "duration_s": 2}
TIMESTAMP_JITTER_FRAMES = 0.2
NCKU_LIGHT_GAINS = {1: 0.45, 3: 0.7, 5: 1.0}
MMPD_LIGHT_GAINS = {"LED-low": 0.45, "LED-high": 1.0, "Incandescent": 0.7, "Nature": 0.85}
MMPD_MOTIONS: dict[str, dict[str, Any]] = {
    "Rotation": {"rotation_gain": 6},
    "Talking": {"is_talking": True, "translation_gain": 1.5, "speed_gain": 2},
    "Walking": {"translation_gain": 3, "speed_gain": 4},
}
MMPD_CONDITIONS = {
    f"{light}, {motion}": {"light_gain": MMPD_LIGHT_GAINS[light]} | MMPD_MOTIONS.get(motion, {})
    for light, motion in mmpd.SCENES
}
# By condition: the fields of `camera.Scene` that differ from their defaults.
CONDITIONS: dict[str, dict[str, Any]] = {
    "steady": {},
    "talking": {"is_talking": True, "translation_gain": 1.5, "speed_gain": 2},
    "slow translation": {"translation_gain": 4},
    "fast translation": {"translation_gain": 4, "speed_gain": 2.5},
    "small rotation": {"rotation_gain": 3},
    "medium rotation": {"rotation_gain": 6},
    "low": {"light_gain": 0.45},
    "medium": {"light_gain": 0.7},
    "high": {},
    # A headset moves with the head, so the image moves only when the headset slips.
    "video": {"translation_gain": 0.2, "rotation_gain": 0.05},
    "office": {"translation_gain": 0.3, "rotation_gain": 0.1},
    "kitchen": {"translation_gain": 0.5, "rotation_gain": 0.15, "speed_gain": 2},
    **{
        f"walking_{i}": {"translation_gain": 0.5, "rotation_gain": 0.15, "speed_gain": 3}
        for i in (1, 2, 3)
    },
    "dancing": {"translation_gain": 0.8, "rotation_gain": 0.2, "speed_gain": 4},
    "bike": {"translation_gain": 0.8, "rotation_gain": 0.2, "speed_gain": 5},
    **{f"static_level{n}": {"light_gain": light} for n, light in NCKU_LIGHT_GAINS.items()},
    **{
        f"bike_level{n}": {"light_gain": light, "translation_gain": 3, "speed_gain": 4}
        for n, light in NCKU_LIGHT_GAINS.items()
    },
    "speak": {"light_gain": 0.7, "is_talking": True, "translation_gain": 1.5, "speed_gain": 2},
    "rotate": {"light_gain": 0.7, "rotation_gain": 6},
    **MMPD_CONDITIONS,
}


@dataclass(frozen=True)
class Layout:
    """A dataset's file format.

    Attributes:
        conditions: for each of the dataset's conditions, the key of CONDITIONS that simulates it.
        has_timestamps: the format stores frame times, so the simulated ones may have jitter.
        finalise_dataset: runs once, after all recordings are written.
        fps: the format's fixed frame rate; None if it allows any.
    """

    write_recording: Callable[[Path, SimulatedRecording], None]
    read_dataset: Callable[[Path], Listing]
    conditions: Sequence[str] = ("steady",)
    has_timestamps: bool = True
    finalise_dataset: Callable[[Path], None] = lambda root: None
    fps: float | None = None
    is_eye_video: bool = False


LAYOUTS = {
    "manifest": Layout(
        manifest.write_manifest,
        manifest.read_manifest,
        pure.CONDITIONS,
        finalise_dataset=partial(manifest.write_manifest_index, conditions=pure.CONDITIONS),
    ),
    "pure": Layout(pure.write_pure, pure.read_pure, pure.CONDITIONS),
    "ubfc": Layout(ubfc.write_ubfc, ubfc.read_ubfc),
    "ubfc1": Layout(ubfc.write_ubfc1, ubfc.read_ubfc, has_timestamps=False),
    "bh": Layout(bh.write_bh, bh.read_bh, bh.CONDITIONS),
    "egoppg": Layout(
        egoppg.write_egoppg,
        egoppg.read_egoppg,
        egoppg.SEGMENTS,
        has_timestamps=False,
        finalise_dataset=egoppg.join_egoppg_segments,
        fps=egoppg.FPS,
        is_eye_video=True,
    ),
    "ncku": Layout(
        ncku.write_ncku, ncku.read_ncku, ncku.SCENARIOS, has_timestamps=False, fps=ncku.FPS
    ),
    "mmpd": Layout(
        mmpd.write_mmpd, mmpd.read_mmpd, tuple(MMPD_CONDITIONS), has_timestamps=False, fps=mmpd.FPS
    ),
    "ubfc_phys": Layout(
        ubfc_phys.write_ubfc_phys,
        ubfc_phys.read_ubfc_phys,
        ("steady", "talking", "talking"),
        has_timestamps=False,
        fps=ubfc_phys.FPS,
    ),
    "cohface": Layout(
        cohface.write_cohface,
        cohface.read_cohface,
        ("high", "high", "medium", "medium"),
        has_timestamps=False,
        fps=cohface.FPS,
    ),
    "scamps": Layout(scamps.write_scamps, scamps.read_scamps, has_timestamps=False, fps=scamps.FPS),
    "ibvp": Layout(
        ibvp.write_ibvp,
        ibvp.read_ibvp,
        ("steady", "steady", "steady", "medium rotation"),
        has_timestamps=False,
        fps=ibvp.FPS,
    ),
}


@dataclass(frozen=True)
class Simulation:
    """A simulated dataset. conf/dataset/synthetic.yaml describes the fields.

    The subjects' heart rates and skin tones are evenly spaced over the ranges `hr_bpm` and
    `skin_tone`, in independent random orders.
    """

    layout: str = "manifest"
    n_subjects: int = 6
    n_conditions: int = 1
    duration_s: float = 40.0
    fps: float = 30.0
    size_px: int = 192
    hr_bpm: tuple[float, float] = (55.0, 125.0)
    hr_swing_bpm: float = 8.0
    pulse_share: float = 0.005
    pulse_patch: tuple[float, float, float, float] | None = None
    skin_tone: tuple[float, float] = (0.0, 1.0)
    light: float = 1.0
    motion: float = 1.0
    noise_levels: float = 1.5
    seed: int = 0

    def __post_init__(self) -> None:
        if self.layout not in LAYOUTS:
            raise UserError(f"dataset.layout is {self.layout!r}; choose from {', '.join(LAYOUTS)}.")
        if not 1 <= self.n_conditions <= (condition_count := len(LAYOUTS[self.layout].conditions)):
            raise UserError(
                f"dataset.n_conditions is {self.n_conditions}; it must be from 1 to "
                f"{condition_count} for dataset.layout={self.layout}."
            )
        for key, minimum in MINIMUM_VALUES.items():
            if (value := getattr(self, key)) < minimum:
                raise UserError(f"dataset.{key} is {value}; it must be {minimum} or more.")

    @property
    def digest(self) -> str:
        """A digest of the fields and of the simulator's source code."""
        return compute_digest(asdict(self), compute_source_digest([__name__]))

    def simulate_recording(self, subject_index: int, condition_index: int) -> SimulatedRecording:
        """Return one recording with its true heart rate. The frames are rendered lazily."""
        from rppg.simulate import camera  # imports OpenCV, which listing a dataset does not need

        cohort_rng, subject_count = np.random.default_rng(self.seed), self.n_subjects
        mean_bpm, skin_tone = (
            np.interp(
                cohort_rng.permutation(subject_count)[subject_index] + 0.5,
                (0, subject_count),
                value_range,
            )
            for value_range in (self.hr_bpm, self.skin_tone)
        )
        layout = LAYOUTS[self.layout]
        scene = camera.Scene(
            self.size_px,
            float(skin_tone),
            self.pulse_share,
            self.noise_levels,
            layout.is_eye_video,
            pulse_patch=self.pulse_patch,
            **CONDITIONS[layout.conditions[condition_index]],
        )
        scene = replace(
            scene,
            light_gain=self.light * scene.light_gain,
            translation_gain=self.motion * scene.translation_gain,
            rotation_gain=self.motion * scene.rotation_gain,
        )

        rng = np.random.default_rng([self.seed, subject_index, condition_index])
        bvp, rate_bpm = simulate_bvp(self.duration_s, float(mean_bpm), self.hr_swing_bpm, rng)
        jitter_frames = TIMESTAMP_JITTER_FRAMES if layout.has_timestamps else 0.0
        times_s = camera.sample_frame_times_s(
            self.duration_s, layout.fps or self.fps, jitter_frames, rng
        )
        ppg = Signal(bvp.times_s, 20 + 60 * bvp.values + rng.normal(0, 0.5, len(bvp.values)))
        trajectory = camera.sample_head_trajectory(scene, times_s, rng)
        return SimulatedRecording(
            subject_index,
            condition_index,
            times_s,
            camera.render_frames(scene, times_s, trajectory, bvp.interpolate(times_s), rng),
            ppg,
            rate_bpm,
            camera.compute_acceleration(trajectory, times_s),
            scene.skin_tone,
        )

    def write(self, root: Path, workers: int | None = None) -> None:
        """Write the dataset atomically into `root`, which must be new or empty."""
        with create_directory_atomically(root) as temporary_directory:
            tasks = {
                f"subject {subject_index}, condition {condition_index}": partial(
                    self._write_recording, temporary_directory, subject_index, condition_index
                )
                for subject_index, condition_index in np.ndindex(self.n_subjects, self.n_conditions)
            }
            run_simulation_tasks(tasks, "Simulating video", workers)
            LAYOUTS[self.layout].finalise_dataset(temporary_directory)
            marker = {"digest": self.digest} | asdict(self)
            write_json(temporary_directory / SIMULATION_MARKER, marker)

    def _write_recording(self, root: Path, subject_index: int, condition_index: int) -> None:
        recording = self.simulate_recording(subject_index, condition_index)
        LAYOUTS[self.layout].write_recording(root, recording)


def read_synthetic(
    root: Path | None, cache: Path, workers: int | None, **arguments: Any
) -> Listing:
    """List the dataset `Simulation(**arguments)`, first writing it if it does not exist.

    The dataset is in `root` or, if `root` is None, under the directory `cache`.
    """
    validate_arguments("dataset", Simulation, arguments)
    simulation = Simulation(**arguments)
    root = (root or cache / "synthetic" / simulation.digest).absolute()
    with lock_file(cache / "synthetic" / f"{compute_digest(str(root))}.lock"):
        marker = root / SIMULATION_MARKER
        if not (marker.exists() and simulation.digest in marker.read_text(encoding="utf-8")):
            simulation.write(root, workers)
    return LAYOUTS[simulation.layout].read_dataset(root)
