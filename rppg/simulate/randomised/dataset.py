"""`dataset=varied`: many short randomised recordings, stored as traces, on which `ridge` trains."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from rppg.config.registry import validate_arguments
from rppg.datasets.manifest import ManifestRecording
from rppg.datasets.recording import Listing, Recording
from rppg.errors import UserError
from rppg.files import compute_digest, lock_file, remove_temporary_files, write_atomically
from rppg.simulate.randomised.sampling import RandomSampler, sample_choice
from rppg.simulate.randomised.scenes import MOTION_PROBABILITIES, sample_scene
from rppg.simulate.tasks import run_simulation_tasks
from rppg.source_graph import compute_source_digest

# Traces from H.264 video, from lossless video, and simulated without rendering.
RECORDING_KINDS = ("h264", "lossless", "direct")
SKIN_TYPES = ("light", "medium", "dark")
FPS_PROBABILITIES = {15: 0.06, 20: 0.06, 25: 0.12, 30: 0.66, 60: 0.1}
# The indices of the cells that form the CWT paper's ROIs: the forehead and the two cheeks.
ROI_CELL_INDICES = ([3, 4, 10, 11, 12, 13], [25, 26, 33, 34], [29, 30, 37, 38])


@dataclass(frozen=True)
class RandomisedSimulation:
    """A randomised dataset. The recordings of one subject share only their skin tone.

    Attributes:
        per_person: the number of recordings per subject for each of RECORDING_KINDS.
        hr_bpm: the range of the heart rates.
        pulseless_share: the fraction of recordings with a pulse in the PPG but not in the face.
    """

    n_subjects: int
    per_person: Sequence[int]
    duration_s: float
    hr_bpm: tuple[float, float]
    pulseless_share: float
    seed: int

    def __post_init__(self) -> None:
        counts, (low_bpm, high_bpm) = list(self.per_person), self.hr_bpm
        if len(counts) != len(RECORDING_KINDS) or min(counts) < 0 or sum(counts) < 1:
            raise UserError(
                f"dataset.per_person is {counts}; it must have a non-negative count for each of "
                f"{', '.join(RECORDING_KINDS)}, with a positive sum."
            )
        if self.n_subjects < 1:
            raise UserError(f"dataset.n_subjects is {self.n_subjects}; it must be 1 or more.")
        if self.duration_s < 10:
            raise UserError(f"dataset.duration_s is {self.duration_s}; it must be 10 or more.")
        if not 20 <= low_bpm < high_bpm:
            raise UserError(
                f"dataset.hr_bpm is {list(self.hr_bpm)}; it must be [low,high] with "
                "20 <= low < high."
            )

    def list_recordings(self, root: Path, subject_index: int) -> list[Recording]:
        """Return one subject's recordings, whose files need not exist yet."""
        subject, recordings = f"v{subject_index:04}", list[Recording]()
        skin_type = SKIN_TYPES[int(len(SKIN_TYPES) * self._sample_skin_tone(subject_index))]
        for index, kind in enumerate(np.repeat(RECORDING_KINDS, self.per_person).tolist()):
            name = f"{subject}-{index:02}"
            _, motion = self._seed_recording(subject_index, index)
            attributes = {"skin_type": skin_type, "motion": motion}
            media = root / f"{name}.npz"
            recordings.append(
                ManifestRecording(subject, name, kind, media, None, attributes=attributes)
            )
        return recordings

    def write_subject(self, root: Path, subject_index: int) -> None:
        """Write those of the subject's traces files that do not exist in `root`."""
        for index, recording in enumerate(self.list_recordings(root, subject_index)):
            if not recording.media.exists():
                arrays = self.simulate_traces(subject_index, index, recording.condition)
                with write_atomically(recording.media) as temporary_path:
                    np.savez(temporary_path, allow_pickle=False, **arrays)

    def simulate_traces(
        self, subject_index: int, recording_index: int, kind: str
    ) -> dict[str, np.ndarray]:
        """Return the arrays of a traces file. `kind` is one of RECORDING_KINDS."""
        # These import OpenCV, which listing the recordings does not need.
        from rppg.simulate.randomised.rendering import render_cell_traces
        from rppg.simulate.randomised.traces import simulate_rgb_traces

        rng, motion = self._seed_recording(subject_index, recording_index)
        nominal_fps = float(sample_choice(rng, FPS_PROBABILITIES))
        fps = (nominal_fps if kind == "direct" else min(nominal_fps, 30)) * rng.uniform(0.96, 1)
        times_s = np.arange(np.ceil(self.duration_s * fps)) / fps
        sampler = RandomSampler(rng, times_s)
        has_pulse = not sampler.sample_bool(self.pulseless_share)
        skin_tone = self._sample_skin_tone(subject_index)
        scene = sample_scene(sampler, self.hr_bpm, skin_tone, motion, has_pulse)
        ppg = scene.cardiac.ppg
        if kind == "direct":
            arrays = {"rgb": simulate_rgb_traces(sampler, scene)}
            # Traces and a reference from separate programs are rarely synchronised.
            ppg = np.interp(times_s + sampler.sample_uniform(-1, 1), times_s, ppg)
        else:
            cells, head_motion = render_cell_traces(sampler, scene, is_compressed=kind == "h264")
            rois = [np.nan_to_num(cells[:, indices]).mean(axis=1) for indices in ROI_CELL_INDICES]
            arrays = {"rgb": np.stack(rois, axis=1), "cells": cells, "motion": head_motion}
        arrays["ppg"] = ppg + 0.02 * rng.standard_normal(len(times_s))

        frame_drops = sampler.sample_events(
            rate_hz=sampler.sample_log_uniform(0.05, 2, probability=0.2),
            duration_s=sampler.sample_log_uniform(0.02, 0.2),
        )
        is_retained = frame_drops == 0
        is_retained[[0, -1]] = True
        return {"time_s": times_s[is_retained]} | {
            key: values[is_retained].astype(np.float32) for key, values in arrays.items()
        }

    def _sample_skin_tone(self, subject_index: int) -> float:
        return float(np.random.default_rng([self.seed, subject_index]).random())

    def _seed_recording(
        self, subject_index: int, recording_index: int
    ) -> tuple[np.random.Generator, str]:
        """Return the recording's generator, and the motion type that is its first sample."""
        rng = np.random.default_rng([self.seed, subject_index, recording_index + 1])
        return rng, sample_choice(rng, MOTION_PROBABILITIES)


def read_varied(root: Path | None, cache: Path, workers: int | None, **arguments: Any) -> Listing:
    """List `RandomisedSimulation(**arguments)`, first writing the recordings missing in `cache`."""
    if root:
        raise UserError(
            f"dataset.root is {root}, but dataset=varied is always written to the cache. "
            "Omit dataset.root."
        )
    validate_arguments("dataset", RandomisedSimulation, arguments)
    simulation = RandomisedSimulation(**arguments)
    # A subject's recordings do not depend on n_subjects, so all sizes share one directory.
    fields = asdict(simulation) | {"n_subjects": 0}
    directory = cache / "varied" / compute_digest(fields, compute_source_digest([__name__]))
    recordings_by_subject = [
        simulation.list_recordings(directory, index) for index in range(simulation.n_subjects)
    ]
    with lock_file(directory.with_suffix(".lock")):
        remove_temporary_files(directory)
        tasks = {
            recordings[0].subject: partial(simulation.write_subject, directory, index)
            for index, recordings in enumerate(recordings_by_subject)
            if not all(recording.media.exists() for recording in recordings)
        }
        run_simulation_tasks(tasks, "Simulating recordings", workers)
    return Listing(list(chain.from_iterable(recordings_by_subject)), {})
