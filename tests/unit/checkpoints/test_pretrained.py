from pathlib import Path

import pytest
import torch

from rppg.checkpoints.pretrained import load_pretrained_weights
from rppg.config.schema import ComponentConfig
from rppg.errors import UserError
from tests.support.commands import build_test_model


def test_resnet_weights_fill_the_pulseformer_backbone(tmp_path):
    rgb_backbone = build_test_model("model=pulseformer").backbone
    state_dict = {
        name: torch.rand(value.shape)
        for name, value in rgb_backbone.state_dict().items()
        if "num_batches_tracked" not in name
    }
    torch.save(state_dict | {"fc.weight": torch.zeros(1000, 512)}, path := tmp_path / "resnet.pth")
    model = build_test_model("model=pulseformer", "model.channels=1")
    load_pretrained_weights(model, ComponentConfig(name="pulseformer"), None, path)
    name = "layer4.0.downsample.0.weight"
    assert torch.equal(model.backbone.state_dict()[name], state_dict[name])


@pytest.mark.parametrize(
    ("init_from", "message"), [(None, "needs a model with a ResNet-18"), (Path("a"), "no effect")]
)
def test_unusable_backbone_from_is_rejected(init_from, message):
    architecture = ComponentConfig(name="cwt_cnn")
    with pytest.raises(UserError, match=message):
        load_pretrained_weights(build_test_model(), architecture, init_from, Path("b"))
