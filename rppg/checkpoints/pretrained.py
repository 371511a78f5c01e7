"""Initial weights from `init_from` or `backbone_from`."""

from pathlib import Path

from rppg.checkpoints.checkpoint import Checkpoint
from rppg.checkpoints.serialisation import load_state_dict_strict, load_torch_file
from rppg.config.schema import ComponentConfig
from rppg.errors import UserError
from rppg.models.factory import Model

# These model keys change the meaning of the input without changing the shape of any weight.
PREPROCESSING_KEYS = ("normalisation", "projection", "projections")


def load_pretrained_weights(
    model: Model, architecture: ComponentConfig, init_from: Path | None, backbone_from: Path | None
) -> Checkpoint | None:
    """Load the weights of `init_from` or `backbone_from` into `model`, if either is set.

    Args:
        architecture: the config that `model` was built from.
        init_from: a model.ckpt of the same architecture.
        backbone_from: a state dict of torchvision's ResNet-18.

    Returns:
        The checkpoint of `init_from`, or None.
    """
    if init_from and backbone_from:
        raise UserError(
            f"init_from={init_from} sets every weight, so backbone_from={backbone_from} would have "
            "no effect. Omit one of them."
        )
    if backbone_from:
        _load_backbone(model, architecture.name, backbone_from)
    if not init_from:
        return None
    checkpoint = Checkpoint.load(init_from)
    trained = checkpoint.spec.model.architecture
    if trained.name != architecture.name:
        raise UserError(
            f"init_from={init_from} holds the weights of {trained.name}, but the model is "
            f"{architecture.name}. Add model={trained.name}."
        )
    for key in PREPROCESSING_KEYS:
        expected, actual = trained.arguments.get(key), architecture.arguments.get(key)
        if actual != expected:
            raise UserError(
                f"model.{key} is {actual}, but init_from={init_from} was trained with another "
                f"value. Add model.{key}={expected}."
            )
    load_state_dict_strict(model, checkpoint.state_dict, str(init_from))
    return checkpoint


def _load_backbone(model: Model, model_name: str, path: Path) -> None:
    """Load a ResNet-18 without its classifier, and without its first convolution, which is RGB."""
    backbone = getattr(model, "backbone", None)
    if backbone is None or not hasattr(backbone, "conv1"):
        raise UserError(
            f"backbone_from={path} needs a model with a ResNet-18, such as pulseformer, but the "
            f"model is {model_name}. Omit backbone_from."
        )
    state_dict = load_torch_file(path, "a state dict of torchvision's ResNet-18")
    state_dict = {name: value for name, value in state_dict.items() if not name.startswith("fc.")}
    # torchvision's file predates batch norm's `num_batches_tracked`.
    state_dict |= {
        name: value
        for name, value in backbone.state_dict().items()
        if name == "conv1.weight" or name.endswith("num_batches_tracked")
    }
    load_state_dict_strict(backbone, state_dict, str(path))
