"""Writers of the benchmark's inputs. Each runs once, in a worker process, and writes `path`."""

import shutil
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np

from rppg.files import write_yaml
from rppg.results.job import JobResult, find_job_results
from rppg.results.tables import write_csv

FPS = 30


def write_video(path: str, source: str, duration_s: float, height_px: int | None = None) -> None:
    """Loop `source` for `duration_s` as H.264. With `height_px`, crop to 16:9 and enlarge."""
    total_count, frame_count = round(duration_s * FPS), 0
    with av.open(path, "w", format="mp4") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "20"})
        while frame_count < total_count:
            with av.open(source) as source_container:
                for frame in islice(source_container.decode(video=0), total_count - frame_count):
                    if height_px:
                        image = frame.to_ndarray(format="rgb24")
                        margin_px = (len(image) - image.shape[1] * 9 // 16) // 2
                        image = image[margin_px : len(image) - margin_px]
                        frame = av.VideoFrame.from_ndarray(image)
                        frame = frame.reformat(height_px * 16 // 9, height_px)
                    if not frame_count:
                        stream.width, stream.height = frame.width, frame.height
                    frame.pts, frame.time_base = frame_count, Fraction(1, FPS)
                    frame.pict_type = av.video.frame.PictureType.NONE
                    container.mux(stream.encode(frame))
                    frame_count += 1
        container.mux(stream.encode())


def write_dataset(path: str, videos: list[str], subject_count: int) -> None:
    """Copy `videos` into UBFC-rPPG's layout. rPPG-Toolbox needs the name vid.avi for any codec."""
    for number, source in enumerate(islice(cycle(map(Path, videos)), subject_count), start=1):
        directory = Path(path, f"subject{number}")
        directory.mkdir(parents=True)
        shutil.copyfile(source, directory / "vid.avi")
        shutil.copyfile(source.with_name("ground_truth.txt"), directory / "ground_truth.txt")


def _simulate_ppg(rng: np.random.Generator, duration_s: float) -> np.ndarray:
    return np.sin(2 * np.pi * rng.uniform(1, 2) * np.arange(round(duration_s * FPS)) / FPS)


def write_waveforms(path: str, recording_count: int, duration_s: float) -> None:
    """Save an array (recordings, 2, frames) of noisy predictions and their labels."""
    rng = np.random.default_rng(0)
    labels = np.array([_simulate_ppg(rng, duration_s) for _ in range(recording_count)])
    with Path(path).open("wb") as file:
        np.save(file, np.stack([labels + rng.normal(size=labels.shape), labels], axis=1))


def write_traces(path: str, durations_s: dict[str, float]) -> None:
    """Write a manifest.csv, and the RGB traces of three ROIs for each subject in `durations_s`."""
    rng, root = np.random.default_rng(0), Path(path)
    root.mkdir()
    for subject, duration_s in durations_s.items():
        ppg = _simulate_ppg(rng, duration_s)
        rgb = 128 - ppg[:, None, None] * [0.1, 0.4, 0.2] + rng.normal(0, 0.2, (len(ppg), 3, 3))
        np.savez(root / f"{subject}.npz", time_s=np.arange(len(ppg)) / FPS, rgb=rgb, ppg=ppg)
    rows = [f"{subject},{subject}.npz" for subject in durations_s]
    (root / "manifest.csv").write_text("\n".join(["subject,traces", *rows]))


def write_sweep(path: str, fold_count: int, seed_count: int) -> None:
    """Train one fold of five readouts, and copy it to every fold and seed with random errors."""
    from rppg.commands.train import main

    root, rng = Path(path), np.random.default_rng(0)
    template_directory = root / "template"
    root.mkdir()
    write_traces(str(template_directory), {"p0": 60, "p1": 25, "p2": 25})
    data = ["dataset=manifest", f"dataset.root={template_directory / 'manifest.csv'}"]
    training = ["readout=soft_argmax,gap,gmp,dense,bounded_gap", "trainer.max_epochs=2"]
    main(["-m", *data, *training, "logger=none", f"output={template_directory / 'jobs'}"])
    for template in find_job_results(template_directory):
        for fold, seed in np.ndindex(fold_count, seed_count):
            subject, config = f"p{fold}", template.config
            job = JobResult(root / f"{template.path.name}-{fold}-{seed}")
            source, destination = template.directory, job.directory
            destination.predictions_directory.mkdir(parents=True)
            for file_path in (source.metrics_path, source.cost_path, source.history_path):
                shutil.copy(file_path, job.path)
            job.write_predictions(subject, template.read_predictions("p0"))
            windows = template.windows.assign(subject=subject, recording=subject)
            windows.reference_bpm += fold - fold_count / 2
            windows.hr_bpm = windows.reference_bpm + 3 * rng.standard_t(2, len(windows))
            write_csv(destination.windows_path, windows)
            changes = {
                "fold": fold,
                "seed": seed,
                "job": config["job"] | {"id": f"{template.id}{fold}-{seed}"},
                "subjects": config["subjects"] | {"test": [subject]},
            }
            write_yaml(destination.config_path, config | changes)
    shutil.rmtree(template_directory)
