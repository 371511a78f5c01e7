"""MMPD (Tang et al., 2023): 33 subjects of four skin types, under four lights and five motions.

`subjectN/pN_K.mat` is a MATLAB v5 file with `video`, `GT_ppg` and the recording's metadata. Such a
file's arrays cannot be read in slices, so only `read_frames` loads the video.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import savemat

from rppg.datasets.io.arrays import read_array_frames, to_series
from rppg.datasets.io.discovery import find_directories, list_entries
from rppg.datasets.io.matlab import read_matlab_arrays
from rppg.datasets.labels import create_per_frame_labels
from rppg.datasets.recording import Labels, Listing, Recording, SimulatedRecording
from rppg.errors import UserError

FPS = 30
LIGHTS = ("LED-low", "LED-high", "Incandescent", "Nature")
STATIONARY, AFTER_EXERCISE = "Stationary", "Stationary (after exercise)"
MOTIONS = (STATIONARY, "Rotation", "Talking", "Walking", AFTER_EXERCISE)
SKIN_TYPES = ("3", "4", "5", "6")  # on the Fitzpatrick scale
METADATA_VALUES = {
    "light": LIGHTS,
    "motion": MOTIONS,
    "skin_color": SKIN_TYPES,
    "gender": ("male", "female"),
    **dict.fromkeys(("exercise", "glasser", "hair_cover", "makeup"), ("True", "False")),
}
VALUE_ALIASES = {"watching videos": "walking"}  # the name in older files
# Every pair of light and motion, ordered so that the first few pairs vary both.
SCENES = tuple((LIGHTS[index % 4], MOTIONS[index % 5]) for index in range(20))
FILE_NAME_PATTERN = re.compile(r"p(\d+)_\d+\.mat", re.IGNORECASE)  # captures the subject's number


@dataclass(frozen=True)
class MMPDRecording(Recording):
    published_fps = FPS

    def read_frames(self) -> Iterator[tuple[float, np.ndarray]]:
        video = read_matlab_arrays(self.media, "video")["video"]
        return read_array_frames(video.__getitem__, video.shape, FPS, self.media)

    def read_labels(self, media_times_s: np.ndarray | None) -> Labels:
        _read_metadata(self.media)  # raises the error that `read_mmpd` deferred
        ppg = to_series(read_matlab_arrays(self.media, "GT_ppg")["GT_ppg"], self.media, "GT_ppg")
        return create_per_frame_labels(ppg, FPS, media_times_s, self.media)


def read_mmpd(
    root: Path,
    light: str | list[str] | None = None,
    motion: str | list[str] | None = None,
    skin_color: float | str | list[float | str] | None = None,
    gender: str | None = None,
    exercise: bool | None = None,
    glasser: bool | None = None,
    hair_cover: bool | None = None,
    makeup: bool | None = None,
) -> Listing:
    """List the recordings whose metadata have the given METADATA_VALUES. None selects all."""
    options = {
        "light": light,
        "motion": motion,
        "skin_color": skin_color,
        "gender": gender,
        "exercise": exercise,
        "glasser": glasser,
        "hair_cover": hair_cover,
        "makeup": makeup,
    }
    filters = {
        key: _parse_filter(key, value) for key, value in options.items() if value is not None
    }
    recordings: list[Recording] = []
    skipped: dict[str, str] = {}
    all_subjects: set[str] = set()
    for directory in find_directories(root, _has_subject_name, "MMPD's subject1, subject2, …"):
        subjects = {
            path: f"subject{int(match[1])}"
            for path in list_entries(directory)
            if (match := FILE_NAME_PATTERN.fullmatch(path.name))
        }
        if not subjects:
            skipped[directory.name] = "no recording in its folder"
        all_subjects.update(subjects.values())
        for path, subject in subjects.items():
            name = path.stem.lower()
            try:
                metadata = _read_metadata(path)
            except UserError:  # deferred to `read_labels`, so that dataset.exclude can drop it
                recordings.append(MMPDRecording(subject, name, "", path))
                continue
            if key := next((key for key in filters if metadata[key] not in filters[key]), None):
                skipped[name] = f"{metadata[key]} is not in dataset.{key}"
            else:
                recordings.append(_create_recording(subject, name, path, metadata))
    return Listing(recordings, skipped, tuple(sorted(all_subjects)))


def _has_subject_name(directory: Path) -> bool:
    return bool(re.fullmatch(r"subject\d+", directory.name.lower()))


def _create_recording(subject: str, name: str, path: Path, metadata: dict[str, str]) -> Recording:
    light, motion = metadata["light"], metadata["motion"]
    attributes = {"light": light, "motion": motion, "skin_type": metadata["skin_color"]}
    return MMPDRecording(subject, name, f"{light}, {motion}", path, attributes=attributes)


def _parse_filter(key: str, option: object) -> set[str]:
    """Return the METADATA_VALUES that the config value `option`, one value or a list, selects.

    As in rPPG-Toolbox, Stationary includes AFTER_EXERCISE; the key `exercise` separates the two.
    """
    items = option if isinstance(option, list) else [option]
    values = {_normalise_value(key, item, f"dataset.{key}") for item in items}
    return values | {AFTER_EXERCISE} if STATIONARY in values else values


def _normalise_value(key: str, value: object, description: str) -> str:
    """Return the entry of METADATA_VALUES[key] for `value`, which errors call `description`."""
    text = (f"{value:g}" if isinstance(value, float) else str(value)).strip().lower()
    for entry in METADATA_VALUES[key]:
        if entry.lower() == VALUE_ALIASES.get(text, text):
            return entry
    raise UserError(
        f"{description} is {value!r}, and must be one of {', '.join(METADATA_VALUES[key])}."
    )


def _read_metadata(path: Path) -> dict[str, str]:
    return {
        key: _normalise_value(
            key, array.item() if array.size == 1 else array.tolist(), f"{path}: {key}"
        )
        for key, array in read_matlab_arrays(path, *METADATA_VALUES).items()
    }


def write_mmpd(root: Path, recording: SimulatedRecording) -> None:
    subject_number, (light, motion) = recording.subject_index + 1, SCENES[recording.condition_index]
    video = np.array(list(recording.frames), np.float32)
    video /= 255
    variables = dict.fromkeys(METADATA_VALUES, "False") | {
        "video": video,
        "GT_ppg": recording.ppg.interpolate(recording.frame_times_s),
        "light": light,
        "motion": motion,
        "exercise": str(motion == AFTER_EXERCISE),
        "skin_color": int(SKIN_TYPES[min(int(4 * recording.skin_tone), 3)]),
        "gender": METADATA_VALUES["gender"][subject_number % 2],
    }
    directory = root / f"subject{subject_number}"
    directory.mkdir(parents=True, exist_ok=True)
    savemat(directory / f"p{subject_number}_{recording.condition_index}.mat", variables)
