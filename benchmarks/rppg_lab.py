"""rppg-lab's implementations. Imports are local, because some are timed from process start."""

import importlib
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worker import Workload, read_clock_s

if TYPE_CHECKING:
    from rppg.config.schema import JobConfig

STEP_COUNTS = {"cpu": 4, "cuda": 8}


def prepare_command(command: str, arguments: list[str], expects_error: bool = False) -> Workload:
    """Time a command with a new output directory and an empty cache."""

    def run_command() -> dict[str, float]:
        output_directory, cache_directory = Path(tempfile.mkdtemp()), Path(tempfile.mkdtemp())
        directories = [f"output={output_directory}", f"cache={cache_directory}"]
        try:
            importlib.import_module(f"rppg.commands.{command}").main([*arguments, *directories])
        except SystemExit as exit_request:
            if bool(exit_request.code) != expects_error:
                raise
        return {"cache_mb": sum(path.stat().st_size for path in cache_directory.rglob("*")) / 1e6}

    return run_command


def prepare_prediction(video: str) -> Workload:
    from rppg import Predictor

    predictor = Predictor()
    return lambda: {"hr_bpm": predictor(video).hr_bpm}


def prepare_scalogram(window_count: int) -> Workload:
    import torch

    from rppg.models.layers.scalogram import Scalogram

    transform, bvp = Scalogram((45.0, 150.0), precision=10), torch.randn(window_count, 3, 600)
    return lambda: transform(bvp)


def prepare_scoring(waveforms_path: str) -> Workload:
    import numpy as np

    from rppg.evaluation.protocols import WaveformProtocol
    from rppg.evaluation.waveforms import RecordingWaveforms

    protocol_config = _compose_config("protocol=toolbox").data.protocol.to_mapping()
    protocol = WaveformProtocol(**protocol_config["published"])
    recordings = [
        RecordingWaveforms(str(index), str(index), "", bvp, label, bvp[::-1], 30.0, 180, True)
        for index, (bvp, label) in enumerate(np.load(waveforms_path))
    ]

    def score_recordings() -> dict[str, float]:
        windows = protocol.score_recordings(recordings)
        return {"mae_bpm": (windows.hr_bpm - windows.reference_bpm).abs().mean()}

    return score_recordings


def prepare_cwt_epoch(manifest: str, precision: str, device: str) -> Workload:
    """Report the fastest epoch in train.py's history.csv. An epoch includes its scalograms."""
    import pandas as pd

    from rppg.commands.train import main

    def train_epochs() -> dict[str, float]:
        output_directory = Path(tempfile.mkdtemp())
        data = ["dataset=manifest", f"dataset.root={manifest}"]
        split = ["split=fixed", "split.train=[a]", "split.val=[]", "split.test=[b]"]
        trainer = ["trainer.max_epochs=4", *_get_trainer_overrides(precision, device)]
        main([*data, *split, *trainer, f"output={output_directory}", "logger=none"])
        history = pd.read_csv(output_directory / "history.csv")
        return {"elapsed_s": history.elapsed_s.min(), "is_warm": True}

    return train_epochs


def prepare_inference(model_name: str, batch_size: int, precision: str, device: str) -> Workload:
    """Time uint8 crops to BVP, one clip at a time as in evaluation and prediction."""
    _configure_as_command()
    import torch

    from rppg.inference.precision import use_precision
    from rppg.models.factory import build_model

    model = build_model(_compose_config(f"model={model_name}").model).to(device).eval()
    clips = [_create_clip_inputs(model.input, 1, device) for _ in range(batch_size)]

    def predict_clips() -> object:
        with torch.inference_mode(), use_precision(precision, torch.device(device)):
            return [model(**inputs) for inputs in clips]

    return predict_clips


def prepare_training_step(
    model_name: str, batch_size: int, precision: str, device: str
) -> Workload:
    """Time a step of Lightning's loop: normalisation, augmentation, the loss and the update."""
    _configure_as_command()
    import torch
    from pytorch_lightning.callbacks import LambdaCallback

    from rppg.inference.precision import disable_tf32
    from rppg.jobs.training import build_callbacks, build_module, build_trainer
    from rppg.models.factory import build_model

    config = _compose_config(
        f"model={model_name}", *_get_trainer_overrides(precision, device), "trainer.max_epochs=1"
    )
    assert config.training
    module = build_module(build_model(config.model), config.training)
    input_spec: Any = module.model.input
    ppg = torch.sin(torch.arange(input_spec.clip_frames) / input_spec.fps * 8)
    batch = {
        "inputs": _create_clip_inputs(input_spec, batch_size, device),
        "targets": {"ppg": ppg.expand(batch_size, -1)},
        "recording_index": torch.zeros(batch_size, dtype=torch.int64),
        "start_s": torch.zeros(batch_size),
        "is_extra": torch.zeros(batch_size, dtype=torch.bool),
    }
    batches: Any = [batch] * STEP_COUNTS[device]
    step_ends_s: list[float] = []
    timer = LambdaCallback(on_train_batch_end=lambda *_: step_ends_s.append(read_clock_s()))

    def train_steps() -> dict[str, float]:
        trainer = build_trainer(config.trainer, [*build_callbacks(config), timer])
        with disable_tf32(torch.device(device)):
            trainer.fit(module, torch.utils.data.DataLoader(batches, batch_size=None))
        durations_s = [end_s - start_s for start_s, end_s in pairwise(step_ends_s)]
        return {"elapsed_s": min(durations_s), "is_warm": True}

    return train_steps


def _configure_as_command() -> None:
    """Apply the process settings that a command applies before it imports torch."""
    from rppg.process import configure_process

    configure_process()


def _get_trainer_overrides(precision: str, device: str) -> list[str]:
    return [f"trainer.precision={precision}", f"trainer.accelerator={device}"]


def _compose_config(*overrides: str) -> JobConfig:
    from rppg.commands.composition import compose_job_config

    return compose_job_config(*overrides)


def _create_clip_inputs(input_spec: Any, batch_size: int, device: str) -> dict[str, Any]:
    import torch

    shape = (batch_size, input_spec.input_frame_count, *input_spec.size_px, input_spec.channels)
    return {
        "video": torch.randint(100, 150, shape, dtype=torch.uint8, device=device),
        "statistics": torch.tensor([[125, 14, 20, 0.08]], device=device).expand(batch_size, -1),
    }
