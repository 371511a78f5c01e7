"""The peers' implementations. Each runs in its peer's environment and uses its documented calls."""

import importlib
import multiprocessing
import os
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from worker import Workload

FPS = 30


def prepare_open_rppg(video: str) -> Workload:
    model = importlib.import_module("rppg").Model()
    return lambda: {"hr_bpm": float(model.process_video(video)["hr"])}


def _create_loader(size_px: int, data_types: list[str], chunk_frames: int) -> tuple[Any, Any]:
    """Return rPPG-Toolbox's UBFC-rPPG loader and the preprocessing of its published configs."""
    from dataset.data_loader.UBFCrPPGLoader import UBFCrPPGLoader

    vars(np)["mat"] = np.asmatrix  # the Toolbox uses this alias, which NumPy 2 removed
    detection = SimpleNamespace(
        DO_DYNAMIC_DETECTION=False, DYNAMIC_DETECTION_FREQUENCY=30, USE_MEDIAN_FACE_BOX=False
    )
    config = SimpleNamespace(
        DATA_TYPE=data_types,
        DATA_AUG=["None"],
        LABEL_TYPE=data_types[0],
        DO_CHUNK=chunk_frames > 0,
        CHUNK_LENGTH=chunk_frames,
        USE_PSUEDO_PPG_LABEL=False,
        RESIZE=SimpleNamespace(W=size_px, H=size_px),
        CROP_FACE=SimpleNamespace(
            DO_CROP_FACE=True,
            BACKEND="HC",
            USE_LARGE_FACE_BOX=True,
            LARGE_BOX_COEF=1.5,
            DETECTION=detection,
        ),
    )
    return object.__new__(UBFCrPPGLoader), config  # __init__ would fill a cache


def prepare_toolbox_pos(video: str) -> Workload:
    """The Toolbox computes a heart rate only together with a label's, so the BVP is both."""
    from evaluation.post_process import calculate_metric_per_video
    from unsupervised_methods.methods.POS_WANG import POS_WANG

    loader, config = _create_loader(72, ["Raw"], 0)

    def run_workload() -> dict[str, float]:
        frames = loader.read_video(video)
        (crops,), _ = loader.preprocess(frames, np.zeros(len(frames)), config)
        bvp = POS_WANG(crops, FPS)
        return {"hr_bpm": float(calculate_metric_per_video(bvp, bvp, FPS, False)[1])}

    return run_workload


def prepare_toolbox_cache(
    root: str, size_px: int, data_types: list[str], chunk_frames: int
) -> Workload:
    """Use one process per core. The Toolbox's launcher would start eight and busy-wait."""
    loader, config = _create_loader(size_px, data_types, chunk_frames)
    loader.dataset_name, loader.cached_path = "ubfc", tempfile.mkdtemp()
    loader.inputs, loader.labels = [], []
    recordings = loader.get_raw_data(root)
    preprocess = partial(
        loader.preprocess_dataset_subprocess, recordings, config, file_list_dict={}
    )

    def run_workload() -> dict[str, float]:
        with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
            pool.map(preprocess, range(len(recordings)), 1)
        return {"cache_mb": sum(p.stat().st_size for p in Path(loader.cached_path).iterdir()) / 1e6}

    return run_workload


def prepare_toolbox_scoring(waveforms_path: str) -> Workload:
    from evaluation.post_process import calculate_metric_per_video

    pairs = np.load(waveforms_path)

    def run_workload() -> dict[str, float]:
        rates_bpm = np.array([calculate_metric_per_video(*pair, FPS)[:2] for pair in pairs])
        return {"mae_bpm": float(np.abs(np.diff(rates_bpm)).mean())}

    return run_workload


def prepare_network(model_name: str, batch_size: int, is_training: bool, device: str) -> Workload:
    """Inputs are already normalised and the loss is a mean square: less work than rppg-lab's."""
    import torch

    torch.backends.cudnn.deterministic = True  # as in both peers' main.py

    def build_network(module_name: str, class_name: str, *args: Any, **kwargs: Any) -> Any:
        module = importlib.import_module(f"neural_methods.model.{module_name}")
        return getattr(module, class_name)(*args, **kwargs)

    frame_arguments = {"frame_depth": 10, "img_size": 72}
    fsam_arguments = {"MD_FSAM": True, "MD_STEPS": 3, "MD_INFERENCE": True, "MD_RESIDUAL": True}
    transformer_arguments = {
        "dim": 96,
        "ff_dim": 144,
        "num_heads": 4,
        "num_layers": 12,
        "theta": 0.7,
    }
    build_model, input_shape = {
        "deepphys": (
            partial(build_network, "DeepPhys", "DeepPhys", img_size=72),
            (batch_size * 180, 6, 72, 72),
        ),
        "tscan": (
            partial(build_network, "TS_CAN", "TSCAN", **frame_arguments),
            (batch_size * 180, 6, 72, 72),
        ),
        "efficientphys": (
            partial(build_network, "EfficientPhys", "EfficientPhys", **frame_arguments),
            (batch_size * 180 + 1, 3, 72, 72),
        ),
        "physnet": (
            partial(build_network, "PhysNet", "PhysNet_padding_Encoder_Decoder_MAX", frames=128),
            (batch_size, 3, 128, 72, 72),
        ),
        "physformer": (
            partial(
                build_network,
                "PhysFormer",
                "ViT_ST_ST_Compact3_TDC_gra_sharp",
                image_size=(160, 128, 128),
                patches=(4, 4, 4),
                dropout_rate=0.1,
                **transformer_arguments,
            ),
            (batch_size, 3, 160, 128, 128),
        ),
        "factorizephys": (
            partial(
                build_network, "FactorizePhys.FactorizePhys", "FactorizePhys", 160, fsam_arguments
            ),
            (batch_size, 3, 161, 72, 72),
        ),
        "rhythmformer": (
            partial(build_network, "RhythmFormer", "RhythmFormer"),
            (batch_size, 160, 3, 128, 128),
        ),
    }[model_name]
    model = build_model().to(device).train(is_training)
    inputs = [torch.randn(input_shape, device=device), *[2.0] * (model_name == "physformer")]
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4)

    def run_workload() -> None:
        with torch.set_grad_enabled(is_training):
            output = model(*inputs)
        if is_training:
            optimizer.zero_grad()
            ((output[0] if isinstance(output, tuple) else output) - 1).square().mean().backward()
            optimizer.step()

    return run_workload
