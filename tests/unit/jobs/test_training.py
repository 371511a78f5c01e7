"""Building and validating the components of a training job, without training."""

import pytest

from rppg.commands.composition import compose_job_config
from rppg.errors import UserError
from rppg.jobs.training import build_callbacks, build_module, create_model, validate_training
from rppg.modules.callbacks import BatchNormWarmupCallback
from rppg.modules.rate import RateModule
from rppg.modules.waveform import WaveformModule
from tests.support.training import SMALL_WSFG_OVERRIDES


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([], RateModule),
        (["module=rate"], RateModule),
        (SMALL_WSFG_OVERRIDES, WaveformModule),
        ([*SMALL_WSFG_OVERRIDES, "module=waveform"], WaveformModule),
    ],
)
def test_module_group_selects_the_class(overrides, expected):
    config = compose_job_config(*overrides)
    assert type(build_module(create_model(config), config.training)) is expected


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["module=waveform"], "WaveformModule trains a WaveformModel"),
        (["loss=hybrid"], "loss=hybrid compares waveforms"),
        (["loss=likelihood"], "loss=likelihood scores a mixture"),
        ([*SMALL_WSFG_OVERRIDES, "loss=likelihood"], "loss=likelihood scores a mixture"),
        (["augmentation=thin_regions"], "augmentation=thin_regions transforms RGB traces"),
        (["augmentation=frequency_rescaling", "augmentation.extra_share=-1"], "extra_share is -1"),
        (["trainer.devices=3"], "batch_size is 16.*3 ranks"),
        (["optimizer.lr=-1"], "training config is invalid.*learning rate"),
    ],
)
def test_invalid_combination_is_rejected(overrides, message):
    config = compose_job_config(*overrides)
    with pytest.raises(UserError, match=message):
        validate_training(create_model(config), config)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [([], True), (["init_from=model.ckpt"], False), (["model.keras_defaults=true"], False)],
)
def test_batch_norm_warmup_applies_only_to_default_initialisation(overrides, expected):
    callbacks = build_callbacks(compose_job_config(*overrides))
    assert any(isinstance(callback, BatchNormWarmupCallback) for callback in callbacks) == expected
