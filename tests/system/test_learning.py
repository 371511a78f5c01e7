"""Every network can be optimised, and learns the pulse of simulated video."""

import pytest
import torch

from rppg.commands.composition import compose_job_config
from rppg.datamodules.datasets import ClipDataset
from rppg.jobs.training import build_module, create_model
from tests.support.cohorts import load_cohort_and_model
from tests.support.golden import NETWORK_NAMES
from tests.support.networks import get_small_model_overrides
from tests.support.training import NO_REPORT_OVERRIDES, create_batch

DATASET_OVERRIDES = ["dataset.n_subjects=2", "dataset.duration_s=3", "dataset.size_px=128"]
MAX_STEP_COUNT = 300
MIN_PEARSON_R = 0.95


@pytest.fixture(scope="module", params=[*NETWORK_NAMES, "wsfg"])
def overfitted(request, cache):
    """A network after training on two clips with its recipe's loss and optimizer, and its r."""
    overrides = [*get_small_model_overrides(request.param, width=16), *DATASET_OVERRIDES]
    overrides += ["augmentation=none", "optimizer.lr=3e-3"]
    cohort, model = load_cohort_and_model(cache, *overrides)
    dataset = ClipDataset(cohort.recordings, model.input)
    batch = dataset.collate_samples([dataset[0], dataset[-1]])
    assert batch["recording_index"].tolist() == [0, 1]
    module = build_module(model, compose_job_config(*overrides).training)
    optimizer = module.create_optimizer(model.parameters())
    for step in range(1, MAX_STEP_COUNT + 1):
        optimizer.zero_grad()
        loss, metrics = module.train().compute_loss(batch)
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            with torch.no_grad():
                _, metrics = module.eval().compute_loss(batch)
            if metrics["pearson_r"] > MIN_PEARSON_R:
                break
    return model, metrics["pearson_r"]


def test_network_overfits_two_clips(overfitted):
    assert overfitted[1] > MIN_PEARSON_R


def test_every_parameter_has_a_gradient(overfitted):
    """DistributedDataParallel would block forever on a parameter without one."""
    assert all(parameter.grad is not None for parameter in overfitted[0].parameters())


@pytest.mark.parametrize("experiment", ["wsfg_small", "rhythmformer_small"])
def test_small_preset_beats_the_constant_baseline(cli, experiment):
    overrides = [f"experiment={experiment}", "dataset.duration_s=22", *NO_REPORT_OVERRIDES]
    metrics = cli.run("train", *overrides).metrics
    assert metrics["mae_bpm"] < min(5, metrics["constant_mae_bpm"] / 3)


@pytest.mark.parametrize("name", NETWORK_NAMES)
def test_network_takes_a_step_with_components_outside_its_recipe(name):
    choices = {"loss": "l1", "optimizer": "sgd", "augmentation": "speed_and_flip"}
    overrides = [*map("=".join, choices.items()), *get_small_model_overrides(name, clip_frames=48)]
    config = compose_job_config(*overrides)
    assert {group: getattr(config.training, group).name for group in choices} == choices
    model = create_model(config)
    module = build_module(model, config.training)
    video_shape = (2, model.input.input_frame_count, 48, 48, 3)
    inputs = {
        "video": torch.randint(256, video_shape, dtype=torch.uint8),
        "statistics": torch.tensor([[128, 70, 100, 0.5]] * 2),
    } | ({"imu": torch.rand(2, 48)} if model.input.reads_imu else {})
    with torch.autocast("cpu", torch.bfloat16):
        loss, _ = module.compute_loss(create_batch(inputs, {"ppg": torch.randn(2, 48)}))
    loss.backward()
    before = torch.cat([parameter.detach().flatten() for parameter in model.parameters()])
    module.create_optimizer(model.parameters()).step()
    after = torch.cat([parameter.detach().flatten() for parameter in model.parameters()])
    assert after.isfinite().all()
    assert not torch.equal(before, after)
