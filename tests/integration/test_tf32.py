"""TF32 is disabled only while a network runs."""

import pytest
import torch
from torch import nn

from rppg import Predictor
from tests.support.commands import FAST_TRAINING_OVERRIDES, get_manifest_overrides


@pytest.fixture(scope="module")
def observed_precisions(create_cli, manifest):
    """Each (is training, float32 precision) of a convolution in train.py and in `Predictor`."""
    forward, observations = nn.Conv1d.forward, set()

    def record_precision(layer, x):
        backend = torch.backends.cudnn if x.is_cuda else torch.backends.mkldnn
        observations.add((layer.training, backend.conv.fp32_precision))
        with torch.backends.cudnn.flags(enabled=False):  # a plugin's model may do this
            return forward(layer, x)

    overrides = [*get_manifest_overrides(manifest), *FAST_TRAINING_OVERRIDES, "report=false"]
    overrides += ["trainer.max_epochs=1", "trainer.limit_train_batches=1", "diagnostics=false"]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(nn.Conv1d, "forward", record_precision)
        job = create_cli().run("train", *overrides)
        Predictor(job.directory / "model.ckpt")(next(manifest.parent.glob("*.npz")))
    return observations


def test_networks_run_in_ieee_float32(observed_precisions):
    assert observed_precisions == {(True, "ieee"), (False, "ieee")}


def test_tf32_setting_is_restored(observed_precisions):
    assert torch.backends.cudnn.allow_tf32
