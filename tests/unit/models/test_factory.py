from unittest.mock import Mock

import pytest
import torch

from rppg.commands.composition import compose_job_config
from rppg.errors import UserError
from rppg.models import factory
from rppg.models.factory import build_model, count_parameters, inspect_model

CAPABILITIES = (
    "outputs_waveform",
    "outputs_distribution",
    "outputs_mixture",
    "supports_waveform_protocols",
)


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch):
    monkeypatch.setattr(factory, "_model_info_cache", {})


def compose_model_config(*overrides):
    return compose_job_config(*overrides).model


def test_model_info_describes_the_built_model():
    config = compose_model_config("model=efficientphys")
    info, model = inspect_model(config), build_model(config)
    assert info == factory.ModelInfo(type(model), model.input, count_parameters(model))


def test_inspection_builds_each_distinct_config_once(monkeypatch):
    monkeypatch.setattr(factory, "build_model", spy := Mock(wraps=build_model))
    for override in ["seed=1", "seed=2", "readout=gap", "model.n_bins=50", "readout=gap"]:
        inspect_model(compose_model_config(override))
    assert spy.call_count == 3


def test_inspection_does_not_advance_the_global_rng():
    state = torch.get_rng_state()
    inspect_model(compose_model_config())
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cwt_cnn", set()),
        ("pos_fft", {"supports_waveform_protocols"}),
        ("ridge", {"outputs_distribution", "outputs_mixture"}),
        ("physnet", {"outputs_waveform", "supports_waveform_protocols"}),
    ],
)
def test_model_class_declares_its_capabilities(name, expected):
    model_class = inspect_model(compose_model_config(f"model={name}")).model_class
    assert {key for key in CAPABILITIES if getattr(model_class, key)} == expected


def test_missing_readout_is_rejected():
    config = compose_model_config().model_copy(update={"readout": None})
    with pytest.raises(UserError, match="model=cwt_cnn needs a readout"):
        build_model(config)


@pytest.mark.parametrize(
    ("name", "override", "invalid_key"),
    [
        ("rhythmformer", "model.clip_frames=36", "model.clip_frames"),
        ("rhythmformer", "model.clip_frames=16", "model.top_k"),
        ("rhythmformer", "model.size_px=[72,72]", "model.size_px"),
        ("rhythmformer", "model.size_px=[144,144]", "model.size_px"),
        ("physformer", "model.width=6", "model.width"),
        ("rhythmmamba", "model.clip_frames=4", "model.clip_frames"),
        ("tscan", "model.group_frames=1", "model.group_frames"),
        ("wsfg", "model.branches=[respiratory]", "model.branches"),
        ("wsfg", "model.wavelet=morl", "model.wavelet"),
        ("ridge", "model.projections=[blue]", "model.projections"),
        ("cwt_cnn", "model.n_bins=7", "model.n_bins"),
        ("cwt_cnn", "readout.dropout=1.0", "readout.dropout"),
    ],
)
def test_invalid_argument_is_rejected_by_key(name, override, invalid_key):
    with pytest.raises(UserError, match=f"{invalid_key} is "):
        build_model(compose_model_config(f"model={name}", override))
