"""Building a model from its config section."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import nn

from rppg.config.registry import get_signature, instantiate_component, resolve_target
from rppg.config.schema import ComponentConfig, ModelConfig
from rppg.errors import UserError
from rppg.models.cpu_kernels import optimise_for_cpu
from rppg.models.rate import RateModel
from rppg.models.waveform import WaveformModel
from rppg.preprocessing.inputs.spec import InputSpec

Model = RateModel | WaveformModel


@dataclass(frozen=True)
class ModelInfo:
    """The properties of a model that do not depend on its weights.

    Attributes:
        model_class: its class attributes are the model's capabilities; see `BaseModel`.
        parameter_count: 0 for an estimator that needs no training.
    """

    model_class: type[Model]
    input_spec: InputSpec[Any]
    parameter_count: int


_model_info_cache: dict[Hashable, ModelInfo] = {}


def build_model(config: ModelConfig) -> Model:
    """Return the model with CPU kernels applied. Initial weights come from torch's global RNG."""
    arguments = []
    if takes_readout(config.architecture):
        if config.readout is None:
            raise UserError(f"model={config.name} needs a readout. Add readout=NAME.")
        arguments.append(partial(instantiate_component, "readout", config.readout))
    return optimise_for_cpu(instantiate_component("model", config.architecture, *arguments))


def inspect_model(config: ModelConfig) -> ModelInfo:
    """Validate `config` and describe its model, without advancing torch's global RNG.

    A model declares its input in its constructor, so this builds it, once per process and config.
    """
    # The class is in the key because one name can refer to the models of different plugins.
    key = resolve_target("model", config.architecture), repr((config.architecture, config.readout))
    if key not in _model_info_cache:
        with torch.random.fork_rng(devices=[]):
            model = build_model(config)
        _model_info_cache[key] = ModelInfo(type(model), model.input, count_parameters(model))
    return _model_info_cache[key]


def takes_readout(architecture: ComponentConfig) -> bool:
    return "readout" in get_signature(resolve_target("model", architecture)).parameters


def count_parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())
