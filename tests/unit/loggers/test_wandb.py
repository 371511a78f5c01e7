import pytest

from rppg.config.schema import LoggerConfig
from rppg.errors import UserError
from rppg.loggers.wandb import WandbRunFactory


@pytest.mark.parametrize(("key", "value"), [("project", "a/b"), ("tags", ["x" * 65])])
def test_a_value_that_wandb_rejects_is_an_error(tmp_path, key, value):
    config = LoggerConfig.from_mapping({"name": "wandb", key: value})
    with pytest.raises(UserError, match=f"logger.{key} is"):
        WandbRunFactory(tmp_path, "sweep", config)


def test_a_factory_survives_a_json_round_trip(tmp_path):
    config = LoggerConfig(name="wandb", tags=["pilot"])
    factory = WandbRunFactory(tmp_path, "sweep", config, {"0123": "pos_fft"})
    assert WandbRunFactory.from_json(factory.to_json()) == factory
