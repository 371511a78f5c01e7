"""The benchmark jobs: which implementations are compared, and on which inputs."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.runner import Implementation
from rppg.files import compute_digest

NETWORKS = ("deepphys", "tscan", "efficientphys", "physnet", "physformer", "factorizephys")
PRECISIONS = {"float32": "32-true", "bf16": "bf16-mixed"}


@dataclass(frozen=True)
class Case:
    """One input. Each of rppg-lab's `variants` is compared with each peer that is not None."""

    input_name: str
    variants: dict[str, Implementation]
    peers: dict[str, Implementation | None] = field(default_factory=dict)


class CaseFactory:
    """Yields the cases of each job, and generates their inputs on first use."""

    def __init__(self, options: Namespace) -> None:
        self.options, self.device = options, options.device
        self.videos = sorted(options.videos.glob("*/vid.*")) if options.videos else []

    def create_video_cases(self, times_process: bool) -> Iterator[Case]:
        if not self.videos:
            return
        get_video = partial(self._get_input, "video")
        videos = {
            "12 s": get_video(source=self.videos[1], duration_s=12),
            "a minute": self.videos[-1],
            "20 s of 1080p": get_video(source=self.videos[2], duration_s=20, height_px=1080),
        }
        open_rppg_python = self.options.open_rppg_python
        for name, video in videos.items():
            arguments = {"video": video}
            implementation = (
                _create_command("predict", f"input={video}")
                if times_process
                else Implementation("rppg_lab.prepare_prediction", arguments)
            )
            open_rppg = open_rppg_python and Implementation(
                "peers.prepare_open_rppg", arguments, times_process, open_rppg_python
            )
            toolbox = self._create_toolbox_peer("prepare_toolbox_pos", arguments, times_process)
            yield Case(
                name, {"": implementation}, {"open-rppg": open_rppg, "rPPG-Toolbox": toolbox}
            )

    def create_preprocessing_cases(self) -> Iterator[Case]:
        if not self.videos:
            return
        for model, video_count, size_px, data_types, chunk_frames in (
            ("deepphys", 2, 72, ["DiffNormalized", "Standardized"], 180),
            ("rhythmformer", 8, 128, ["Standardized"], 160),
        ):
            root = self._get_input("dataset", videos=self.videos, subject_count=video_count)
            command = _create_command(
                "prepare", "dataset=ubfc", f"dataset.root={root}", f"model={model}"
            )
            arguments = {
                "root": root,
                "size_px": size_px,
                "data_types": data_types,
                "chunk_frames": chunk_frames,
            }
            peer = self._create_toolbox_peer("prepare_toolbox_cache", arguments, times_process=True)
            yield Case(f"{video_count} videos, {size_px} px", {"": command}, {"rPPG-Toolbox": peer})

    def create_scalogram_cases(self) -> Iterator[Case]:
        methods = {"pywt, as in the paper": "paper", "pywt, batched": "pywt", "ptwt": "ptwt"}
        for window_count in (1, 100):
            arguments = {"window_count": window_count}
            yield Case(
                f"{window_count} windows",
                {"": Implementation("rppg_lab.prepare_scalogram", arguments)},
                {
                    name: Implementation("reference.prepare_scalogram", arguments | {"method": key})
                    for name, key in methods.items()
                },
            )

    def create_cwt_epoch_cases(self) -> Iterator[Case]:
        for window_count in (32, 160):
            # Windows start 0.5 s apart, and the first and last 5 s are not used.
            root = self._get_input("traces", durations_s={"a": 19.5 + window_count / 2, "b": 21})
            variants = self._create_variants("prepare_cwt_epoch", manifest=root / "manifest.csv")
            peer = Implementation(
                "reference.prepare_cwt_epoch", {"window_count": window_count, "device": self.device}
            )
            yield Case(f"{window_count} windows", variants, {"plain PyTorch": peer})

    def create_network_cases(
        self, models: Sequence[str], batch_sizes: Sequence[int], is_training: bool
    ) -> Iterator[Case]:
        function = "prepare_training_step" if is_training else "prepare_inference"
        for batch_size in batch_sizes:
            for model in models:
                peer_name, checkout = (
                    ("reference", self.options.rhythmformer)
                    if model == "rhythmformer"
                    else ("rPPG-Toolbox", self.options.toolbox)
                )
                arguments = {"model_name": model, "batch_size": batch_size}
                peer = checkout and Implementation(
                    "peers.prepare_network",
                    arguments | {"is_training": is_training, "device": self.device},
                    python=self.options.toolbox_python,
                    checkout=checkout,
                )
                variants = self._create_variants(function, **arguments)
                yield Case(f"{model}, {batch_size} clips", variants, {peer_name: peer})

    def create_wsfg_cases(self) -> Iterator[Case]:
        for batch_size in (1, 4):
            variants = self._create_variants(
                "prepare_training_step", model_name="wsfg", batch_size=batch_size
            )
            peer = Implementation(
                "reference.prepare_wsfg_step",
                {"batch_size": batch_size, "precision": "32-true", "device": self.device},
            )
            yield Case(f"batch of {batch_size}", variants, {"ptwt": peer})

    def create_scoring_cases(self) -> Iterator[Case]:
        for count, duration_s in ((42, 60), (6, 120)):
            path = self._get_input("waveforms", recording_count=count, duration_s=duration_s)
            arguments = {"waveforms_path": path}
            yield Case(
                f"{count} × {duration_s} s",
                {"": Implementation("rppg_lab.prepare_scoring", arguments)},
                {"rPPG-Toolbox": self._create_toolbox_peer("prepare_toolbox_scoring", arguments)},
            )

    def create_help_cases(self) -> Iterator[Case]:
        yield Case("--help", {"": _create_command("train", "--help")})
        yield Case("a mistyped key", {"": _create_command("train", "sed=1,2", expects_error=True)})

    def create_report_cases(self) -> Iterator[Case]:
        for fold_count in (38, 380):
            runs = self._get_input("sweep", fold_count=fold_count, seed_count=3)
            yield Case(
                f"{fold_count} × 5 × 3 jobs", {"": _create_command("report", f"runs={runs}")}
            )

    def create_scaling_cases(self) -> Iterator[Case]:
        """Yield cases without peers, which hold all frames in memory."""
        for minutes in (1, 10, 60) if self.videos else ():
            video = self._get_input("video", source=self.videos[0], duration_s=60 * minutes)
            yield Case(
                f"predict, {minutes} min", {"": _create_command("predict", f"input={video}")}
            )
        for subject_count in (4, 40) if self.videos else ():
            root = self._get_input("dataset", videos=self.videos, subject_count=subject_count)
            command = _create_command(
                "prepare", "dataset=ubfc", f"dataset.root={root}", "model=physnet"
            )
            yield Case(f"prepare, {subject_count} subjects", {"": command})
        for subject_count, minutes in ((42, 1), (420, 1), (42, 10)):
            durations_s = {f"p{index}": 60 * minutes for index in range(subject_count)}
            manifest = self._get_input("traces", durations_s=durations_s) / "manifest.csv"
            command = _create_command("evaluate", "dataset=manifest", f"dataset.root={manifest}")
            yield Case(f"evaluate, {subject_count} subjects × {minutes} min", {"": command})

    def _create_variants(self, function: str, **arguments: Any) -> dict[str, Implementation]:
        """Return `rppg_lab.function` in each precision."""
        return {
            name: Implementation(
                f"rppg_lab.{function}", arguments | {"precision": precision, "device": self.device}
            )
            for name, precision in PRECISIONS.items()
        }

    def _create_toolbox_peer(
        self, function: str, arguments: dict[str, Any], times_process: bool = False
    ) -> Implementation | None:
        python, checkout = self.options.toolbox_python, self.options.toolbox
        return checkout and Implementation(
            f"peers.{function}", arguments, times_process, python, checkout
        )

    def _get_input(self, kind: str, **arguments: Any) -> Path:
        """Return the path that `inputs.write_KIND(**arguments)` writes, calling it if needed."""
        name = f"{kind}-{compute_digest(repr(arguments))}{'.mp4' if kind == 'video' else ''}"
        path: Path = self.options.input_directory / name
        if not path.exists():
            print(f"Writing {name}", file=sys.stderr)
            temporary_name = f"partial-{compute_digest(path.parent.stat().st_mtime_ns)}"
            temporary_path = path.with_name(temporary_name)
            Implementation(f"inputs.write_{kind}", {"path": temporary_path, **arguments}).measure()
            temporary_path.rename(path)
        return path


def _create_command(command: str, *arguments: str, expects_error: bool = False) -> Implementation:
    return Implementation(
        "rppg_lab.prepare_command",
        {"command": command, "arguments": arguments, "expects_error": expects_error},
        times_process=True,
    )


JOBS: dict[str, Callable[[CaseFactory], Iterator[Case]]] = {
    "video_warm": lambda factory: factory.create_video_cases(times_process=False),
    "video_whole": lambda factory: factory.create_video_cases(times_process=True),
    "prepare": CaseFactory.create_preprocessing_cases,
    "scalogram": CaseFactory.create_scalogram_cases,
    "cwt_epoch": CaseFactory.create_cwt_epoch_cases,
    "rhythmformer_inference": lambda factory: factory.create_network_cases(
        ["rhythmformer"], batch_sizes=(1, 4), is_training=False
    ),
    "rhythmformer_training": lambda factory: factory.create_network_cases(
        ["rhythmformer"], batch_sizes=(1, 4), is_training=True
    ),
    "networks_inference": lambda factory: factory.create_network_cases(
        NETWORKS, batch_sizes=(1, 4), is_training=False
    ),
    "networks_training": lambda factory: factory.create_network_cases(
        NETWORKS, batch_sizes=(1, 2), is_training=True
    ),
    "wsfg_training": CaseFactory.create_wsfg_cases,
    "scoring": CaseFactory.create_scoring_cases,
    "help": CaseFactory.create_help_cases,
    "report": CaseFactory.create_report_cases,
    "tenfold": CaseFactory.create_scaling_cases,
}
