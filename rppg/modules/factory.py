"""Build losses and augmentations from their configs, and check that they suit the model."""

from typing import Any

from torch import nn

from rppg.config.registry import instantiate_component, resolve_target
from rppg.config.schema import ComponentConfig
from rppg.datamodules.augmentation import Augmentation
from rppg.errors import UserError
from rppg.models.factory import Model
from rppg.models.waveform import WaveformModel
from rppg.modules.base import RPPGModule
from rppg.modules.losses import RateLikelihood, WaveformLoss
from rppg.modules.rate import RateModule
from rppg.modules.waveform import WaveformModule

FEATURE_DESCRIPTIONS = {"bvp": "scalograms", "rgb_traces": "RGB traces", "clips": "video"}


def create_supervised_module(model: Model, *args: Any, **kwargs: Any) -> RPPGModule:
    """Create the module of `module=auto`. The arguments are those of `RPPGModule`."""
    module_class = WaveformModule if model.outputs_waveform else RateModule
    return module_class(model, *args, **kwargs)


def build_loss(config: ComponentConfig, model: Model) -> nn.Module:
    """Build a loss for `model`. A `WaveformLoss` also receives `fps` and `differenced`."""
    target = resolve_target("loss", config)
    if isinstance(target, type) and issubclass(target, WaveformLoss):
        if not isinstance(model, WaveformModel):
            raise UserError(
                f"loss={config.name} compares waveforms, but this model predicts a heart rate. "
                "Use a loss such as loss=huber."
            )
        return instantiate_component("loss", config, model.input.fps, model.input.is_differenced)
    loss = instantiate_component("loss", config)
    if isinstance(loss, RateLikelihood) and not model.outputs_mixture:
        raise UserError(
            f"loss={config.name} scores a mixture distribution of heart rates, which this model "
            "does not output. Use model=ridge, or another loss."
        )
    return loss


def build_augmentation(config: ComponentConfig, model: Model) -> Augmentation:
    """Build an augmentation, which must accept the features of `model`."""
    augmentation: Augmentation = instantiate_component("augmentation", config)
    if augmentation.input_kind != model.input.kind:
        raise UserError(
            f"augmentation={config.name} transforms {FEATURE_DESCRIPTIONS[augmentation.input_kind]}"
            f", but this model reads {FEATURE_DESCRIPTIONS[model.input.kind]}. Use "
            "augmentation=none, or another augmentation."
        )
    return augmentation
