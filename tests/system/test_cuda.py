"""Results on a GPU, against the reference outputs and against results on a CPU."""

import numpy as np
import pytest
import torch

from rppg import Predictor
from rppg.inference.precision import FULL_PRECISION, use_precision
from tests.support import golden
from tests.support.commands import FAST_TRAINING_OVERRIDES, get_manifest_overrides
from tests.support.networks import get_small_model_overrides, requires_cuda

pytestmark = requires_cuda

PRECISIONS = ["32-true", "bf16-mixed", "16-mixed"]
VIDEO_TRAINING_OVERRIDES = [
    "dataset.n_subjects=3",
    "dataset.duration_s=11",
    "dataset.size_px=128",
    "protocol.margin_s=0",
    "trainer.max_epochs=2",
    "diagnostics=false",
    "report=false",
    "workers=1",
]


@pytest.mark.parametrize("name", golden.NETWORK_NAMES)
def test_float32_output_matches_the_reference(name):
    model, arguments = golden.build_reference_case(name)
    arguments, expected = [tensor.cuda() for tensor in arguments], golden.load_outputs(name)
    with use_precision(FULL_PRECISION, torch.device("cuda")):
        golden.assert_output_matches(model.cuda(), arguments, expected["output"])


@pytest.mark.parametrize("precision", PRECISIONS)
def test_rate_model_trained_on_a_gpu_gives_the_same_rates_on_a_cpu(
    cli, manifest, tmp_path, precision
):
    gpu_job = cli.run(
        "train",
        *get_manifest_overrides(manifest),
        *FAST_TRAINING_OVERRIDES,
        f"trainer.precision={precision}",
        "augmentation=frequency_rescaling",
        "report=false",
        output=tmp_path / "gpu",
    )
    checkpoint = f"checkpoint={gpu_job.directory / 'model.ckpt'}"
    cpu_job = cli.run("evaluate", checkpoint, "trainer.accelerator=cpu", "report=false")
    np.testing.assert_allclose(gpu_job.windows.hr_bpm, cpu_job.windows.hr_bpm, atol=0.1)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", [*golden.NETWORK_NAMES, "wsfg"])
def test_video_model_trains(cli, name, precision):
    overrides = [*get_small_model_overrides(name), *VIDEO_TRAINING_OVERRIDES]
    windows = cli.run("train", *overrides, f"trainer.precision={precision}").windows
    assert len(windows) > 0
    assert windows.hr_bpm.notna().all()


def test_predictor_matches_the_cpu(manifest):
    path = next(manifest.parent.glob("*.npz"))
    actual, expected = (Predictor(device=device)(path).windows.hr_bpm for device in ("cuda", "cpu"))
    np.testing.assert_allclose(actual, expected, atol=0.01, equal_nan=False)
