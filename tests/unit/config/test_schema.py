"""Conversion between the flat mapping and the typed config, and the roles of its keys."""

import pytest
import torch
import yaml

from rppg.commands.composition import compose_config
from rppg.config.base import ConfigError, Role
from rppg.config.commands import SCHEMAS_BY_CONFIG_NAME
from rppg.config.schema import AttributionSpec, JobConfig, JobSpec, LoggerConfig
from tests.support.commands import STORED_DIRECTORY

ALL_SCHEMAS = {
    JobSpec,
    AttributionSpec,
    *(schema for schemas in SCHEMAS_BY_CONFIG_NAME.values() for schema in schemas),
}


def read_stored_config(name):
    return yaml.safe_load((STORED_DIRECTORY / name / "config.yaml").read_text())


@pytest.fixture(scope="module")
def spec():
    return JobSpec.from_mapping(read_stored_config("job"))


@pytest.mark.parametrize(
    ("name", "schema"), [("job", JobSpec), ("waveforms", JobSpec), ("explanation", AttributionSpec)]
)
def test_a_released_config_file_survives_a_round_trip(name, schema):
    mapping = read_stored_config(name)
    assert schema.from_mapping(mapping).to_mapping() == mapping


@pytest.mark.parametrize("path", ["format-1/job/model.ckpt", "released-ridge/ridge.ckpt"])
def test_a_released_checkpoint_config_survives_a_round_trip(path):
    mapping = torch.load(STORED_DIRECTORY.parent / path, weights_only=True)["settings"]
    assert JobSpec.from_mapping(mapping).to_mapping() == mapping


def test_a_job_without_training_keys_has_no_training_section():
    assert JobSpec.from_mapping(read_stored_config("waveforms")).training is None


def test_a_job_without_trainer_keys_runs_on_the_cpu_in_float32():
    trainer = JobSpec.from_mapping(read_stored_config("waveforms")).trainer
    assert (trainer.accelerator, trainer.precision, trainer.rank_count) == ("cpu", "32-true", 1)


def test_a_stored_config_may_have_any_trainer_argument(spec):
    trainer = spec.replace(trainer={"profiler": "simple"}).trainer
    assert trainer.to_mapping() == {"profiler": "simple"}


def test_the_number_spellings_that_version_0_1_stored_are_accepted(spec):
    config = spec.replace(track=0, trainer={"max_steps": 1e4, "deterministic": 1})
    assert config.scoring.track is False
    assert str(config.trainer.to_mapping()) == str({"max_steps": 10000, "deterministic": True})


def test_a_stored_interpolation_variable_is_ignored(spec):
    assert spec.replace(rate=0.25) == spec


def test_the_reader_arguments_exclude_the_common_dataset_keys(spec):
    assert spec.data.dataset.replace(sets=[2]).arguments == {"sets": [2]}


def test_a_numeric_logger_label_becomes_a_string():
    logger = LoggerConfig.from_mapping({"name": "wandb", "group": 2027, "tags": [1, "a"]})
    assert (logger.group, logger.tags) == ("2027", ["1", "a"])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"seed": "7"}, "seed is '7'; the value must be a valid integer."),
        ({"batch_size": 0}, "batch_size is 0; the value must be greater than 0."),
        ({"track": 3}, "track is 3; the value must be a valid boolean or 'causal'."),
        ({"tracking": {"every_frames": True}}, "tracking.every_frames is True;"),
        ({"subjects": {"test": [["a"]]}}, "subjects.test is [['a']]; item 0 must be"),
        ({"model": 3}, "model is 3; the value must be a mapping."),
        ({"model": {}}, "The config key model.name is missing."),
        ({"output": 3}, "output is 3; the value must be a path."),
    ],
)
def test_an_error_names_the_flat_key(spec, values, message):
    with pytest.raises(ConfigError) as error_info:
        spec.replace(**values)
    assert message in str(error_info.value)


def test_the_role_of_a_section_applies_to_nested_keys():
    assert {"logger", "logger.tags", "dataset.root"} <= JobConfig.get_keys(Role.NO_ID)


def test_every_key_has_a_description():
    keys = [key for schema in ALL_SCHEMAS for key in schema.iterate_keys()]
    assert [key.name for key in keys if not key.field.description] == []


@pytest.mark.parametrize("config_name", SCHEMAS_BY_CONFIG_NAME)
def test_the_schemas_declare_every_key_of_a_command(config_name):
    keys = {key for schema in SCHEMAS_BY_CONFIG_NAME[config_name] for key in schema.get_keys()}
    # The commands that extend train.yaml inherit its `search: null`.
    assert compose_config(config_name, []).keys() - keys <= {"search"}
