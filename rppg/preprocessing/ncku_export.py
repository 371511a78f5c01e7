"""Export of NCKU-rPPG in its converted layout: lossless face crops, small enough to distribute."""

from functools import partial
from pathlib import Path

import numpy as np

from rppg.datasets.ncku import write_converted_recording, write_session_mapping
from rppg.files import create_directory_atomically
from rppg.parallel import run_tasks
from rppg.preprocessing.cohort import Cohort
from rppg.preprocessing.inputs.clips import ClipInputSpec, ResampledVideo
from rppg.preprocessing.loading import raise_for_unusable_recordings

NCKU_EXPORT_SPEC = ClipInputSpec(
    clip_frames=256,
    fps=50.0,
    size_px=(128, 128),
    channels=3,
    normalisation="standardised",
    band_bpm=(40.0, 200.0),
)


def export_ncku_crops(cohort: Cohort, output_directory: Path, worker_count: int | None) -> None:
    """Write `cohort` to `output_directory`, which must be new or empty.

    Args:
        cohort: loaded with the extractor of NCKU_EXPORT_SPEC.
    """
    with create_directory_atomically(output_directory) as temporary_directory:
        tasks, sources = {}, {}
        for number, recording in enumerate(cohort.recordings, start=1):
            name = f"subject{number:03}"
            video, ppg = NCKU_EXPORT_SPEC.build_inputs(recording), recording.labels.ppg
            assert ppg is not None  # both layouts of NCKU-rPPG have a PPG
            tasks[recording.name] = partial(
                _write_recording, temporary_directory / name, video, ppg.interpolate(video.times_s)
            )
            sources[name] = recording.source
        raise_for_unusable_recordings(run_tasks(tasks, "Converting", worker_count))
        write_session_mapping(temporary_directory, sources)


def _write_recording(directory: Path, video: ResampledVideo, ppg: np.ndarray) -> None:
    frames = (video.read_frames(index, 1)[0] for index in range(len(ppg)))
    write_converted_recording(directory, frames, NCKU_EXPORT_SPEC.fps, ppg)
